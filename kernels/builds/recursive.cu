// Calls that optimisation keeps, with a recursive function between the kernel and the innermost.
// The fault depends on how registers are allocated, so small changes to the device code hide it.
#include "common.h"

#define ME (blockIdx.x * blockDim.x + threadIdx.x)
#define LOG(format, ...) \
  (printf("%u %d %d" format "\n", ME, logged[ME], __LINE__, ##__VA_ARGS__), logged[ME]++)

enum Colour { red, green, blue };
__device__ int logged[64];
__device__ int table[4] = {-7, 1000003, 41, -90001};

__device__ __noinline__ unsigned innermost() {
  LOG(" %d", table[ME % 4]);
  LOG("");  // @innermost
  return 5700u + ME;
}

__device__ __noinline__ Colour repeat(int depth) {
  LOG(" %d", depth);
  unsigned found = innermost();  // @call-innermost
  LOG(" %d", depth);
  LOG(" %d %u", depth, found);
  if (depth > 0) {
    Colour inner = repeat(depth - 1);
    LOG(" %d", depth);
    return inner;
  }
  return (Colour)((86431u ^ ME) % 3);
}

__global__ void enter() {
  repeat(1 + ME % 2);  // @call-repeat
  LOG("");
}

int main() {
  check(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
  enter<<<1, 1>>>();
  check(cudaDeviceSynchronize());
}
