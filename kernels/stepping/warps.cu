// Two warps that meet at a barrier, and whose lanes then part ways.
#include "common.h"

__global__ void mirror(int *data) {
  __shared__ int tile[64];
  int t = threadIdx.x;
  tile[t] = data[t] * 10;    // @fill
  __syncthreads();           // @barrier
  int other = tile[63 - t];  // @read
  int result = 0;            // @got
  if (t % 2 == 1) {
    result = other + 1;      // @odd
    result *= 2;             // @double
  } else {
    result = other - 1;
  }
  data[t] = result + other;
}

int main() {
  int *data = counting(64);
  mirror<<<1, 64>>>(data);
  show("data", data, 5);
}
