// Reduced from seed 117 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
struct S44 { unsigned m0 : 15; unsigned m1 : 2; int m2 : 15; int m3 : 3; };
__global__ void kernel() {
  S44 v44 = {ME, ME, (int)ME, (int)ME};
  unsigned u75 = (unsigned)v44.m1; SEE(" %u", v44.m1);
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
