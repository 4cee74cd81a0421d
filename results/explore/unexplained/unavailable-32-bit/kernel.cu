// Reduced from seed 235 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
__device__ __forceinline__ float f20(bool v21) {
  v21 = ME % 3 == 0;
  SEE("");
  return (short)((unsigned)v21 + (unsigned)v21) / 4.f;
}
__device__ __noinline__ Colour f10() {
  int v16 = (int)((47u + ME) ^ ME);
  float v20 = f20(ME % 3 == 0);
  SEE(" %d", v16);
  return (Colour)(ME % 3);
}
__global__ void kernel() {
  Colour v10 = f10();
  SEE("");
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
