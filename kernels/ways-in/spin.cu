// A kernel that runs until a debugger releases it, or for ten seconds.
#include <sys/prctl.h>

#include "common.h"

__device__ volatile int released;

#define READ_CLOCK(into) asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(into))

__global__ void spin(volatile int *data, int tag) {
  int mine = tag + threadIdx.x;
  unsigned long long now, start;
  READ_CLOCK(start);
  // All on one line, so that a stop at any time after the signal to the host is on this line.
  do { data[0] = 1; READ_CLOCK(now); } while (!released && now - start < 10000000000);  // @spin
  data[1] = mine + released;
}

int main() {
  // Yama would let only an ancestor attach.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  int *data = counting(2), started = 0;
  cudaStream_t beside;
  check(cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking));
  spin<<<1, 1>>>(data, 40);
  check(cudaGetLastError());
  while (!started) {
    check(cudaMemcpyAsync(&started, data, sizeof started, cudaMemcpyDeviceToHost, beside));
    check(cudaStreamSynchronize(beside));
  }
  puts("spinning");
  fflush(stdout);
  show("data", data, 1);
}
