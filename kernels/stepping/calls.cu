// One warp that calls two functions deep, launched twice.
#include "common.h"

__device__ __noinline__ int scale(int value, int factor) {
  int scaled = value * factor;  // @multiply
  return scaled;                // @return
}

__device__ __noinline__ int affine(int value, int factor) {
  int scaled = scale(value, factor);  // @inner
  return scaled + factor;
}

__global__ void transform(int *data, int factor) {
  int lane = threadIdx.x;             // @entry
  int before = data[lane];            // @load
  int after = affine(before, factor); // @call
  data[lane] = after + before;        // @store
}

int main() {
  int *data = counting(32);
  transform<<<1, 32>>>(data, 3);  // @first
  show("data", data, 6);          // @launched
  transform<<<1, 32>>>(data, 5);
  show("data", data, 6);
}
