// Reduced from seed 100 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__global__ void kernel() {
  bool v23 = ME % 3 == 0;
  v23 = ME % 3 == 0;
  unsigned u26 = (unsigned)v23; SEE(" %d", v23);
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
