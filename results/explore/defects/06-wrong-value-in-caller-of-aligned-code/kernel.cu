// Reduced from seed 38 of warpcheck's generator, version 3.
#include <cstdio>
#include <cuda_fp16.h>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
struct S25 { __half m0; bool m1; short m2; short m3; };
__device__ __noinline__ signed char f26() {
  return (signed char)ME;
}
__device__ __noinline__ bool f36(__half v37, uchar3 v38, const int *v39, unsigned short v40) {
  bool v41 = ME % 3 == 0;
  Colour v42 = (Colour)(ME % 3);
  unsigned u46 = (unsigned)v42; SEE(" %d %d %d %d %d %d %d", v42, __half_as_ushort(v37), v39[0], v41, v38.y, v40, v38.x);
  return ME % 3 == 0;
}
__device__ __noinline__ __half f20(__half v21, unsigned short v22) {
  constexpr double2 v23 = {(int)77u / 4., (int)77u / 4.};
  const int *v24 = &globals[ME % 4];
  S25 v25 = {__ushort_as_half((ME & 0xbfff) | 0x2000), ME % 3 == 0, (short)ME, (short)ME};
  signed char v26 = f26();
  SEE("");
  bool v36 = f36(__ushort_as_half((ME & 0xbfff) | 0x2000), uchar3{(unsigned char)ME, (unsigned char)ME, (unsigned char)ME}, &v24[0], (unsigned short)ME);
  SEE(" %d %d %d %d %d %d %.2f %d", v26, __half_as_ushort(v21), v25.m2, __half_as_ushort(v25.m0), v24[0], v22, v23.y, v25.m3);
  return __ushort_as_half((ME & 0xbfff) | 0x2000);
}
__global__ void kernel(uint3 v2) {
  __half v20 = f20(__ushort_as_half((ME & 0xbfff) | 0x2000), (unsigned short)ME);
  SEE(" %u", v2.y);
  unsigned u53 = (unsigned)v2.x; SEE(" %u", v2.x);
  unsigned u58 = (unsigned)v2.x; SEE(" %u", v2.x);
  unsigned u59 = (unsigned)v2.y; SEE(" %u %u", v2.y, v2.x);
  unsigned u63 = (unsigned)v2.x; SEE(" %u", v2.x);
  unsigned u74 = (unsigned)v2.y; SEE(" %u %u", v2.y, v2.z);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>(uint3{77u, 77u, 77u});
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
