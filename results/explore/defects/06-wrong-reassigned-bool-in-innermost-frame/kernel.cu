// Reduced from seed 383 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__global__ void kernel(bool v2) {
  unsigned u7 = (unsigned)v2; SEE(" %d", v2);
  unsigned u37 = (unsigned)v2; SEE(" %d", v2);
  unsigned u45 = (unsigned)v2; SEE(" %d", v2);
  SEE(" %d", v2);
  v2 = ME % 3 == 0;
  unsigned u59 = (unsigned)v2; SEE(" %d", v2);
  SEE(" %d", v2);
  unsigned u62 = (unsigned)v2; SEE(" %d", v2);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>(77u % 3 == 0);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
