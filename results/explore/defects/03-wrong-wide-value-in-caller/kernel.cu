// Reduced from seed 67 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__device__ int globals[4] = {-7, 1000003, 41, -90001};
struct S32 { float m0; double m1; };
struct B28 { __device__ virtual unsigned long long f28(long long v30, long long v31, S32 v32) = 0; };
struct C28 : B28 { bool v29;
__device__ __noinline__ unsigned long long f28(long long v30, long long v31, S32 v32) {
  bool v33 = ME % 3 == 0;
  double v34 = (int)ME / 4.;
  const int &v35 = globals[ME % 4];
  SEE(" %lld %lld %.2f %d %d %d %.2f %.2f", v31, v30, v32.m1, v33, v35, v29, v34, v32.m0);
  return (unsigned long long)(ME * 0x9e3779b97f4a7c15ull);
} };
__device__ __noinline__ double f25(int depth) {
  double v27 = (int)ME / 4.;
  C28 o28; o28.v29 = ME % 3 == 0; B28 *b28 = &o28;
  unsigned long long v28 = b28->f28((long long)(ME * 0x9e3779b97f4a7c15ull), (long long)(ME * 0x9e3779b97f4a7c15ull), S32{(short)ME / 4.f, (int)ME / 4.});
  SEE(" %d %.2f", depth, v27);
  unsigned u37 = (unsigned)depth; SEE(" %d %.2f", depth, v27);
  if (depth > 0) {
    double inner = f25(depth - 1);
    unsigned u25 = (unsigned)depth; SEE(" %d %.2f", depth, v27);
    return inner;
  }
  return (int)ME / 4.;
}
__global__ void kernel() {
  double v25 = f25(1 + ME % 2);
  SEE("");
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
