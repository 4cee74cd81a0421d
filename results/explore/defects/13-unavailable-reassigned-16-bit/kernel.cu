// Seed 38 of warpcheck's generator, version 3.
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
struct S12 { __half m0; __half m1; };
struct S25 { __half m0; bool m1; short m2; short m3; };
struct S30 { unsigned char m0; int m1; };
__device__ __forceinline__ signed char f26(__half v27, unsigned short v28, bool v29, S30 v30) {
  constexpr bool v31 = 3869435725u % 3 == 0;
  __half v32 = __ushort_as_half(((ME - ME) & 0xbfff) | 0x2000);
  const bool *v33 = &v29;
  short v34 = (short)(ME + (unsigned)globals[(unsigned)__half_as_ushort(v32) % 4]);
  unsigned u35 = (unsigned)v28; SEE(" %d %d %d %d %d %d %d %d %d", v28, v34, v31, __half_as_ushort(v27), v30.m1, v29, v30.m0, v33[0], __half_as_ushort(v32));
  return (signed char)(ME + ME);
}
__device__ __noinline__ bool f36(__half v37, uchar3 v38, const int *v39, unsigned short v40) {
  bool v41 = (540134722u * (unsigned)v39[0]) % 3 == 0;
  Colour v42 = (Colour)(524166630u % 3);
  v40 = (unsigned short)((16311u + (unsigned)__half_as_ushort(v37)) ^ ME);
  v40 = (unsigned short)((ME + ME) - ME);
  v38.z = (unsigned char)((49290u + 21u) - ME);
  unsigned u46 = (unsigned)v42; SEE(" %d %d %d %d %d %d %d", v42, __half_as_ushort(v37), v39[0], v41, v38.y, v40, v38.x);
  return ME % 3 == 0;
}
__device__ __noinline__ __half f20(__half v21, unsigned short v22) {
  constexpr double2 v23 = {(int)((77u - 87u) - 77u) / 4., (int)((77u + 33477u) ^ 3u) / 4.};
  const int *v24 = &globals[(ME - ME) % 4];
  S25 v25 = {__ushort_as_half(((ME ^ (unsigned)v22) & 0xbfff) | 0x2000), (((unsigned)(int)v23.x + ME) + (unsigned)__half_as_ushort(v21)) % 3 == 0, (short)(((unsigned)(int)v23.x + 10832u) + (unsigned)v22), (short)(((unsigned)globals[(unsigned)tile[ME % 32] % 4] + (unsigned)__half_as_ushort(v21)) ^ (unsigned)(int)v23.x)};
  signed char v26 = f26(__ushort_as_half(((((unsigned)tile[ME % 32] * ME) ^ ME) & 0xbfff) | 0x2000), (unsigned short)((unsigned)(int)v23.x - 645493765u), (((unsigned)constants[(unsigned)constants[(unsigned)v24[0] % 4] % 4] + (unsigned)constants[(unsigned)v22 % 4]) + (unsigned)constants[(unsigned)globals[ME % 4] % 4]) % 3 == 0, S30{(unsigned char)(unsigned)v25.m2, (int)((26u * 663539448u) + (unsigned)__half_as_ushort(v21))});
  unsigned u26 = (unsigned)(int)v23.y; SEE(" %d %.2f %d %d %d %.2f", __half_as_ushort(v21), v23.y, v22, v24[0], v25.m3, v23.x);
  bool v36 = f36(__ushort_as_half((((ME + (unsigned)v26) + 2016412015u) & 0xbfff) | 0x2000), uchar3{(unsigned char)(unsigned)v24[0], (unsigned char)((ME - ME) + (unsigned)v24[0]), (unsigned char)((ME * (unsigned)tile[(unsigned)(int)v23.x % 32]) - (unsigned)(int)v23.x)}, &v24[0], (unsigned short)(((unsigned)v26 + (unsigned)v22) + (unsigned)v25.m1));
  SEE(" %d %d %d %d %d %d %.2f %d", v26, __half_as_ushort(v21), v25.m2, __half_as_ushort(v25.m0), v24[0], v22, v23.y, v25.m3);
  for (int i47 = 0; i47 <= (int)(((unsigned)__half_as_ushort(v21) - ME) % 2); ++i47) {
    signed char v48 = (signed char)((ME + ME) + (unsigned)v22);
    unsigned u49 = (unsigned)v26; SEE(" %d %d %d %d %d %.2f %d %d", v26, v25.m3, v22, v48, __half_as_ushort(v21), v23.y, v36, v25.m2);
    unsigned u50 = (unsigned)v24[0]; SEE(" %d %d %d %d %d %.2f %d %d %d %d", v24[0], v36, v48, __half_as_ushort(v21), v22, v23.x, i47, v25.m1, __half_as_ushort(v25.m0), v26);
  }
  unsigned u51 = (unsigned)(int)v23.x; SEE(" %.2f %d %d %d %d %.2f %d %d", v23.x, __half_as_ushort(v21), v22, v25.m1, v26, v23.y, v36, v24[0]);
  return __ushort_as_half(((ME ^ (unsigned)__half_as_ushort(v21)) & 0xbfff) | 0x2000);
}
template <typename T> __device__ short f63(T v64, short v65) {
  short v66 = (short)((1233335728u * (unsigned)v64) * ME);
  const int *v67 = &constants[ME % 4];
  SEE(" %d %d %d %d", v64, v67[0], v66, v65);
  unsigned u69 = (unsigned)v67[0]; SEE(" %d %d %d %d", v67[0], v65, v64, v66);
  return (short)ME;
}
__global__ void kernel(unsigned short v1, uint3 v2, signed char v3, short v4) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  constexpr bool v5 = 77u % 3 == 0;
  Colour v6 = (Colour)((((unsigned)v5 - ME) * (unsigned)v1) % 3);
  unsigned short v7 = (unsigned short)((unsigned)v4 - (unsigned)v5);
  unsigned short v8 = (unsigned short)(((unsigned)v1 ^ 3233624057u) + (unsigned)tile[(unsigned)v2.y % 32]);
  constexpr float2 v9 = {(short)((22788u * 77u) + 77u) / 4.f, (short)((77u ^ 77u) - 77u) / 4.f};
  v1 = (unsigned short)((ME + (unsigned)v7) - ME);
  for (int i11 = 0; i11 <= (int)(((unsigned)v6 + (unsigned)v6) % 2); ++i11) {
    S12 v4 = {__ushort_as_half(((((unsigned)v2.x ^ ME) - (unsigned)v5) & 0xbfff) | 0x2000), __ushort_as_half(((((unsigned)v2.z ^ (unsigned)v2.z) ^ ME) & 0xbfff) | 0x2000)};
    constexpr float3 v13 = {(short)((47u + 77u) * 77u) / 4.f, (short)(780986845u - 77u) / 4.f, (short)(77u ^ 77u) / 4.f};
    short v14 = (short)((ME + ME) + 10u);
    v4.m0 = __ushort_as_half((((16u * ME) - ME) & 0xbfff) | 0x2000);
    SEE(" %d %d %d %d %d %d %.2f %d %.2f %.2f %d", v14, v5, v7, v3, v8, v6, v13.z, __half_as_ushort(v4.m1), v9.x, v13.x, i11);
  }
  bool v17 = (((unsigned)v6 + 13316u) * ME) % 3 == 0;
  for (int i18 = 0; i18 <= (int)((ME * (unsigned)v7) % 2); ++i18) {
    bool v19 = (((unsigned)v3 + 12178u) - ME) % 3 == 0;
    __half v20 = f20(__ushort_as_half(((((unsigned)v4 - (unsigned)v8) * (unsigned)v1) & 0xbfff) | 0x2000), (unsigned short)ME);
    SEE(" %d %d %d %u %d %d %d %d %d %d %d", v3, v4, v1, v2.y, v17, v5, v7, v6, v8, i18, v19);
    v19 = (unsigned)globals[ME % 4] % 3 == 0;
    unsigned u53 = (unsigned)i18; SEE(" %d %u %d %d %d %d %d %.2f %d %d %d %d", i18, v2.x, v3, v4, __half_as_ushort(v20), v17, v5, v9.y, v6, v8, v7, v19);
  }
  {
    bool v55 = (((unsigned)globals[(unsigned)v7 % 4] + (unsigned)v1) ^ ME) % 3 == 0;
    constexpr unsigned v56 = ((77u + 77u) + 77u);
    v6 = (Colour)(((25u ^ (unsigned)v17) * (unsigned)tile[3047269667u % 32]) % 3);
    unsigned u58 = (unsigned)v1; SEE(" %d %u %d %d %d %d %.2f %u %d %.2f %d", v1, v56, v55, v3, v8, v6, v9.x, v2.x, v4, v9.y, v17);
    unsigned u59 = (unsigned)v5; SEE(" %d %u %d %d %d %.2f %u %d %d %d %d %u", v5, v56, v4, v6, v55, v9.x, v2.y, v7, v8, v17, v3, v2.x);
  }
  for (int i60 = 0; i60 <= (int)(((unsigned)v8 + ME) % 2); ++i60) {
    static Colour v61 = (Colour)(77u % 3);
    __half v62 = __ushort_as_half(((ME * (unsigned)v1) & 0xbfff) | 0x2000);
    short v63 = f63((int)((unsigned)v5 + ME), (short)((ME - 9539u) * (unsigned)globals[(unsigned)tile[ME % 32] % 4]));
    unsigned u63 = (unsigned)v3; SEE(" %d %d %.2f %d %d %d %d %u %d %d %d %d", v3, v4, v9.x, v7, i60, v1, v6, v2.x, v5, v17, v61, v8);
    unsigned u70 = (unsigned)v1; SEE(" %d %d %d %d %d %d %d %d %.2f %d %.2f %d", v1, v17, i60, v63, v6, v5, v8, v3, v9.y, __half_as_ushort(v62), v9.x, v61);
  }
  unsigned v71 = 16932u;
  v3 = (signed char)((ME + (unsigned)v5) + (unsigned)constants[38u % 4]);
  unsigned u74 = (unsigned)v3; SEE(" %d %d %d %d %.2f %d %u %d %d %u %d", v3, v1, v4, v6, v9.y, v5, v2.y, v7, v8, v2.z, v17);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<3, 32>>>((unsigned short)(77u + 77u), uint3{77u, ((52547u + 77u) - 77u), 77u}, (signed char)35u, (short)((77u + 77u) ^ 2627091688u));
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
