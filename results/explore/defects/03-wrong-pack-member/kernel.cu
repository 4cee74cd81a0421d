// Reduced from seed 122 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
static __constant__ signed char v63 = (signed char)77u;
template <typename... T> __device__ unsigned short f58(T... p58) {
  SEE(" %d %lld %d %d", v63, p58...);
  SEE(" %lld %d %d", p58...);
  return (unsigned short)ME;
}
__global__ void kernel() {
  Colour v57 = (Colour)(ME % 3);
  unsigned short v58 = f58((long long)((long long)(ME * 0x9e3779b97f4a7c15ull)), (Colour)((Colour)(ME % 3)), (short)((short)ME));
  unsigned u58 = (unsigned)v57; SEE(" %d", v57);
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
