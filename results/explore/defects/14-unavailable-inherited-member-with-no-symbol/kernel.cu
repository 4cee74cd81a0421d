// Seed 43 of warpcheck's generator, version 3.
#include <cstdio>
#include <cuda_bf16.h>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__constant__ int constants[4] = {13, -200003, 77, 65537};
__shared__ int tile[32];
struct K21 { unsigned own; static constexpr unsigned char v21 = (unsigned char)(77u + 57109u); };
static __device__ int v40 = (int)94068u;
struct S46 { int m0 : 3; unsigned m1 : 11; int m2 : 15; };
struct S59 { unsigned m0 : 3; int m1 : 11; int m2 : 7; int m3 : 4; };
namespace n61 { __constant__ signed char v61 = (signed char)((77u ^ 77u) - 77u); }
static __constant__ signed char v67 = (signed char)((77u ^ 77u) - 77u);
union S82 { long long m0; short m1; };
template <typename T> __device__ int f9(T v10, long long v11, float v12) {
  const int &v13 = tile[((unsigned)(int)v12 + ME) % 32];
  v12 = (short)(unsigned)v10 / 4.f;
  const int &v15 = constants[((unsigned)constants[61u % 4] ^ ME) % 4];
  SEE(" %d %d %.2f %lld", v13, v15, v12, v11);
  return (int)((unsigned)v13 ^ ME);
}
struct B43 { short v44; }; struct C43 : B43 {
__device__ __noinline__ unsigned char f43(const int &v45, S46 v46, signed char v47) {
  long long v48 = (long long)((ME - 2910795667u) * 0x9e3779b97f4a7c15ull);
  bool v49 = (((unsigned)v44 * (unsigned)v44) - (unsigned)v47) % 3 == 0;
  v44 = (short)((unsigned)v44 + ME);
  unsigned u51 = (unsigned)v45; SEE(" %d %d %d %d %lld %d %u", v45, v49, v46.m0, v44, v48, v47, v46.m1);
  return (unsigned char)((unsigned)v47 + 1802601889u);
} };
struct B38 { long long v39; }; struct C38 : B38 {
__device__ __noinline__ unsigned char f38() {
  constexpr bool v41 = ((77u ^ 47476u) + 77u) % 3 == 0;
  bool v42 = (unsigned)v39 % 3 == 0;
  C43 o43; o43.v44 = (short)(((unsigned)constants[61u % 4] + (unsigned)globals[ME % 4]) - (unsigned)v41);
  unsigned char v43 = o43.f43(constants[(ME * (unsigned)v42) % 4], S46{(int)((unsigned)v41 ^ ME), (((unsigned)v39 - (unsigned)globals[(unsigned)v39 % 4]) - (unsigned)v39), (int)ME}, (signed char)((ME - 91u) - 4415u));
  unsigned u43 = (unsigned)v39; SEE(" %lld %d %d %d", v39, v42, v40, v41);
  SEE(" %d %lld %d %d %d", v42, v39, v41, v40, v43);
  return (unsigned char)(unsigned)tile[ME % 32];
} };
template <class F64> __global__ void kernel(bool v1, unsigned char v2, F64 f64) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  signed char v3 = (signed char)831200060u;
  __nv_bfloat16 v4 = __ushort_as_bfloat16((ME & 0xbfff) | 0x2000);
  short v5 = (short)(((unsigned)v2 ^ 97u) - (unsigned)constants[9u % 4]);
  long long v6 = (long long)((2834170286u * ME) * 0x9e3779b97f4a7c15ull);
  double v7 = (int)((unsigned)tile[ME % 32] ^ ME) / 4.;
  signed char v8 = (signed char)(((unsigned)v1 * 44u) + (unsigned)globals[ME % 4]);
  int v9 = f9((long long)(((unsigned)tile[(unsigned)__bfloat16_as_ushort(v4) % 32] + 60u) * 0x9e3779b97f4a7c15ull), (long long)((((unsigned)tile[ME % 32] + (unsigned)v8) ^ (unsigned)v3) * 0x9e3779b97f4a7c15ull), (short)(unsigned)v5 / 4.f);
  unsigned u9 = (unsigned)(int)v7; SEE(" %.2f %d %d %d %d %d %d %lld", v7, v1, v2, __bfloat16_as_ushort(v4), v3, v8, v5, v6);
  signed char v17 = (signed char)((ME ^ (unsigned)v9) - ME);
  {
    bool v3 = 53991u % 3 == 0;
    __nv_bfloat16 v20 = __ushort_as_bfloat16((((ME - (unsigned)v2) ^ (unsigned)__bfloat16_as_ushort(v4)) & 0xbfff) | 0x2000);
    K21 k21 = {ME};
    v17 = (signed char)(((unsigned)v5 ^ (unsigned)constants[(unsigned)v8 % 4]) * (unsigned)v3);
    unsigned u23 = (unsigned)v9; SEE(" %d %d %d %.2f %d %d %d %d %d %d %d", v9, __bfloat16_as_ushort(v4), v8, v7, __bfloat16_as_ushort(v20), v3, v5, v1, v2, k21.v21, v17);
    {
      bool v25 = ME % 3 == 0;
      float2 v26 = {(short)ME / 4.f, (short)(((unsigned)v1 - ME) * ME) / 4.f};
      double v27 = (int)((ME + ME) - ME) / 4.;
      {
        __nv_bfloat16 v29 = __ushort_as_bfloat16((((ME * ME) - ME) & 0xbfff) | 0x2000);
        v17 = (signed char)((ME + ME) * ME);
        v6 = (long long)(((ME ^ (unsigned)v17) + 4u) * 0x9e3779b97f4a7c15ull);
        unsigned u33 = (unsigned)v17; SEE(" %d %d %d %.2f %d %d %d %d %d %d %lld %d", v17, k21.v21, v3, v27, v1, v8, __bfloat16_as_ushort(v4), __bfloat16_as_ushort(v20), v2, __bfloat16_as_ushort(v29), v6, v25);
      }
      unsigned u34 = (unsigned)(int)v26.y; SEE(" %.2f %.2f %lld %d %.2f %d %d %d %d", v26.y, v7, v6, v5, v27, __bfloat16_as_ushort(v20), v1, v17, v2);
    }
    unsigned u35 = (unsigned)v8; SEE(" %d %d %d %d %d %d %.2f %d %d %d", v8, v3, v2, __bfloat16_as_ushort(v4), v9, v17, v7, v5, k21.v21, __bfloat16_as_ushort(v20));
  }
  for (int i36 = 0; i36 <= (int)((unsigned)v6 % 2); ++i36) {
    const int &v2 = constants[(ME + ME) % 4];
    C38 o38; o38.v39 = (long long)((21608u - 73659u) * 0x9e3779b97f4a7c15ull);
    unsigned char v38 = o38.f38();
    unsigned u38 = (unsigned)v1; SEE(" %d %d %d %lld %d %d %d %d %d", v1, v8, v5, v6, i36, v2, v17, __bfloat16_as_ushort(v4), v9);
    unsigned u53 = (unsigned)(int)v7; SEE(" %.2f %d %d %d %d %d %d %d %lld %d", v7, v3, v8, v9, v38, v2, v17, __bfloat16_as_ushort(v4), v6, i36);
  }
  if ((68767u + (unsigned)globals[ME % 4]) % 3 != 0) {
    signed char v55 = (signed char)((unsigned)v8 ^ ME);
    if (((6u - 1519023329u) + (unsigned)globals[ME % 4]) % 3 != 0) {
      signed char v57 = (signed char)((ME - (unsigned)v6) + ME);
      short v58 = (short)(unsigned)v3;
      S59 v59 = {ME, (int)((ME + (unsigned)v2) ^ (unsigned)v1), (int)((839u - (unsigned)v5) + ME), (int)ME};
      SEE(" %d %d %d %.2f %d %lld %d %d %d %d %d %u", v17, v55, v1, v7, v5, v6, v58, v9, __bfloat16_as_ushort(v4), v2, v3, v59.m0);
    } else {
      float v62 = (short)((unsigned)(int)v7 + ME) / 4.f;
      long long v63 = (long long)(((ME + ME) * 3004156365u) * 0x9e3779b97f4a7c15ull);
      short v64 = f64(short2{(short)(unsigned)globals[ME % 4], (short)(unsigned)v17});
      SEE(" %lld %d %d %.2f %d %d %d %.2f %d %d %lld", v6, v9, __bfloat16_as_ushort(v4), v7, v8, v5, v1, v62, v17, n61::v61, v63);
      bool v73 = ((ME + (unsigned)__bfloat16_as_ushort(v4)) ^ (unsigned)v55) % 3 == 0;
      v64 = (short)((ME * ME) - 35u);
      unsigned u75 = (unsigned)v63; SEE(" %lld %d %lld %.2f %d %d %d %d %d %d %d %d", v63, v1, v6, v62, v5, v55, __bfloat16_as_ushort(v4), v8, v64, v3, v73, n61::v61);
    }
    SEE(" %d %.2f %d %d %lld %d %d %d %d %d %d", __bfloat16_as_ushort(v4), v7, v2, v55, v6, v17, v8, v5, v3, v9, v1);
    unsigned u77 = (unsigned)v5; SEE(" %d %d %d %d %lld %.2f %d %d %d", v5, v2, __bfloat16_as_ushort(v4), v3, v6, v7, v1, v8, v9);
    unsigned u78 = (unsigned)(int)v7; SEE(" %.2f %d %d %d %lld %d %d %d %d %d", v7, v9, v8, v1, v6, v17, v55, v3, v2, v5);
  }
  v2 = (unsigned char)(((unsigned)v2 - (unsigned)v1) ^ ME);
  SEE(" %d %d %d %d %.2f %d %lld %d %d", v1, v8, v3, v2, v7, __bfloat16_as_ushort(v4), v6, v17, v5);
  v2 = (unsigned char)(((unsigned)constants[(unsigned)v9 % 4] + (unsigned)v1) + 667411800u);
  S82 v82 = {(long long)((((unsigned)v6 + ME) - (unsigned)v6) * 0x9e3779b97f4a7c15ull)};
  unsigned u83 = (unsigned)v9; SEE(" %d %d %d %d %lld %d %d %d %d %.2f %lld", v9, v17, v2, v1, v82.m0, v5, v8, v3, __bfloat16_as_ushort(v4), v7, v6);
}
int main() {
  double2 v65 = double2{(int)((77u - 77u) ^ 77u) / 4., (int)3229757316u / 4.};
  auto f64 = [v65] __device__ (short2 v66) -> short {
    long long v68 = (long long)((1737276122u - ME) * 0x9e3779b97f4a7c15ull);
    unsigned v69 = (((unsigned)(int)v65.x + (unsigned)v66.y) * 96440u);
    __nv_bfloat16 v70 = __ushort_as_bfloat16((43145u & 0xbfff) | 0x2000);
    unsigned u71 = (unsigned)v67; SEE(" %d %d %lld %d %.2f %d", v67, v66.x, v68, __bfloat16_as_ushort(v70), v65.y, v66.y);
    SEE(" %.2f %d %lld %d %d %.2f %u", v65.x, v67, v68, v66.x, __bfloat16_as_ushort(v70), v65.y, v69);
    return (short)((unsigned)tile[(unsigned)__bfloat16_as_ushort(v70) % 32] + ME);
  };
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>(((77u * 77u) + 77u) % 3 == 0, (unsigned char)((7u - 77u) + 77u), f64);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
