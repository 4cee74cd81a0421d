// Reduced from seed 51 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
__shared__ int tile[32];
static __constant__ Colour v3 = (Colour)(77u % 3);
union S5 { short m0; unsigned short m1; };
__device__ __noinline__ unsigned char f8() {
  return (unsigned char)ME;
}
__device__ __noinline__ signed char f38() {
  return (signed char)ME;
}
__device__ __noinline__ long long f46() {
  return (long long)(ME * 0x9e3779b97f4a7c15ull);
}
template <typename... T> __device__ Colour f61(const int &v62, T... p61) {
  short v65 = (short)ME;
  bool v67 = ME % 3 == 0;
  unsigned char v68 = (unsigned char)ME;
  SEE(" %d %d %d %d %d %lld", v62, v67, v68, v65, p61...);
  SEE(" %d %lld", p61...);
  return (Colour)(ME % 3);
}
struct B57 { __device__ virtual unsigned char f57() = 0; };
struct C57 : B57 { float v58;
__device__ __noinline__ unsigned char f57() {
  const int *v59 = &tile[ME % 32];
  short v60 = (short)ME;
  Colour v61 = f61(v59[0], (Colour)((Colour)(ME % 3)), (long long)((long long)(ME * 0x9e3779b97f4a7c15ull)));
  unsigned u61 = (unsigned)(int)v58; SEE(" %.2f %d %d", v58, v60, v59[0]);
  return (unsigned char)ME;
} };
__global__ void kernel(double v2) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  const int &v4 = tile[ME % 32];
  static S5 v5 = {(short)77u};
  uchar2 v6 = {(unsigned char)ME, (unsigned char)ME};
  Colour v7 = (Colour)(ME % 3);
  unsigned char v8 = f8();
  SEE("");
  unsigned short v37 = (unsigned short)ME;
  signed char v38 = f38();
  SEE("");
  long long v46 = f46();
  SEE("");
  C57 o57; o57.v58 = (short)ME / 4.f; B57 *b57 = &o57;
  unsigned char v57 = b57->f57();
  unsigned u57 = (unsigned)v7; SEE(" %d %lld %d %d %.2f %d %d %d %d %d", v7, v46, v37, v38, v2, v6.x, v8, v4, v3, v5.m0);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  kernel<<<1, 32>>>((int)77u / 4.);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
