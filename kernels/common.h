// What every program here does on the host, around its kernel.
#pragma once
#include <cstdio>
#include <cstdlib>

// Ends the program with the error's number and name, which the diagnosis reads.
inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  printf("CUDA error %d, %s: %s\n", status, cudaGetErrorName(status), cudaGetErrorString(status));
  exit(2);
}

// Device memory that holds 0, 1, 2 and so on.
inline int *counting(int length) {
  int host[256], *device;
  for (int i = 0; i < length; ++i) host[i] = i;
  check(cudaMalloc(&device, length * sizeof(int)));
  check(cudaMemcpy(device, host, length * sizeof(int), cudaMemcpyHostToDevice));
  return device;
}

// Waits for the kernels, and prints one element of their result.
inline void show(const char *name, const int *device, int index) {
  int value;
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(&value, device + index, sizeof value, cudaMemcpyDeviceToHost));
  printf("%s[%d]=%d\n", name, index, value);
}
