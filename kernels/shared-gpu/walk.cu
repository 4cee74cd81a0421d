// One warp that goes round a loop for longer than any debugger steps.
#include "common.h"

__device__ __noinline__ int mix(int sum, int round) {
  int tripled = 3 * sum;
  return (tripled + round) % 1000;
}

__global__ void walk(int *data) {
  int lane = threadIdx.x;
  int sum = lane;  // @walk
  for (int round = 0; round < 100000; ++round) {
    sum = mix(sum, round);
  }
  data[lane] = sum;
}

int main() {
  int *data = counting(32);
  walk<<<1, 32>>>(data);
  show("data", data, 5);
}
