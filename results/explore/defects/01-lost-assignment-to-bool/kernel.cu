// Reduced from seed 67 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[96];
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__shared__ int tile[32];
union S2 { double m0; unsigned long long m1; };
static __constant__ long long v5 = (long long)(((77u * 77u) * 77u) * 0x9e3779b97f4a7c15ull);
union S15 { int m0; signed char m1; };
struct S32 { float m0; double m1; };
struct B28 { __device__ virtual unsigned long long f28(long long v30, long long v31, S32 v32) = 0; };
struct C28 : B28 { bool v29;
__device__ __noinline__ unsigned long long f28(long long v30, long long v31, S32 v32) {
  bool v33 = ((38u ^ (unsigned)(int)v32.m0) + (unsigned)v29) % 3 == 0;
  double v34 = (int)((ME * ME) + 54249u) / 4.;
  const int &v35 = globals[((unsigned)v33 * 782549568u) % 4];
  SEE(" %lld %lld %.2f %d %d %d %.2f %.2f", v31, v30, v32.m1, v33, v35, v29, v34, v32.m0);
  return (unsigned long long)((ME + (unsigned)v30) * 0x9e3779b97f4a7c15ull);
} };
__device__ __noinline__ double f25(int depth, long long v26) {
  double v27 = (int)70u / 4.;
  C28 o28; o28.v29 = (((unsigned)v26 - ME) * (unsigned)tile[(unsigned)(int)v27 % 32]) % 3 == 0; B28 *b28 = &o28;
  unsigned long long v28 = b28->f28((long long)((((unsigned)v26 - (unsigned)(int)v27) + ME) * 0x9e3779b97f4a7c15ull), (long long)((((unsigned)v26 + 30076u) + (unsigned)(int)v27) * 0x9e3779b97f4a7c15ull), S32{(short)35u / 4.f, (int)(((unsigned)(int)v27 * ME) ^ ME) / 4.});
  SEE(" %d %.2f %lld", depth, v27, v26);
  if (depth > 0) {
    double inner = f25(depth - 1, v26);
    unsigned u25 = (unsigned)depth; SEE(" %d %lld %.2f", depth, v26, v27);
    return inner;
  }
  return (int)((unsigned)v26 + (unsigned)v26) / 4.;
}
__global__ void kernel(double v1) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  S2 v2 = {(int)((unsigned)(int)v1 ^ (unsigned)(int)v1) / 4.};
  constexpr bool v4 = (77u ^ 50u) % 3 == 0;
  unsigned short v6 = (unsigned short)(((unsigned)v4 - 55u) + ME);
  {
    S15 v15 = {(int)(((unsigned)(int)v1 + (unsigned)(int)v2.m0) + (unsigned)(int)v1)};
    long long v16 = (long long)((ME * 27644u) * 0x9e3779b97f4a7c15ull);
    double v25 = f25(1 + ME % 2, (long long)((unsigned)(int)v2.m0 * 0x9e3779b97f4a7c15ull));
    unsigned u25 = (unsigned)(int)v1; SEE(" %.2f %d %lld %.2f %d %lld %d", v1, v6, v16, v2.m0, v15.m0, v5, v4);
  }
}
int main() {
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  kernel<<<3, 32>>>((int)((77u - 1u) + 77u) / 4.);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
