// Seed 37 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[32];
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__constant__ int constants[4] = {13, -200003, 77, 65537};
__shared__ int tile[32];
struct S4 { int m0 : 5; unsigned m1 : 5; };
struct S18 { unsigned char m0; unsigned char m1; };
struct S29 { unsigned m0 : 3; unsigned m1 : 10; };
struct S34 { int m0 : 7; int m1 : 11; int m2 : 14; };
template <typename T> __device__ double f16(T v17, S18 v18, unsigned long long v19, float3 v20) {
  int v21 = (int)((ME * ME) + ME);
  int v22 = (int)(((unsigned)constants[ME % 4] - (unsigned)v21) * (unsigned)v21);
  int v23 = (int)2546565380u;
  double v24[3] = {(int)(ME * (unsigned)v23) / 4., (int)((ME + (unsigned)v17) - (unsigned)v22) / 4., (int)((unsigned)v22 * (unsigned)v23) / 4.};
  unsigned u25 = (unsigned)v22; SEE(" %d %.2f %d %d %d %llu %.2f %.2f %d %.2f", v22, v20.z, v18.m1, v17, v21, v19, v24[2], v20.x, v23, v24[1]);
  return (int)(ME - (unsigned)(int)v20.x) / 4.;
}
namespace n9 { __device__ __noinline__ int f9(int v10, int v11, float2 v12) {
  int v13 = (int)(((unsigned)globals[(unsigned)v11 % 4] * ME) ^ 3330204230u);
  int v14 = (int)(((unsigned)v13 ^ ME) ^ (unsigned)v11);
  v14 = (int)(((unsigned)v13 * ME) - (unsigned)v14);
  double v16 = f16((int)(3937211437u + (unsigned)constants[(unsigned)v13 % 4]), S18{(unsigned char)ME, (unsigned char)((unsigned)v13 ^ (unsigned)v14)}, (unsigned long long)((unsigned)constants[(unsigned)v11 % 4] * 0x9e3779b97f4a7c15ull), float3{(short)((unsigned)v14 - 43741u) / 4.f, (short)(((unsigned)tile[ME % 32] ^ (unsigned)v10) ^ (unsigned)v14) / 4.f, (short)ME / 4.f});
  SEE(" %d %d %d %.2f %d", v14, v10, v13, v12.x, v11);
  unsigned u26 = (unsigned)v13; SEE(" %d %.2f %d %d %d %.2f %.2f", v13, v12.y, v14, v11, v10, v12.x, v16);
  return (int)(ME + 94478u);
} }
__device__ __noinline__ int f48(int v49) {
  int v50 = (int)77u;
  unsigned u51 = (unsigned)v50; SEE(" %d %d", v50, v49);
  SEE(" %d %d", v50, v49);
  unsigned u53 = (unsigned)v49; SEE(" %d %d", v49, v50);
  return (int)(unsigned)v49;
}
template <typename T> __device__ double f28(T v29, uchar3 v30, int v31, int v32) {
  constexpr unsigned long long v33 = (unsigned long long)(((77u ^ 77u) + 77u) * 0x9e3779b97f4a7c15ull);
  S34 v34 = {(int)(unsigned)constants[311337847u % 4], (int)(((unsigned)v29.m0 + 1933431684u) - 33791u), (int)(ME - (unsigned)v30.x)};
  if ((((unsigned)v33 * ME) + (unsigned)globals[ME % 4]) % 3 != 0) {
    double v36 = (int)(ME + 97884u) / 4.;
    uchar3 v37 = {(unsigned char)(((unsigned)v30.y * ME) + ME), (unsigned char)((ME - 58389u) + ME), (unsigned char)((1863017349u + 21u) + (unsigned)v29.m1)};
    for (int i38 = 0; i38 <= (int)((2369892474u * 511u) % 2); ++i38) {
      const int *v36 = &globals[((unsigned)tile[(unsigned)v33 % 32] * 44u) % 4];
      double v40 = (int)627149623u / 4.;
      int v41 = (int)((3345242109u - 2518554007u) * 81689u);
      unsigned u42 = (unsigned)v37.y; SEE(" %d %llu %.2f %d %d %u %d %d %d %d %d", v37.y, v33, v40, v31, v32, v29.m1, v30.y, v34.m2, v37.z, v41, v36[0]);
      unsigned u43 = (unsigned)v29.m1; SEE(" %u %d %d %d %.2f %llu %u %d %d %d %d %d", v29.m1, v34.m1, v37.z, v37.x, v40, v33, v29.m0, v32, v31, v36[0], i38, v34.m0);
    }
    SEE(" %d %d %u %d %u %d %llu %d %d %d %.2f %d", v32, v34.m2, v29.m1, v37.y, v29.m0, v37.x, v33, v37.z, v34.m1, v34.m0, v36, v31);
    unsigned u45 = (unsigned)v34.m1; SEE(" %d %llu %d %u %u %d %d %.2f %d %d %d %d", v34.m1, v33, v31, v29.m0, v29.m1, v37.z, v32, v36, v37.y, v37.x, v34.m2, v34.m0);
  } else {
    short4 v46 = {(short)((35936u * ME) - 60u), (short)(((unsigned)v32 + ME) + ME), (short)(unsigned)v29.m1, (short)(unsigned)v30.x};
    double v47 = (int)((unsigned)v29.m0 - (unsigned)v46.y) / 4.;
    int v48 = f48((int)(ME + (unsigned)v30.x));
    SEE(" %d %d %d %d %u %d %d %d %d %u", v30.x, v31, v34.m2, v46.x, v29.m0, v34.m1, v30.y, v30.z, v46.z, v29.m1);
    unsigned u54 = (unsigned)v29.m0; SEE(" %u %.2f %llu %d %d %d %d %d %d %u", v29.m0, v47, v33, v34.m1, v48, v32, v31, v46.x, v30.z, v29.m1);
  }
  unsigned u55 = (unsigned)v29.m0; SEE(" %u %u %d %llu %d %d %d %d", v29.m0, v29.m1, v32, v33, v30.y, v30.x, v31, v34.m1);
  return (int)(unsigned)v30.z / 4.;
}
__global__ void kernel(int v1, unsigned long long v2) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  unsigned long long v3 = (unsigned long long)(((unsigned)v2 ^ (unsigned)v1) * 0x9e3779b97f4a7c15ull);
  S4 v4 = {(int)(((unsigned)constants[39674u % 4] ^ (unsigned)v2) + ME), ((ME ^ (unsigned)v3) * (unsigned)v1)};
  int v5 = (int)((ME + ME) - (unsigned)v3);
  int v6 = (int)80u;
  v2 = (unsigned long long)((unsigned)globals[(unsigned)v1 % 4] * 0x9e3779b97f4a7c15ull);
  int v8 = (int)(((unsigned)v1 * 20702u) * (unsigned)v3);
  int v9 = n9::f9((int)(unsigned)v4.m1, (int)((25981u * ME) + (unsigned)globals[(unsigned)v4.m0 % 4]), float2{(short)(unsigned)constants[ME % 4] / 4.f, (short)(ME + (unsigned)constants[(unsigned)constants[ME % 4] % 4]) / 4.f});
  unsigned u9 = (unsigned)v5; SEE(" %d %d %d %d %d %u", v5, v8, v1, v6, v4.m0, v4.m1);
  unsigned u27 = (unsigned)v9; SEE(" %d %d %llu %d %llu %d %u %d", v9, v1, v2, v6, v3, v8, v4.m1, v5);
  double v28 = f28(S29{73u, (ME * ME)}, uchar3{(unsigned char)((ME - (unsigned)v1) + (unsigned)v4.m0), (unsigned char)(((unsigned)v9 + (unsigned)v5) * (unsigned)v1), (unsigned char)(((unsigned)v8 ^ 39u) * 61u)}, (int)(((unsigned)v8 ^ (unsigned)v3) ^ 44592u), (int)(unsigned)globals[ME % 4]);
  SEE(" %d %d %u %d %d %d %d", v4.m0, v8, v4.m1, v9, v6, v5, v1);
  int next56 = (int)((unsigned)v6 - 73u);
  __syncthreads(); tile[threadIdx.x] = next56; __syncthreads();
  v28 = (int)(((unsigned)v5 + ME) ^ 77u) / 4.;
  v6 = (int)((99u + (unsigned)v6) * 12u);
  unsigned u59 = (unsigned)v1; SEE(" %d %d %llu %llu %d %d %.2f %d", v1, v8, v3, v2, v6, v4.m0, v28, v9);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 32>>>((int)45u, (unsigned long long)(90468u * 0x9e3779b97f4a7c15ull));
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
