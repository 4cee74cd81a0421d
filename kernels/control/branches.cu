// Warps whose lanes part ways.
#include "common.h"
#include "mode.h"

__global__ void four_ways(int *data) {
  int lane = threadIdx.x;
  int value = data[lane] + 100;
  switch (lane % 4) {  // @switch
    case 0:
      value += 1;  // @arm-0
      break;
    case 1:
      value *= 2;  // @arm-1
      break;
    case 2:
      value -= 3;  // @arm-2
      break;
    default:
      value ^= 4;  // @arm-3
  }
  __syncwarp();
  data[lane] = value;  // @joined
}

__device__ __noinline__ int triple(int value) {
  return 3 * value;  // @triple
}

__global__ void two_ways(int *data) {
  int lane = threadIdx.x;
  int value = data[lane] + 100;
  if (lane % 2) {
    value = triple(value);  // @odd
    value += 1;             // @odd-end
  } else {
    value += 200;           // @even
    value *= 2;             // @even-end
  }
  __syncwarp();
  data[lane] = value;  // @met
}

// Lane N goes round N times.
__global__ void peel(int *data) {
  int lane = threadIdx.x;
  int sum = 0;
  for (int round = 0; round < lane; ++round) {
    sum += round + lane;  // @round
  }
  data[lane] = sum;
}

// Only lanes 2 and 20 stay to the end.
__global__ void thin_out(int *data) {
  int lane = threadIdx.x;
  int value = data[lane] + 100;  // @all
  if (lane != 2 && lane != 20)
    return;                      // @leave
  __syncwarp(1 << 2 | 1 << 20);
  data[5] = value > 0;           // @stay
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("four-ways")) four_ways<<<1, 32>>>(data);
  if (mode.is("two-ways")) two_ways<<<1, 32>>>(data);
  if (mode.is("peel")) peel<<<1, 32>>>(data);
  if (mode.is("thin-out")) thin_out<<<1, 32>>>(data);
  show("data", data, 5);
}
