// Reduced from seed 191 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[64];
template <typename T> __device__ double f27(T v28) {
  short v33 = (short)(unsigned)v28;
  if ((unsigned)v33 % 3 != 0) {
    if ((ME * 2866587079u) % 3 != 0) {
      v28 = (short)(69u + ME);
      unsigned u49 = (unsigned)v33; SEE(" %d", v33);
    }
  }
  return (int)((unsigned)v28 * ME) / 4.;
}
__global__ void kernel() {
  double v27 = f27((short)(ME + ME));
  SEE("");
}
int main() {
  kernel<<<1, 64>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
