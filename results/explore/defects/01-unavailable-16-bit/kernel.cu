// Reduced from seed 191 of warpcheck's generator, version 2.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[64];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__constant__ int constants[4] = {13, -200003, 77, 65537};
__shared__ int tile[64];
__device__ __forceinline__ unsigned char f37(float v38, short v39) {
  unsigned short v40 = (unsigned short)((unsigned)(int)v38 ^ ME);
  v39 = (short)(unsigned)(int)v38;
  v39 = (short)((unsigned)v40 ^ (unsigned)v39);
  float v43 = (short)((ME + (unsigned)v40) + ME) / 4.f;
  SEE(" %d %.2f %.2f %d", v39, v38, v43, v40);
  return (unsigned char)((unsigned)v40 - ME);
}
template <typename T> __device__ double f27(T v28, bool v29, bool v30) {
  short4 v31 = {(short)(unsigned)v29, (short)(unsigned)v29, (short)(ME ^ ME), (short)(((unsigned)constants[(unsigned)constants[(unsigned)v30 % 4] % 4] + (unsigned)v29) - 133166486u)};
  float v32 = (short)((ME + 55u) - (unsigned)v31.y) / 4.f;
  short v33 = (short)(unsigned)v28;
  if ((unsigned)v33 % 3 != 0) {
    short v29 = (short)(((unsigned)(int)v32 + ME) - (unsigned)tile[ME % 64]);
    unsigned char v36 = (unsigned char)((ME + ME) + 59183u);
    unsigned char v37 = f37((short)ME / 4.f, (short)11u);
    unsigned u37 = (unsigned)v29; SEE(" %d %d %d %d %d %d %d %d", v29, v36, v31.y, v30, v31.z, v33, v28, v31.w);
    if (((unsigned)(int)v32 * 2866587079u) % 3 != 0) {
      double v46 = (int)((ME ^ 2364798586u) + (unsigned)v30) / 4.;
      unsigned short v47 = (unsigned short)ME;
      v28 = (short)(69u + (unsigned)(int)v32);
      unsigned u49 = (unsigned)v31.z; SEE(" %d %.2f %d %d %.2f %d %d %d %d %d %d", v31.z, v32, v33, v28, v46, v30, v37, v31.x, v36, v47, v29);
      unsigned u50 = (unsigned)(int)v32; SEE(" %.2f %d %.2f %d %d %d %d %d %d", v32, v30, v46, v29, v31.z, v33, v37, v36, v47);
      unsigned u51 = (unsigned)v29; SEE(" %d %d %.2f %d %.2f %d %d %d", v29, v31.y, v32, v30, v46, v36, v33, v47);
    } else {
      bool v33 = (((unsigned)tile[ME % 64] + (unsigned)v31.x) + (unsigned)v31.z) % 3 == 0;
      v28 = (short)((ME + 1020869491u) - 59694u);
    }
  }
  SEE(" %d %d %d %d %d %d %d %.2f", v33, v28, v31.z, v29, v30, v31.y, v31.x, v32);
  return (int)((unsigned)v28 * ME) / 4.;
}
__global__ void kernel(short v1, long long v2, long long v3, unsigned short v4) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  float v5 = (short)((ME + 2u) + ME) / 4.f;
  unsigned char v6 = (unsigned char)(unsigned)(int)v5;
  float v7 = (short)((unsigned)globals[83u % 4] - (unsigned)v1) / 4.f;
  bool v8 = (unsigned)globals[ME % 4] % 3 == 0;
  unsigned char v9 = (unsigned char)((3841977909u * (unsigned)v1) + (unsigned)v6);
  for (int i10 = 0; i10 <= (int)(ME % 2); ++i10) {
    bool v11 = (((unsigned)v1 + (unsigned)v9) * (unsigned)globals[(unsigned)globals[ME % 4] % 4]) % 3 == 0;
    unsigned short v12 = (unsigned short)(((unsigned)globals[(unsigned)v4 % 4] * ME) - 3226043153u);
    double v13 = (int)(66u + (unsigned)(int)v7) / 4.;
    v13 = (int)((53u - (unsigned)(int)v5) + 2810479872u) / 4.;
    unsigned u15 = (unsigned)v9; SEE(" %d %d %d %lld %.2f %d %d %d %d %lld %.2f", v9, v8, v6, v2, v5, v4, v12, v1, v11, v3, v13);
  }
  if (ME % 3 != 0) {
    long long v17 = (long long)(((8586u + ME) * (unsigned)v3) * 0x9e3779b97f4a7c15ull);
    unsigned u18 = (unsigned)v6; SEE(" %d %d %lld %d %.2f %.2f %lld %lld %d %d", v6, v9, v2, v1, v5, v7, v17, v3, v8, v4);
    for (int i19 = 0; i19 <= (int)((2439u + (unsigned)(int)v7) % 2); ++i19) {
      uchar4 v20 = {(unsigned char)51u, (unsigned char)(ME * ME), (unsigned char)((unsigned)v17 - ME), (unsigned char)(((unsigned)globals[(unsigned)(int)v7 % 4] + (unsigned)globals[(unsigned)v4 % 4]) - (unsigned)v4)};
      short v21 = (short)ME;
      unsigned u22 = (unsigned)v2; SEE(" %lld %d %d %lld %d %.2f %lld %d %d %d %.2f", v2, i19, v9, v17, v1, v7, v3, v4, v6, v20.z, v5);
    }
    unsigned u23 = (unsigned)(int)v5; SEE(" %.2f %lld %d %lld %d %d %lld %d %d %.2f", v5, v2, v9, v17, v8, v1, v3, v4, v6, v7);
  }
  v2 = (long long)((unsigned)v2 * 0x9e3779b97f4a7c15ull);
  unsigned char v25 = (unsigned char)((79873u + 68147u) * ME);
  v2 = (long long)(((3680648123u + 2651089216u) - (unsigned)v2) * 0x9e3779b97f4a7c15ull);
  double v27 = f27((short)((unsigned)v2 + ME), ((unsigned)v25 ^ ME) % 3 == 0, (((unsigned)v8 + (unsigned)constants[2107593966u % 4]) - (unsigned)constants[(unsigned)globals[ME % 4] % 4]) % 3 == 0);
  unsigned u27 = (unsigned)v1; SEE(" %d %.2f %lld %.2f %lld %d %d %d %d", v1, v5, v3, v7, v2, v9, v6, v25, v4);
  Colour v81 = (Colour)((((unsigned)v2 * ME) + ME) % 3);
  double v82 = (int)((3911378281u ^ ME) - (unsigned)(int)v5) / 4.;
  unsigned u83 = (unsigned)v6; SEE(" %d %.2f %d %d %.2f %d %lld %.2f %d %d %.2f", v6, v5, v8, v1, v82, v9, v3, v27, v4, v81, v7);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<1, 64>>>((short)((10u + 77u) + 77u), (long long)(((13959u + 77u) + 77u) * 0x9e3779b97f4a7c15ull), (long long)(((77u - 77u) - 77u) * 0x9e3779b97f4a7c15ull), (unsigned short)(77u - 2222115048u));
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
