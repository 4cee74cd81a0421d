// Reduced from seed 371 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__global__ void kernel() {
  unsigned long long v1 = (unsigned long long)(ME * 0x9e3779b97f4a7c15ull);
  short v2 = (short)ME;
  unsigned long long v3 = (unsigned long long)(ME * 0x9e3779b97f4a7c15ull);
  unsigned v4[4] = {ME, ME, ME, ME};
  unsigned short v5 = (unsigned short)ME;
  unsigned short v6 = (unsigned short)ME;
  for (int i7 = 0; i7 <= (int)(ME % 2); ++i7) {
    int v8 = (int)ME;
    const unsigned long long &v10 = v1;
    SEE(" %llu %u %d %llu %d %d %d %d %llu %u", v10, v4[3], i7, v1, v2, v8, v6, v5, v3, v4[0]);
    unsigned u13 = (unsigned)v1; SEE(" %llu", v1);
  }
  unsigned u15 = (unsigned)v1; SEE(" %llu", v1);
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
