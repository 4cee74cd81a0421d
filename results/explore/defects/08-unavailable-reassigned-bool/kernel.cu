// Reduced from seed 39 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
union S31 { signed char m0; unsigned char m1; };
struct K34 { unsigned own; static constexpr short v34 = (short)77u; };
__device__ __noinline__ bool f37() {
  return ME % 3 == 0;
}
__device__ __noinline__ double f28(const Colour &v29) {
  unsigned short v30 = (unsigned short)ME;
  constexpr S31 v31 = {(signed char)77u};
  unsigned short v32 = (unsigned short)ME;
  K34 k34 = {ME};
  bool v37 = f37();
  SEE(" %d", v37);
  SEE(" %d %d %d %d %d %d", v29, v32, k34.v34, v30, v31.m0, v37);
  return (int)ME / 4.;
}
__global__ void kernel(Colour v2) {
  bool v5 = ME % 3 == 0;
  SEE(" %d", v5);
  double v28 = f28(v2);
  SEE(" %d %.2f", v5, v28);
  SEE(" %d", v5);
  unsigned u59 = (unsigned)v5; SEE(" %d", v5);
  v5 = ME % 3 == 0;
  unsigned u75 = (unsigned)v5; SEE(" %d", v5);
  unsigned u77 = (unsigned)v5; SEE(" %d", v5);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>((Colour)(77u % 3));
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
