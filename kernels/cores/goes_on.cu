// The smallest program whose kernel faults, and which then says what error it got.
#include <cstdio>

__global__ void fetch(const int *source, int *data, int tag) {
  data[0] = *source + tag;  // @load
}

int main() {
  int *data;
  cudaMalloc(&data, sizeof *data);
  fetch<<<1, 1>>>(nullptr, data, 7);
  printf("status: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
