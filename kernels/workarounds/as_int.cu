// The cases of locations.cu, with an `int` in place of each `bool` and each narrow type.
#include "common.h"

__device__ __noinline__ int twice(int value) {
  return 2 * value;
}

__global__ void as_int(int *data, int is_set, unsigned char given) {
  int wider = given;
  data[threadIdx.x] = twice(is_set);
  is_set = threadIdx.x % 3 == 0;
  data[threadIdx.x] += twice(is_set) + twice(wider);  // @int-flipped
  data[threadIdx.x] += 10 * is_set + wider;

  int mark = threadIdx.x + 40;
  {
    int mark = threadIdx.x % 2 == 1;
    data[threadIdx.x] += twice(mark);  // @int-hidden
    data[threadIdx.x] += mark;
  }

  if (threadIdx.x < 20) {
    int byte = threadIdx.x + 60;
    data[threadIdx.x] += byte;
    if (threadIdx.x % 2 == 1) {
      data[threadIdx.x] += twice(threadIdx.x);
      data[threadIdx.x] += byte;  // @int-narrowed
    }
  }

  int level = threadIdx.x + 60;
  if (threadIdx.x % 2 == 1) {
    data[threadIdx.x] += twice(threadIdx.x + 1000);
  } else {
    level = threadIdx.x;
    data[threadIdx.x] += twice(level);
  }
  data[threadIdx.x] += level + mark;  // @int-merged
}

int main() {
  int *data = counting(32);
  as_int<<<1, 32>>>(data, 1, 77);
  show("data", data, 5);
}
