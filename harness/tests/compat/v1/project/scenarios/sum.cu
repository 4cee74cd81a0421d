#include <cstdio>

__global__ void add(int *total, int amount) {
  int doubled = 2 * amount;
  *total += doubled;  // @add
}

static int sum(int count) {
  int total = 0;
  for (int i = 1; i <= count; i++) total += i;
  return total;  // @return
}

int main(int argc, char **) {
  int total = sum(4);  // @call
  printf("total=%d\n", total);
  if (argc > 1) {
    int *on_device;
    cudaMalloc(&on_device, sizeof(int));
    add<<<1, 1>>>(on_device, total);
    return cudaDeviceSynchronize();
  }
  return 0;
}
