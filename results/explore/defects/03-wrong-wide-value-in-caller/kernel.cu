// Reduced from seed 356 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__device__ __noinline__ double f12(signed char v13, long long v14, long long v15) {
  long long v16 = (long long)(ME * 0x9e3779b97f4a7c15ull);
  unsigned u18 = (unsigned)v16; SEE(" %lld %lld %lld %d", v16, v15, v14, v13);
  return (int)ME / 4.;
}
__global__ void kernel() {
  long long v6 = (long long)(ME * 0x9e3779b97f4a7c15ull);
  unsigned u10 = (unsigned)v6; SEE(" %lld", v6);
  double v12 = f12((signed char)ME, (long long)(ME * 0x9e3779b97f4a7c15ull), (long long)(ME * 0x9e3779b97f4a7c15ull));
  SEE(" %lld", v6);
  v6 = (long long)(ME * 0x9e3779b97f4a7c15ull);
  unsigned u21 = (unsigned)v6; SEE(" %lld", v6);
  SEE(" %lld", v6);
  SEE(" %lld", v6);
  unsigned u38 = (unsigned)v6; SEE(" %lld", v6);
  SEE(" %lld", v6);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
