// One warp whose values are narrower than a register, or have outlived theirs.
#include "common.h"
#include "mode.h"

__device__ __noinline__ int weigh_flags(bool first, bool second, bool third) {
  return first + 2 * second + 4 * third;  // @weigh
}

__global__ void decide(int *data, bool wanted) {
  int lane = threadIdx.x;
  bool odd = data[lane] % 2;
  bool large = data[lane] > 20;
  bool either = large;
  if (lane > 2) either = odd || large;
  data[lane] = weigh_flags(odd, large, either) + 8 * wanted;  // @decided
}

__device__ __noinline__ int sum_narrow(signed char a, unsigned char b, short c, unsigned short d) {
  return a + b + c + d;
}

__global__ void truncate_all(int *data) {
  int lane = threadIdx.x;
  signed char tiny = -data[lane];
  unsigned char byte = data[lane] + 456;
  short small = data[lane] - 30000;
  unsigned short word = data[lane] - 10;
  data[lane] = sum_narrow(tiny, byte, small, word);  // @truncated
}

// Each value dies on the line after its own, and its register is then free for another.
__global__ void outlive(int *data) {
  int lane = threadIdx.x;
  int first = data[lane] + 100;
  long long second = first * 0x100000001LL;
  short third = second >> 32;
  bool fourth = third > 0;
  double fifth = fourth ? 2.5 : 0.5;  // @dying
  int last = fifth * 2 + lane;
  data[lane] = last;                  // @dead
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("decide")) decide<<<1, 32>>>(data, true);
  if (mode.is("truncate")) truncate_all<<<1, 32>>>(data);
  if (mode.is("outlive")) outlive<<<1, 32>>>(data);
  show("data", data, 5);
}
