// Reduced from seed 108 of warpcheck's generator, version 3.
#include <cstdio>
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)
__device__ int seen[64];
__device__ int globals[4] = {-7, 1000003, 41, -90001};
__shared__ int tile[32];
__device__ __noinline__ double f28() {
  int v32 = (int)ME;
  unsigned u33 = (unsigned)v32; SEE(" %d", v32);
  return (int)((unsigned)v32 + ME) / 4.;
}
template <typename T> __device__ double f14(T v15) {
  unsigned long long v19 = (unsigned long long)((unsigned)v15 * 0x9e3779b97f4a7c15ull);
  if (((unsigned)v19 + (unsigned)globals[ME % 4]) % 3 != 0) {
  } else {
    bool v27 = ME % 3 == 0;
    double v28 = f28();
    SEE(" %d %d %llu", v15, v27, v19);
    v15 = (signed char)2392220705u;
    unsigned u38 = (unsigned)v15; SEE(" %d", v15);
  }
  SEE(" %d", v15);
  return (int)(unsigned)tile[ME % 32] / 4.;
}
__global__ void kernel() {
  tile[threadIdx.x] = ME * 3; __syncthreads();
  double v14 = f14((signed char)((ME - ME) * ME));
  SEE("");
}
int main() {
  cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20);
  kernel<<<2, 32>>>();
  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;
  puts("end");
}
