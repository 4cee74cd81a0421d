// Reduced from seed 115 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
struct K4 { unsigned own; static constexpr double v4 = (int)77u / 4.; };
__global__ void kernel() {
  K4 k4 = {ME};
  unsigned u17 = (unsigned)(int)k4.v4; SEE(" %.2f", k4.v4);
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
