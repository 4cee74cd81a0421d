#include <cstdio>

// One warp, so that every thread is at the same line when the debugger stops it.
__global__ void squares(int *out) {
  int lane = threadIdx.x;
  int square = lane * lane;
  out[lane] = square + lane;  // @store
}

int main() {
  int *out, host[32];
  cudaError_t status = cudaMalloc(&out, sizeof host);
  if (status == cudaSuccess) {
    squares<<<1, 32>>>(out);
    status = cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  }
  if (status != cudaSuccess) {
    // warpcheck reads this line when it looks for the cause of a failure.
    printf("CUDA error %d, %s\n", status, cudaGetErrorName(status));
    return 2;
  }
  printf("out[7]=%d\n", host[7]);
}
