// A training loop that writes each checkpoint from a child process.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

__global__ void descend(float *weights, int epoch) {
  float rate = 1.f / epoch;
  weights[threadIdx.x] -= rate;  // @descend
}

static void save_checkpoint(int epoch) {
  if (fork() == 0) {
    dprintf(STDOUT_FILENO, "saved epoch %d\n", epoch);
    _exit(0);
  }
  wait(nullptr);
}

int main() {
  float *weights;
  cudaMalloc(&weights, 32 * sizeof(float));
  for (int epoch = 1; epoch <= 2; ++epoch) {
    descend<<<1, 32>>>(weights, epoch);
    cudaDeviceSynchronize();
    save_checkpoint(epoch);
  }
  puts("trained");
}
