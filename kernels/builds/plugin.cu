// The library that loader.cu opens.
#include "common.h"

__global__ void shift(int *data, int by) {
  int lane = threadIdx.x;
  int shifted = data[lane] << by;
  data[lane] = shifted + lane;  // @store
}

extern "C" void work() {
  int *data = counting(32);
  shift<<<1, 32>>>(data, 4);
  show("data", data, 3);
}
