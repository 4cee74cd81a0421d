// Reduced from seed 172 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
struct S4 { int m0 : 8; unsigned m1 : 14; unsigned m2 : 2; };
struct S26 { int m0 : 11; int m1 : 13; unsigned m2 : 13; };
union S29 { bool m0; signed char m1; };
__global__ void kernel() {
  S4 v4 = {(int)ME, ME, ME};
  long long v5 = (long long)(ME * 0x9e3779b97f4a7c15ull);
  unsigned v8[4] = {ME, ME, ME, ME};
  double v20 = (int)ME / 4.;
  bool v25[4] = {ME % 3 == 0, ME % 3 == 0, ME % 3 == 0, ME % 3 == 0};
  S26 v26 = {(int)ME, (int)ME, ME};
  bool v27 = ME % 3 == 0;
  for (int i28 = 0; i28 <= (int)(ME % 2); ++i28) {
    S29 v29 = {ME % 3 == 0};
    unsigned u31 = (unsigned)(int)v20; SEE(" %.2f %u %u %d %lld %d %d %d %d %u %u %d", v20, v8[3], v8[1], v25[1], v5, v29.m0, v26.m1, v25[3], i28, v8[0], v4.m2, v27);
  }
  SEE(" %d", v27);
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
