// A variable that is live across an inlined call.
// The fault depends on how registers are allocated, so small changes to the device code hide it.
#include "common.h"

#define ME (blockIdx.x * blockDim.x + threadIdx.x)
#define LOG(format, ...) \
  (printf("%u %d %d" format "\n", ME, logged[ME], __LINE__, ##__VA_ARGS__), logged[ME]++)

enum Colour { red, green, blue };
__device__ int logged[32];

__device__ __forceinline__ float weigh(bool is_third) {
  is_third = ME % 3 == 0;
  LOG("");  // @weighing
  return (short)((unsigned)is_third + (unsigned)is_third) / 4.f;
}

__device__ __noinline__ Colour enclose() {
  int kept = (int)((47u + ME) ^ ME);
  float weight = weigh(ME % 3 == 0);  // @enclosing
  LOG(" %d", kept);
  return (Colour)(ME % 3);
}

__global__ void paint() {
  Colour colour = enclose();
  LOG("");
}

int main() {
  paint<<<1, 32>>>();
  check(cudaDeviceSynchronize());
}
