// Reduced from seed 122 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
union S4 { signed char m0; unsigned char m1; };
namespace n18 { __device__ unsigned char v18 = (unsigned char)77u; }
namespace n23 { __constant__ long long v23 = (long long)(77u * 0x9e3779b97f4a7c15ull); }
__global__ void kernel(long long v1, Colour v2, float v3) {
  S4 v4 = {(signed char)ME};
  float v5 = (short)ME / 4.f;
  signed char v6 = (signed char)ME;
  Colour v8 = (Colour)(ME % 3);
  short v10 = (short)ME;
  unsigned v11 = ME;
  unsigned u26 = (unsigned)v2; SEE(" %d %d %d %lld %.2f %.2f %d %d %u %lld %d", v2, v4.m0, v8, n23::v23, v5, v3, v6, v10, v11, v1, n18::v18);
}
int main() {
  kernel<<<1, 32>>>((long long)(77u * 0x9e3779b97f4a7c15ull), (Colour)(77u % 3), (short)77u / 4.f);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
