// Seed 39 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__constant__ int constants[4] = {13, -200003, 77, 65537};
union S9 { signed char m0; bool m1; };
union S22 { double m0; signed char m1; };
union S23 { bool m0; unsigned long long m1; };
struct S24 { unsigned m0 : 13; unsigned m1 : 4; unsigned m2 : 9; unsigned m3 : 11; };
static __device__ S24 v24 = {77u, 77u, ((77u + 77u) * 77u), ((77u * 51u) - 2089770489u)};
union S31 { signed char m0; unsigned char m1; };
struct K34 { unsigned own; static constexpr short v34 = (short)77u; };
union S39 { unsigned char m0; unsigned long long m1; };
struct S41 { unsigned m0 : 5; int m1 : 15; int m2 : 15; };
static __device__ unsigned char v52 = (unsigned char)((77u + 77u) - 77u);
static __device__ int v70 = (int)77u;
__device__ __noinline__ unsigned f19(Colour v20, float v21) {
  S22 v22 = {(int)17108u / 4.};
  S23 v23 = {ME % 3 == 0};
  unsigned u25 = (unsigned)(int)v22.m0; SEE(" %.2f %d %d %u %u %u %.2f", v22.m0, v20, v23.m0, v24.m2, v24.m0, v24.m3, v21);
  return 2371590849u;
}
__device__ __noinline__ bool f37(Colour v38, S39 v39, const int *v40) {
  S41 v41 = {(((unsigned)v38 + ME) - (unsigned)v39.m0), (int)(((unsigned)constants[(unsigned)v40[0] % 4] - ME) ^ ME), (int)(((unsigned)v38 ^ (unsigned)v40[0]) * (unsigned)v38)};
  unsigned u42 = (unsigned)v38; SEE(" %d %d %d %d %d %u", v38, v40[0], v41.m2, v39.m0, v41.m1, v41.m0);
  unsigned u43 = (unsigned)v41.m0; SEE(" %u %d %d %d %d %d", v41.m0, v40[0], v39.m0, v38, v41.m2, v41.m1);
  return (ME - (unsigned)v41.m0) % 3 == 0;
}
__device__ __noinline__ double f28(const Colour &v29) {
  unsigned short v30 = (unsigned short)((ME * ME) - (unsigned)v29);
  constexpr S31 v31 = {(signed char)((77u + 77u) - 77u)};
  unsigned short v32 = (unsigned short)ME;
  {
    K34 k34 = {ME};
    bool v37 = f37((Colour)(((3499359046u + ME) ^ ME) % 3), S39{(unsigned char)2939862864u}, &constants[((unsigned)globals[(unsigned)globals[(unsigned)k34.v34 % 4] % 4] + (unsigned)constants[(unsigned)globals[ME % 4] % 4]) % 4]);
    unsigned u37 = (unsigned)k34.v34; SEE(" %d %d %d %d %d %d", k34.v34, v30, v32, v31.m0, v29, v37);
    SEE(" %d %d %d %d %d %d", v29, v32, k34.v34, v30, v31.m0, v37);
  }
  unsigned u45 = (unsigned)v30; SEE(" %d %d %d %d", v30, v31.m0, v32, v29);
  return (int)(ME * (unsigned)v30) / 4.;
}
__device__ __noinline__ int f49(unsigned v50, Colour v51) {
  short v53 = (short)20u;
  unsigned u54 = (unsigned)v52; SEE(" %d %d %d %u", v52, v53, v51, v50);
  unsigned u55 = (unsigned)v51; SEE(" %d %d %d %u", v51, v53, v52, v50);
  return (int)(unsigned)v50;
}
namespace n67 { __device__ __noinline__ unsigned f67(const int *v68) {
  const int *v69 = &v68[0];
  SEE(" %d %d %d", v70, v68[0], v69[0]);
  return 2043081611u;
} }
__device__ __noinline__ bool f59(int depth, unsigned v60, float v61, unsigned long long v62, int v63) {
  Colour v64 = (Colour)(((ME - (unsigned)(int)v61) - (unsigned)v63) % 3);
  unsigned u65 = (unsigned)depth; SEE(" %d %d %u %llu %.2f %d", depth, v63, v60, v62, v61, v64);
  unsigned u66 = (unsigned)depth; SEE(" %d %u %d %llu %d %.2f", depth, v60, v63, v62, v64, v61);
  unsigned v67 = n67::f67(&constants[((unsigned)v62 + 410582509u) % 4]);
  unsigned u67 = (unsigned)depth; SEE(" %d %.2f %llu %d %d %u %u", depth, v61, v62, v64, v63, v60, v67);
  unsigned u73 = (unsigned)depth; SEE(" %d %u %d %u %.2f %d %llu", depth, v60, v64, v67, v61, v63, v62);
  if (depth > 0) {
    bool inner = f59(depth - 1, v60, v61, v62, v63);
    unsigned u59 = (unsigned)depth; SEE(" %d %u %.2f %llu %d %d %d", depth, v60, v61, v62, v64, v63, inner);
    return inner;
  }
  return ME % 3 == 0;
}
__global__ void kernel(unsigned v1, Colour v2, unsigned v3, unsigned char v4) {
  bool v5 = ((unsigned)v3 + ME) % 3 == 0;
  bool v6 = (((unsigned)v1 + ME) * (unsigned)v5) % 3 == 0;
  unsigned v7 = ((71u + (unsigned)v3) * (unsigned)v3);
  int v8 = (int)((ME + 1156692153u) + 19u);
  S9 v9 = {(signed char)ME};
  bool v10 = 90u % 3 == 0;
  const int *v11 = &constants[((unsigned)constants[ME % 4] - ME) % 4];
  auto f12 = [=](double v13, unsigned short v14, unsigned v15, unsigned v16) -> unsigned {
    const unsigned &v17 = v16;
    short v18 = (short)(ME + (unsigned)globals[(unsigned)v17 % 4]);
    unsigned v19 = f19((Colour)((ME - (unsigned)v18) % 3), (short)((ME - (unsigned)constants[ME % 4]) + (unsigned)globals[ME % 4]) / 4.f);
    unsigned u19 = (unsigned)v15; SEE(" %u %d %d %u %u", v15, v14, v18, v17, v19);
    unsigned u27 = (unsigned)v15; SEE(" %u %u %u %d %.2f", v15, v19, v16, v14, v13);
    return (unsigned)v1;
  };
  unsigned v12 = f12((int)((ME + 6495u) - 2384645085u) / 4., (unsigned short)(unsigned)v4, ((ME + ME) - (unsigned)v1), (unsigned)v6);
  SEE(" %d %d %d %u %d %d %d %u %u %d %u", v2, v4, v9.m0, v7, v10, v6, v5, v3, v1, v8, v12);
  double v28 = f28(v2);
  SEE(" %d %u %d %d %d %u %u %d %d %.2f", v6, v12, v11[0], v10, v2, v7, v3, v5, v9.m0, v28);
  {
    unsigned v47 = (ME - ME);
    v3 = ((ME + (unsigned)globals[ME % 4]) ^ (unsigned)v12);
    int v49 = f49(((33573u ^ ME) ^ (unsigned)v7), (Colour)((((unsigned)v12 + ME) * ME) % 3));
    unsigned u49 = (unsigned)v12; SEE(" %u %d %d %d %d %u %u %d %u %d", v12, v11[0], v6, v10, v4, v47, v3, v9.m0, v1, v49);
    SEE(" %.2f %u %d %d %d %d %u %d %u %d %d %u", v28, v3, v4, v9.m0, v5, v10, v47, v2, v12, v11[0], v8, v1);
    unsigned u57 = (unsigned)v6; SEE(" %d %u %u %.2f %d %d %u %d %d %d", v6, v7, v1, v28, v11[0], v49, v47, v4, v9.m0, v10);
  }
  v8 = (int)(unsigned)v1;
  bool v59 = f59(2, (ME + 38531u), (short)((ME + 2567u) + (unsigned)v3) / 4.f, (unsigned long long)((unsigned)v2 * 0x9e3779b97f4a7c15ull), (int)(ME ^ (unsigned)v1));
  unsigned u59 = (unsigned)v8; SEE(" %d %d %d %u %u %d %u %u %d %d %d %d", v8, v9.m0, v10, v3, v7, v5, v1, v12, v11[0], v6, v4, v59);
  v5 = ((unsigned)v1 + (unsigned)v3) % 3 == 0;
  unsigned u75 = (unsigned)v8; SEE(" %d %d %d %d %d %u %d %d %u %d %u", v8, v5, v6, v10, v9.m0, v7, v4, v2, v1, v59, v12);
  v59 = (295u + ME) % 3 == 0;
  unsigned u77 = (unsigned)v2; SEE(" %d %u %d %d %d %u %u %d %d %u", v2, v1, v10, v5, v8, v3, v7, v59, v6, v12);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  kernel<<<1, 32>>>(((77u + 77u) + 77u), (Colour)(((77u * 77u) * 77u) % 3), ((77u - 77u) - 77u), (unsigned char)77u);
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
