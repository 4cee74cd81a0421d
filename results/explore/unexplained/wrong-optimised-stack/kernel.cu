// Reduced from seed 27 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[64];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__device__ __noinline__ unsigned f54() {
  const int *v59 = &globals[ME % 4];
  unsigned u61 = (unsigned)v59[0]; SEE(" %d", v59[0]);
  SEE("");
  return (5700u + ME);
}
__device__ __noinline__ Colour f36(int depth) {
  unsigned u53 = (unsigned)depth; SEE(" %d", depth);
  unsigned v54 = f54();
  unsigned u54 = (unsigned)depth; SEE(" %d", depth);
  unsigned u63 = (unsigned)depth; SEE(" %d %u", depth, v54);
  if (depth > 0) {
    Colour inner = f36(depth - 1);
    SEE(" %d", depth);
    return inner;
  }
  return (Colour)((86431u ^ ME) % 3);
}
__global__ void kernel() {
  Colour v36 = f36(1 + ME % 2);
  SEE("");
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  kernel<<<2, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
