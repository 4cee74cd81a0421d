// Reduced from seed 103 of warpcheck's generator, version 3.
#include <cstdio>
#include <cuda_fp16.h>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__device__ __noinline__ unsigned long long f24() {
  __half v32 = __ushort_as_half((ME & 0xbfff) | 0x2000);
  for (int i33 = 0; i33 <= (int)(ME % 2); ++i33) {
    double v34 = (int)ME / 4.;
    unsigned u39 = (unsigned)(int)v34; SEE(" %.2f %d %d", v34, i33, __half_as_ushort(v32));
  }
  return (unsigned long long)(ME * 0x9e3779b97f4a7c15ull);
}
__global__ void kernel(double v2) {
  unsigned u14 = (unsigned)(int)v2; SEE(" %.2f", v2);
  SEE(" %.2f", v2);
  unsigned u23 = (unsigned)(int)v2; SEE(" %.2f", v2);
  unsigned long long v24 = f24();
  SEE(" %.2f", v2);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>((int)77u / 4.);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
