// Counts the points of a lattice that fall in a quarter circle.
#include <cstdio>

__global__ void throw_darts(unsigned *hits, int radius) {
  const int x = threadIdx.x, y = blockIdx.x;
  const bool inside = x * x + y * y <= radius * radius;
  const bool on_axis = x == 0 || y == 0;
  unsigned weight = 4;  // @weigh
  if (on_axis) weight = 2;
  if (inside) atomicAdd(hits, weight);
}

int main() {
  unsigned *hits, count;
  cudaMalloc(&hits, sizeof count);
  cudaMemset(hits, 0, sizeof count);
  throw_darts<<<4, 32>>>(hits, 10);
  cudaMemcpy(&count, hits, sizeof count, cudaMemcpyDeviceToHost);
  printf("%u hits\n", count);
}
