// Reduced from seed 102 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
struct S58 { unsigned m0 : 15; unsigned m1 : 5; };
struct B57 { S58 v58; }; struct C57 : B57 {
__device__ __noinline__ int f57() {
  unsigned u73 = (unsigned)v58.m0; SEE(" %u", v58.m0);
  return (int)ME;
} };
__global__ void kernel() {
  C57 o57; o57.v58 = S58{ME, ME};
  int v57 = o57.f57();
  SEE("");
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
