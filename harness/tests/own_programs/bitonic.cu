// One pass of a bitonic sort.
#include <cstdio>

static __device__ __noinline__ void order(int *keys, unsigned low, unsigned high, bool ascending) {
  if ((keys[low] > keys[high]) == ascending) {
    int kept = keys[low];
    keys[low] = keys[high];
    keys[high] = kept;
  }
}

__device__ __noinline__ int sign_of(int flag) { return 2 * flag - 1; }

__global__ void pass(int *keys, int *signs, unsigned run, bool rising) {
  unsigned low = 2 * threadIdx.x;
  signs[low] = sign_of(rising);
  rising = (low & run) == 0;
  signs[low + 1] = sign_of(rising);  // @sign
  order(keys, low, low + 1, rising);
}

int main() {
  int *keys;
  cudaMalloc(&keys, 128 * sizeof(int));
  cudaMemset(keys, 0, 128 * sizeof(int));
  pass<<<1, 32>>>(keys, keys + 64, 2, false);
  printf("pass: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
