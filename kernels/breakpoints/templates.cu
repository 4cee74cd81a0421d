// One kernel template, launched for two types.
#include "common.h"

template <typename Number, int Times>
__global__ void repeat(int *data, Number step) {
  int lane = threadIdx.x;
  Number total = step * Times + lane;
  data[lane] += (int)total;  // @store
}

int main() {
  int *data = counting(32);
  repeat<int, 3><<<1, 32>>>(data, 7);
  repeat<float, 5><<<1, 32>>>(data, 0.5f);
  show("data", data, 4);
}
