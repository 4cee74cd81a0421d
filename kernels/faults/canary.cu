// A function that writes past its array, for a build with nvcc's stack protector.
#include "common.h"

__device__ __noinline__ int fill(int count) {
  volatile int room[4];
  for (int i = 0; i < count; ++i) room[i] = 7;
  return room[0];
}

__global__ void smash(int *data, int count) {
  volatile int spare[16] = {};
  data[0] = fill(count) + spare[0];  // @fill
}

int main() {
  int *data = counting(1);
  smash<<<1, 1>>>(data, 8);
  show("data", data, 0);
}
