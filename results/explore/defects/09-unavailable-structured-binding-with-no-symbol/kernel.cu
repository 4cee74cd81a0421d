// Seed 33 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[64];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__constant__ int constants[4] = {13, -200003, 77, 65537};
__shared__ int tile[32];
struct S8 { double m0; int m1; signed char m2; };
static __device__ Colour v14 = (Colour)(77u % 3);
static __constant__ signed char v15 = (signed char)77u;
struct S20 { unsigned short m0; signed char m1; };
union S21 { int m0; float m1; };
namespace n29 { __constant__ unsigned char v29 = (unsigned char)((77u ^ 77u) * 1020642023u); }
struct S46 { bool m0; Colour m1; int m2; unsigned short m3; };
union S57 { long long m0; int m1; };
namespace n58 { __device__ signed char v58 = (signed char)((77u + 77u) + 77u); }
namespace n60 { __device__ signed char v60 = (signed char)((86u + 77u) * 32u); }
struct S63 { int m0 : 13; int m1 : 3; };
struct S66 { unsigned char m0; Colour m1; signed char m2; double m3; };
struct K70 { unsigned own; static constexpr unsigned char v70 = (unsigned char)77u; };
__device__ __noinline__ bool f10(unsigned short v11, signed char v12) {
  signed char v13 = (signed char)(unsigned)v12;
  {
    int v17 = (int)((unsigned)v13 ^ (unsigned)v13);
    if (((659857102u - (unsigned)v14) + (unsigned)globals[ME % 4]) % 3 != 0) {
      auto [v20_0, v20_1] = S20{(unsigned short)(unsigned)v14, (signed char)(((unsigned)v12 * (unsigned)v14) + 73u)};
      S21 v21 = {(int)(((unsigned)v15 - ME) - ME)};
      signed char v22 = (signed char)(((unsigned)v12 * (unsigned)v21.m0) + ME);
      unsigned u23 = (unsigned)v20_0; SEE(" %d %d %d %d %d %d %d %d %d %d", v20_0, v14, v20_1, v13, v17, v15, v11, v12, v22, v21.m0);
      SEE(" %d %d %d %d %d %d %d %d %d", v17, v11, v22, v15, v13, v12, v14, v21.m0, v20_1);
      unsigned u25 = (unsigned)v22; SEE(" %d %d %d %d %d %d %d %d %d %d", v22, v12, v20_0, v13, v15, v21.m0, v20_1, v14, v11, v17);
    } else {
      bool v26 = 88u % 3 == 0;
      unsigned short v27 = (unsigned short)((ME ^ 53261u) - (unsigned)globals[(unsigned)v14 % 4]);
      unsigned char v28[3] = {(unsigned char)(ME ^ ME), (unsigned char)(((unsigned)v15 * (unsigned)v13) + ME), (unsigned char)(((unsigned)v27 + ME) - ME)};
      v12 = (signed char)(((unsigned)n29::v29 - 70384u) * 45u);
      SEE(" %d %d %d %d %d %d %d %d %d %d", v11, v14, v26, v27, n29::v29, v28[1], v13, v12, v28[2], v17);
    }
    unsigned char v33 = (unsigned char)(247207827u * (unsigned)v14);
    unsigned u34 = (unsigned)v17; SEE(" %d %d %d %d %d %d %d", v17, v12, v14, v11, v13, v15, v33);
  }
  unsigned u35 = (unsigned)v12; SEE(" %d %d %d %d %d", v12, v11, v14, v15, v13);
  return ((unsigned)tile[(unsigned)v15 % 32] - ME) % 3 == 0;
}
template <typename T> __device__ bool f42(T v43) {
  unsigned short v44 = (unsigned short)(64234652u + ME);
  unsigned u45 = (unsigned)v43; SEE(" %d %d", v43, v44);
  auto [v46_0, v46_1, v46_2, v46_3] = S46{((ME * ME) ^ 3265256736u) % 3 == 0, (Colour)(1686059207u % 3), (int)(((unsigned)tile[(unsigned)v43 % 32] - (unsigned)globals[(unsigned)v43 % 4]) - (unsigned)v43), (unsigned short)(((unsigned)v44 - (unsigned)v44) + (unsigned)tile[92573u % 32])};
  unsigned u47 = (unsigned)v43; SEE(" %d %d %d %d", v43, v44, v46_2, v46_3);
  return ME % 3 == 0;
}
namespace n62 { __device__ __noinline__ signed char f62(S63 v63, signed char v64, unsigned char v65) {
  auto [v66_0, v66_1, v66_2, v66_3] = S66{(unsigned char)(((unsigned)constants[ME % 4] + (unsigned)v65) * (unsigned)v63.m1), (Colour)((((unsigned)v65 + (unsigned)v64) - 888599004u) % 3), (signed char)((ME + (unsigned)v64) + (unsigned)v65), (int)((unsigned)v63.m1 - 80u) / 4.};
  v63.m1 = (int)(((unsigned)v65 ^ (unsigned)v64) - ME);
  v64 = (signed char)ME;
  unsigned u69 = (unsigned)v63.m1; SEE(" %d %d %d %d %d %d %d", v63.m1, v65, v63.m0, v66_0, v64, v66_2, v66_1);
  return (signed char)(ME + (unsigned)v65);
} }
template <typename T> __device__ unsigned char f53(T v54, signed char v55, bool v56, S57 v57) {
  if ((((unsigned)v56 ^ 734806250u) + (unsigned)globals[ME % 4]) % 3 != 0) {
    unsigned char v61 = (unsigned char)(((unsigned)v56 - ME) ^ ME);
    signed char v62 = n62::f62(S63{(int)((ME * ME) * ME), (int)(((unsigned)v55 - (unsigned)v56) + 48u)}, (signed char)((ME ^ 2324867329u) - ME), (unsigned char)((unsigned)n60::v60 + (unsigned)v56));
    unsigned u62 = (unsigned)v54; SEE(" %d %d %d %d %lld %d %d", v54, v55, v56, n60::v60, v57.m0, v61, n58::v58);
    K70 k70 = {ME};
    unsigned u71 = (unsigned)v62; SEE(" %d %d %d %d %d %d %d %d %lld", v62, n60::v60, v61, k70.v70, v54, n58::v58, v55, v56, v57.m0);
  } else {
    signed char v72 = (signed char)(unsigned)n58::v58;
    unsigned short v73 = (unsigned short)((unsigned)v57.m0 - (unsigned)v72);
    SEE(" %d %d %lld %d %d %d %d", v72, n58::v58, v57.m0, v55, v54, v56, v73);
  }
  unsigned u78 = (unsigned)v57.m0; SEE(" %lld %d %d %d %d", v57.m0, v55, n58::v58, v56, v54);
  return (unsigned char)(unsigned)v55;
}
__global__ void kernel(Colour v1, unsigned char v2, uint3 v3, signed char v4) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  int4 v5 = {(int)(((unsigned)tile[(unsigned)v3.y % 32] + ME) + ME), (int)2506288233u, (int)2477u, (int)ME};
  signed char v6 = (signed char)(((unsigned)v1 + (unsigned)v3.x) ^ (unsigned)v1);
  constexpr unsigned char v7 = (unsigned char)(77u - 77u);
  auto [v8_0, v8_1, v8_2] = S8{(int)((1585984806u + ME) ^ ME) / 4., (int)((ME + 54029u) + ME), (signed char)(unsigned)v1};
  v3.z = (((unsigned)v4 ^ (unsigned)v2) + (unsigned)v3.x);
  bool v10 = f10((unsigned short)(((unsigned)v7 - (unsigned)tile[11114u % 32]) * 60376u), (signed char)(ME * (unsigned)v7));
  unsigned u10 = (unsigned)v2; SEE(" %d %d %d %d %u %d %d %.2f %d", v2, v1, v7, v4, v3.y, v6, v5.z, v8_0, v8_1);
  int next36 = (int)((unsigned)(int)v8_0 - (unsigned)v5.x);
  __syncthreads(); tile[threadIdx.x] = next36; __syncthreads();
  auto f37 = [=](unsigned short v38, Colour v39, signed char v40) -> bool {
    Colour v41 = (Colour)(((23u - (unsigned)constants[ME % 4]) - 36856u) % 3);
    bool v42 = f42((Colour)((((unsigned)v40 + (unsigned)v2) * 2446101349u) % 3));
    unsigned u42 = (unsigned)v39; SEE(" %d %d %d %d", v39, v41, v38, v40);
    bool v48 = (((unsigned)constants[(unsigned)v7 % 4] ^ 22173u) ^ ME) % 3 == 0;
    unsigned u49 = (unsigned)v48; SEE(" %d %d %d", v48, v38, v42);
    return ((unsigned)v40 * ME) % 3 == 0;
  };
  bool v37 = f37((unsigned short)49417998u, (Colour)(((ME + (unsigned)v6) - (unsigned)globals[ME % 4]) % 3), (signed char)80u);
  unsigned u37 = (unsigned)v10; SEE(" %d %d %d %d %u %d %d %d %.2f %d", v10, v6, v4, v2, v3.z, v1, v7, v8_2, v8_0, v5.y);
  v10 = (((unsigned)v4 * (unsigned)constants[ME % 4]) ^ (unsigned)v4) % 3 == 0;
  v10 = ME % 3 == 0;
  double v52 = (int)((3036191066u + (unsigned)v2) + (unsigned)v4) / 4.;
  unsigned char v53 = f53((((unsigned)v5.z + ME) + (unsigned)v1) % 3 == 0, (signed char)(ME + (unsigned)v1), (unsigned)v1 % 3 == 0, S57{(long long)(((81u + (unsigned)v37) - ME) * 0x9e3779b97f4a7c15ull)});
  unsigned u53 = (unsigned)v10; SEE(" %d %u %d %u %d %d %.2f %d %d %d %d", v10, v3.y, v2, v3.z, v7, v8_1, v52, v6, v5.y, v1, v8_2);
  unsigned u79 = (unsigned)v37; SEE(" %d %u %.2f %d %.2f %d %d %d %d %d %d %d", v37, v3.z, v8_0, v8_1, v52, v5.y, v10, v53, v7, v6, v5.w, v2);
  SEE(" %d %d %d %d %.2f %d %d %d %u %d %.2f %u", v10, v37, v4, v5.y, v8_0, v1, v5.z, v7, v3.z, v6, v52, v3.y);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<2, 32>>>((Colour)(77u % 3), (unsigned char)((77u - 77u) + 59159u), uint3{77u, (77u + 77u), ((77u ^ 77u) * 77u)}, (signed char)((50u * 89944u) - 77u));
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
