// Programs to take core dumps of. With no argument, one thread of two blocks faults in a callee.
#include <sys/resource.h>
#include <unistd.h>

#include "common.h"
#include "mode.h"

__constant__ int primes[4] = {2, 3, 5, 7};
__device__ int bias = 1000;
__device__ volatile bool arrived[128], never;

#define READ_CLOCK(into) asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(into))

__device__ __noinline__ int peek(const char *source, int offset) {
  int doubled = 2 * offset;
  return *(const int *)(source + offset) + doubled;  // @peek
}

__global__ void crash(int *data, int victim) {
  __shared__ int tile[64];
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned mark = 0x5ca1ab00 + id;
  int own[3] = {id, id + 1, id + 2};
  tile[threadIdx.x] = data[id] * primes[id % 4] + bias;
  __syncthreads();
  arrived[id] = true;
  if (id == victim) {
    for (int other = 0; other < 128; ++other) while (!arrived[other]) {}
    own[0] = peek((const char *)data, 5);  // @victim
  }
  // The others stay in the kernel until long after the fault.
  for (int turn = 0; turn < 200000 && !never; ++turn) {}
  data[id] = mark + own[id % 3] + tile[0];  // @leave
}

// Looks like a hung kernel for five seconds.
__global__ void stuck(volatile int *data, int tag) {
  int mine = tag + 2;
  unsigned long long now, start;
  READ_CLOCK(start);
  do { data[0] = 1; READ_CLOCK(now); } while (now - start < 5000000000);  // @stuck
  data[1] = mine;
}

void announce(const char *text) {
  puts(text);
  fflush(stdout);
}

void launch_stuck(int *data) {
  cudaStream_t beside;
  check(cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking));
  stuck<<<1, 1>>>(data, 40);
  check(cudaGetLastError());
  for (int started = 0; !started; check(cudaStreamSynchronize(beside)))
    check(cudaMemcpyAsync(&started, data, sizeof started, cudaMemcpyDeviceToHost, beside));
  announce("spinning");
}

int main(int count, char **arguments) {
  // The driver aborts the program after a dump, which must not leave a core of the host too.
  rlimit none = {0, 0};
  setrlimit(RLIMIT_CORE, &none);
  Mode mode(count, arguments);
  int *data = counting(128);  // @start
  if (mode.is("idle")) {
    announce("idle");
    return sleep(5);
  }
  if (mode.is("stuck")) launch_stuck(data);
  else crash<<<2, 64>>>(data, 101);
  show("data", data, 1);
}
