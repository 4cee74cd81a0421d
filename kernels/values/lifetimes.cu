// One warp with more variables that are live where a compiler may fail to say where they are.
#include "common.h"
#include "mode.h"

__device__ __noinline__ int twice(int value) {
  return 2 * value;
}

// The copy is read only after its source has got another value.
__device__ int copy_short(short source) {
  short copy = (short)(unsigned)source;
  int sum = 0;
  if ((unsigned)copy % 3 != 0) {
    if (threadIdx.x % 2 == 1) {
      source = (short)(69u + threadIdx.x);
      sum = twice(copy);  // @copied
    }
  }
  return sum + source;
}

__global__ void copy(int *data) {
  data[threadIdx.x] = copy_short((short)(2 * threadIdx.x));
}

__global__ void hide_referenced(int *data) {
  int count = threadIdx.x + 40;
  {
    int count = threadIdx.x + 10;
    const int *pointer = &count;
    data[threadIdx.x] = twice(*pointer);  // @hidden-count
    data[threadIdx.x] += count;
  }
  data[threadIdx.x] += count;
}

int main(int count, char **arguments) {
  Mode mode(count, arguments);
  int *data = counting(32);
  if (mode.is("copy")) copy<<<1, 32>>>(data);
  if (mode.is("hide-referenced")) hide_referenced<<<1, 32>>>(data);
  show("data", data, 5);
}
