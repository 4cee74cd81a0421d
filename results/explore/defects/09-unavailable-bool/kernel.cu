// Reduced from seed 108 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__shared__ int tile[32];
struct S9 { int m0 : 10; unsigned m1 : 10; int m2 : 2; };
__global__ void kernel(double v1, unsigned v2, int v3) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  const int &v4 = tile[ME % 32];
  const int &v5 = v3;
  double v7 = (int)ME / 4.;
  signed char v8 = (signed char)ME;
  S9 v9 = {(int)ME, ME, (int)ME};
  bool v11 = ME % 3 == 0;
  unsigned u13 = (unsigned)(int)v7; SEE(" %.2f %d %d %.2f %d %d %d %d %u", v7, v5, v4, v1, v3, v8, v11, v9.m2, v2);
  unsigned u14 = (unsigned)v11; SEE(" %d", v11);
  SEE(" %d", v11);
  unsigned u79 = (unsigned)v11; SEE(" %d", v11);
}
int main() {
  kernel<<<1, 32>>>((int)77u / 4., 77u, (int)77u);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
