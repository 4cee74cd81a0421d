// Seed 235 of warpcheck's generator, version 2.
#include <cstdio>
#include <cuda_fp16.h>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[96];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__constant__ int constants[4] = {13, -200003, 77, 65537};
__shared__ int tile[32];
union S4 { unsigned short m0; double m1; };
union S8 { unsigned long long m0; unsigned long long m1; };
union S14 { short m0; bool m1; };
union S15 { bool m0; signed char m1; };
struct S17 { unsigned m0 : 12; int m1 : 4; int m2 : 13; int m3 : 15; };
union S23 { int m0; float m1; };
union S28 { unsigned long long m0; int m1; };
union S34 { long long m0; bool m1; };
struct S51 { double m0; bool m1; short m2; int m3; };
union S74 { int m0; unsigned char m1; };
__device__ __forceinline__ float f20(bool v21) {
  double v22[4] = {(int)(((unsigned)v21 ^ ME) * ME) / 4., (int)((3u + (unsigned)tile[590538501u % 32]) + ME) / 4., (int)ME / 4., (int)(((unsigned)v21 - ME) - (unsigned)v21) / 4.};
  S23 v23 = {(int)((1049690342u ^ (unsigned)(int)v22[0]) + ME)};
  v21 = (((unsigned)(int)v22[1] * (unsigned)v21) + ME) % 3 == 0;
  unsigned u25 = (unsigned)v23.m0; SEE(" %d %d %.2f %.2f %.2f", v23.m0, v21, v22[0], v22[1], v22[2]);
  return (short)((unsigned)v21 + (unsigned)v21) / 4.f;
}
__device__ __noinline__ Colour f10(double v11, const int &v12, __half v13, S14 v14) {
  S15 v15 = {((unsigned)constants[ME % 4] ^ 72u) % 3 == 0};
  int v16 = (int)((47u + ME) ^ (unsigned)(int)v11);
  S17 v17 = {(((unsigned)v14.m0 ^ ME) ^ 46540u), (int)((ME - (unsigned)v14.m0) - (unsigned)globals[57u % 4]), (int)(((unsigned)v14.m0 + (unsigned)v15.m0) * ME), (int)((ME - ME) + (unsigned)v12)};
  v17.m2 = (int)(unsigned)v16;
  short v19 = (short)((unsigned)v14.m0 + (unsigned)constants[ME % 4]);
  float v20 = f20(((unsigned)tile[(unsigned)v16 % 32] * (unsigned)v17.m0) % 3 == 0);
  SEE(" %d %d %d %d %d %.2f %d %d", v19, __half_as_ushort(v13), v15.m0, v14.m0, v16, v11, v12, v17.m1);
  unsigned u26 = (unsigned)v14.m0; SEE(" %d %d %d %.2f %d %.2f %d %d", v14.m0, __half_as_ushort(v13), v15.m0, v11, v12, v20, v16, v17.m1);
  return (Colour)(ME % 3);
}
__device__ __noinline__ double f41(int depth, signed char v42, int v43) {
  const int &v44 = tile[((unsigned)v43 ^ 892081448u) % 32];
  float v45 = (short)(unsigned)v44 / 4.f;
  v45 = (short)(91u - ME) / 4.f;
  v43 = (int)((65473u ^ ME) ^ 3462464839u);
  SEE(" %d %.2f %d %d %d", depth, v45, v42, v44, v43);
  if (depth > 0) {
    double inner = f41(depth - 1, v42, v43);
    unsigned u41 = (unsigned)depth; SEE(" %d %d %d %d %.2f", depth, v43, v42, v44, v45);
    return inner;
  }
  return (int)((unsigned)v43 + (unsigned)(int)v45) / 4.;
}
__device__ __forceinline__ double f36(int v37) {
  short v38 = (short)(unsigned)v37;
  const int &v39 = constants[(518876613u ^ (unsigned)tile[ME % 32]) % 4];
  const int &v40 = tile[96250u % 32];
  double v41 = f41(1 + ME % 2, (signed char)((ME + 2011802202u) - ME), (int)((unsigned)tile[(unsigned)v37 % 32] + ME));
  unsigned u41 = (unsigned)v38; SEE(" %d %d %d %d", v38, v40, v37, v39);
  for (int i49 = 0; i49 <= (int)(ME % 2); ++i49) {
    int v50 = (int)((ME - (unsigned)constants[(unsigned)v39 % 4]) * (unsigned)v39);
    S51 v51 = {(int)(((unsigned)(int)v41 - ME) * (unsigned)(int)v41) / 4., ((unsigned)v38 * ME) % 3 == 0, (short)((3837779726u + ME) + (unsigned)v37), (int)((ME - 19093u) ^ ME)};
    unsigned u54 = (unsigned)v50; SEE(" %d %d %d %d %d %.2f %.2f %d %d", v50, v39, v51.m2, v40, v37, v41, v51.m0, i49, v51.m1);
  }
  v37 = (int)((unsigned)v40 * ME);
  SEE(" %d %.2f %d %d %d", v38, v41, v37, v39, v40);
  return (int)(unsigned)globals[(unsigned)v37 % 4] / 4.;
}
__device__ __noinline__ short f30(float v31, const int *v32, float v33, S34 v34) {
  float v35 = (short)((2426825288u + 12u) ^ (unsigned)(int)v33) / 4.f;
  double v36 = f36((int)((ME + ME) * (unsigned)v32[0]));
  SEE(" %.2f %.2f %d %lld %.2f", v33, v35, v32[0], v34.m0, v31);
  unsigned u57 = (unsigned)v32[0]; SEE(" %d %.2f %lld %.2f %.2f %.2f", v32[0], v36, v34.m0, v31, v35, v33);
  return (short)(21865u - ME);
}
__device__ __noinline__ double f60(short v61, bool v62) {
  short v63 = (short)(ME * ME);
  signed char v64 = (signed char)((unsigned)v61 + (unsigned)v62);
  v61 = (short)((unsigned)v62 * (unsigned)v61);
  unsigned u66 = (unsigned)v64; SEE(" %d %d %d %d", v64, v62, v61, v63);
  unsigned u67 = (unsigned)v64; SEE(" %d %d %d %d", v64, v61, v62, v63);
  return (int)(unsigned)v61 / 4.;
}
__device__ __noinline__ long long f68(const unsigned short *v69, float v70, int v71) {
  double v72 = (int)(((unsigned)(int)v70 - 72836u) + (unsigned)v71) / 4.;
  uint2 v73 = {(((unsigned)(int)v70 + 3665211906u) + (unsigned)v71), ME};
  S74 v74 = {(int)(((unsigned)v69[0] + ME) + (unsigned)tile[(unsigned)(int)v72 % 32])};
  v70 = (short)(ME ^ ME) / 4.f;
  float v76 = (short)(unsigned)v74.m0 / 4.f;
  unsigned u77 = (unsigned)v69[0]; SEE(" %d %d %.2f %u %.2f %d %.2f", v69[0], v74.m0, v76, v73.x, v72, v71, v70);
  return (long long)(ME * 0x9e3779b97f4a7c15ull);
}
__global__ void kernel(int v1) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  const int &v2 = tile[ME % 32];
  const int *v3 = &tile[ME % 32];
  S4 v4 = {(unsigned short)3998296836u};
  const int &v5 = globals[(unsigned)v1 % 4];
  double v6 = (int)(unsigned)v4.m0 / 4.;
  {
    S8 v8 = {(unsigned long long)(((1210080583u * (unsigned)v3[0]) ^ (unsigned)(int)v6) * 0x9e3779b97f4a7c15ull)};
    float v9 = (short)((ME + 371169825u) * 15384u) / 4.f;
    Colour v10 = f10((int)(((unsigned)v4.m0 + (unsigned)v2) + 87u) / 4., tile[((unsigned)(int)v9 + 41207u) % 32], __ushort_as_half(((2095316413u ^ (unsigned)(int)v9) & 0xbfff) | 0x2000), S14{(short)(((unsigned)v1 + (unsigned)v3[0]) - (unsigned)v5)});
    unsigned u10 = (unsigned)v3[0]; SEE(" %d %d %d %.2f %llu %d %d %.2f", v3[0], v1, v5, v6, v8.m0, v4.m0, v2, v9);
    unsigned u27 = (unsigned)(int)v9; SEE(" %.2f %d %.2f %d %d %d %d %llu %d", v9, v1, v6, v4.m0, v2, v3[0], v5, v8.m0, v10);
  }
  S28 v28 = {(unsigned long long)((((unsigned)v2 + ME) * (unsigned)(int)v6) * 0x9e3779b97f4a7c15ull)};
  unsigned char v29 = (unsigned char)(((unsigned)v5 + (unsigned)(int)v6) - ME);
  short v30 = f30((short)(unsigned)v29 / 4.f, &tile[(ME * ME) % 32], (short)((ME + 16u) - ME) / 4.f, S34{(long long)(((ME - 54814u) * ME) * 0x9e3779b97f4a7c15ull)});
  unsigned u30 = (unsigned)v1; SEE(" %d %d %d %d %d %.2f %d %llu", v1, v3[0], v5, v2, v29, v6, v4.m0, v28.m0);
  signed char v58 = (signed char)(((unsigned)globals[1541575288u % 4] + 58u) + 91345u);
  int v59 = (int)((unsigned)tile[(unsigned)v5 % 32] + ME);
  double v60 = f60((short)((ME * (unsigned)v5) + (unsigned)tile[65u % 32]), (((unsigned)v28.m0 + (unsigned)v59) + (unsigned)v58) % 3 == 0);
  SEE(" %d %d %d %d %d %d %llu %d %d %d", v58, v3[0], v1, v29, v5, v4.m0, v28.m0, v30, v2, v59);
  long long v68 = f68(&v4.m0, (short)(((unsigned)v30 * (unsigned)v2) + (unsigned)v3[0]) / 4.f, (int)((unsigned)v58 ^ (unsigned)v3[0]));
  SEE(" %d %d %d %.2f %.2f %d %llu %d %d", v58, v2, v3[0], v6, v60, v4.m0, v28.m0, v5, v59);
  v1 = (int)((ME * 18981u) - (unsigned)v29);
  v59 = (int)((ME - (unsigned)v3[0]) ^ (unsigned)v4.m0);
  SEE(" %d %d %d %d %.2f %d %.2f %d %d %d %d %lld", v1, v59, v29, v4.m0, v6, v2, v60, v58, v5, v3[0], v30, v68);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  kernel<<<3, 32>>>((int)((1984145226u * 77u) ^ 77u));
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
