// y = 3x + 1 over four blocks of two warps.
#include "common.h"

__device__ volatile bool ready[256];

__global__ void saxpy(const int *x, int *y, int a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;  // @entry
  int value = x[i];
  // Nobody goes on until all have a value, so a stop below can read that of any thread.
  ready[i] = true;
  for (int other = 0; other < n; ++other) while (!ready[other]) {}
  int product = a * value;  // @product
  y[i] = product + 1;       // @store
}

int main() {
  const int n = 256;
  int host[n], *x = nullptr;
  for (int i = 0; i < n; ++i) host[i] = i;
  cudaError_t status = cudaMalloc(&x, sizeof host);  // @malloc
  check(status);                                     // @allocated
  int *y = counting(n);
  cudaError_t copied = cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);  // @memcpy
  check(copied);                                                                  // @copied
  saxpy<<<4, 64>>>(x, y, 3, n);
  show("y", y, 70);
}
