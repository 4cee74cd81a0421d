// Reduced from seed 103 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
struct S16 { unsigned long long m0; double m1; };
__global__ void kernel() {
  auto [v16_0, v16_1] = S16{(unsigned long long)(ME * 0x9e3779b97f4a7c15ull), (int)ME / 4.};
  SEE(" %.2f", v16_1);
}
int main() {
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
