// Reduced from seed 38 of warpcheck's generator, version 3.
#include <cstdio>
#include <cuda_fp16.h>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[96];
enum Colour { red, green, blue };
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__shared__ int tile[32];
__device__ __noinline__ __half f20() {
  return __ushort_as_half(((ME ^ ME) & 0xbfff) | 0x2000);
}
__device__ __noinline__ short f63() {
  return (short)ME;
}
__global__ void kernel(uint3 v2, signed char v3, short v4) {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  constexpr bool v5 = 77u % 3 == 0;
  Colour v6 = (Colour)((((unsigned)v5 - ME) * ME) % 3);
  unsigned short v7 = (unsigned short)((unsigned)v4 - (unsigned)v5);
  unsigned short v8 = (unsigned short)((ME ^ 3233624057u) + (unsigned)tile[(unsigned)v2.y % 32]);
  constexpr float2 v9 = {(short)((22788u * 77u) + 77u) / 4.f, (short)((77u ^ 77u) - 77u) / 4.f};
  for (int i11 = 0; i11 <= (int)(((unsigned)v6 + (unsigned)v6) % 2); ++i11) {
    SEE(" %d", v7);
  }
  bool v17 = (((unsigned)v6 + 13316u) * ME) % 3 == 0;
  for (int i18 = 0; i18 <= (int)((ME * (unsigned)v7) % 2); ++i18) {
    __half v20 = f20();
    SEE(" %d", v7);
    unsigned u53 = (unsigned)v7; SEE(" %d", v7);
  }
  {
    bool v55 = (((unsigned)globals[(unsigned)v7 % 4] + ME) ^ ME) % 3 == 0;
    constexpr unsigned v56 = ((77u + 77u) + 77u);
    unsigned u59 = (unsigned)v5; SEE(" %d %u %d %d %d %.2f %u %d %d %d %d %u", v5, v56, v4, v6, v55, v9.x, v2.y, v7, v8, v17, v3, v2.x);
  }
  for (int i60 = 0; i60 <= (int)(((unsigned)v8 + ME) % 2); ++i60) {
    static Colour v61 = (Colour)(77u % 3);
    short v63 = f63();
    unsigned u63 = (unsigned)v7; SEE(" %d", v7);
  }
  unsigned u74 = (unsigned)v7; SEE(" %d", v7);
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<3, 32>>>(uint3{77u, ((52547u + 77u) - 77u), 77u}, (signed char)35u, (short)((77u + 77u) ^ 2627091688u));
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
