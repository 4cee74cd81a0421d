// A kernel that calls device code from another file.
#include "common.h"

__device__ int cube(int value);

__global__ void cubes(int *data) {
  int lane = threadIdx.x;
  data[lane] = cube(data[lane]) + lane;  // @call
}

int main() {
  int *data = counting(32);
  cubes<<<1, 32>>>(data);
  show("data", data, 4);
}
