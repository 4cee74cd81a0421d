// Variables for which the compiler keeps no register of their own.
#include "common.h"
#include "mode.h"

__device__ __noinline__ int digits(int tens, int ones) {
  return 10 * tens + ones;
}

__global__ void flag(int *data) {
  int lane = threadIdx.x;
  bool odd = lane % 2 == 1;
  int odd_as_int = lane % 2 == 1;
  data[lane] = digits(odd, odd_as_int);
  data[lane] = 100 + digits(odd, odd_as_int);  // @flagged
  data[32 + lane] = digits(odd, odd_as_int);
}

__global__ void shift(int *data) {
  constexpr int bias = 0;
  int lane = threadIdx.x;
  int level = data[lane];
  int biased = level + bias;
  volatile int kept = level + bias;
  data[lane] = 0;
  data[lane] = digits(digits(level, biased), kept);  // @biased
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(64);
  if (mode.is("flag")) flag<<<1, 32>>>(data);
  if (mode.is("shift")) shift<<<1, 32>>>(data);
  show("data", data, 5);
}
