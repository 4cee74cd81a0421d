
// The host's part, which `explore --library` puts after each kernel of this folder.
#include <cstdio>

int main() {
  // Both halves of each number differ from lane to lane, so that a wrong register shows.
  long long host[32], *data = nullptr;
  for (int lane = 0; lane < 32; ++lane) host[lane] = (lane + 3) * 0x10000002bLL + 11;
  cudaMalloc(&data, sizeof host);
  cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
  work<<<1, 32>>>(data, 1.5);
  cudaDeviceSynchronize();
  cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) printf("CUDA error %d, %s\n", status, cudaGetErrorName(status));
  return status == cudaSuccess ? 0 : 2;
}
