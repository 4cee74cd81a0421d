// A line of device code that has host code after it, and that the host reaches first.
#include "common.h"

template <typename Number>
__device__ Number doubled(Number value) {
  return 2 * value;  // @doubled
}

int *prepare() {
  return counting(32);
}

__global__ void apply(int *data) {
  data[threadIdx.x] = doubled(data[threadIdx.x]);
}

int main() {
  int *data = prepare();
  apply<<<1, 32>>>(data);  // @apply
  show("data", data, 5);
}
