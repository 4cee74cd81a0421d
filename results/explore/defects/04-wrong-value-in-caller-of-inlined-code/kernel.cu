// Reduced from seed 107 of warpcheck's generator, version 3.
#include <cstdio>
#include <cuda_fp16.h>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__constant__ int constants[4] = {13, -200003, 77, 65537};
__device__ __forceinline__ Colour f44(unsigned long long v45) {
  unsigned long long v49 = (unsigned long long)(ME * 0x9e3779b97f4a7c15ull);
  if (((unsigned)v45 + (unsigned)globals[ME % 4]) % 3 != 0) {
  } else {
    SEE(" %llu %llu", v49, v45);
  }
  return (Colour)(ME % 3);
}
namespace n27 { __device__ __noinline__ __half f27(float v28) {
  Colour v44 = f44((unsigned long long)(ME * 0x9e3779b97f4a7c15ull));
  SEE(" %.2f", v28);
  return __ushort_as_half((((unsigned)(int)v28 + ME) & 0xbfff) | 0x2000);
} }
__global__ void kernel() {
  const int &v3 = constants[(50524u + ME) % 4];
  __half v4 = __ushort_as_half((((ME + ME) - 50u) & 0xbfff) | 0x2000);
  __half v27 = n27::f27((short)ME / 4.f);
  unsigned u27 = (unsigned)v3; SEE(" %d %d", __half_as_ushort(v4), v3);
  SEE(" %d", __half_as_ushort(v4));
  SEE(" %d", __half_as_ushort(v4));
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
