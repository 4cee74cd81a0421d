// Grids and blocks of awkward shapes and sizes.
#include "common.h"
#include "mode.h"

__device__ volatile bool arrived[512];

// Numbers its threads, in a grid of any shape that has at most 512.
__global__ void number(int *data) {
  int size = blockDim.x * blockDim.y * blockDim.z;
  int group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int member = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int all = size * gridDim.x * gridDim.y * gridDim.z;
  // Nobody goes on until all have a number, so a stop below can read that of any thread.
  arrived[group * size + member] = true;
  for (int other = 0; other < all; ++other) while (!arrived[other]) {}
  if (group * size + member == all - 1) data[0] = group * 1000 + member;  // @numbered
}

__device__ int lock, turns;

// Far more blocks than a GPU holds at once. Four of them take a turn, one at a time.
__global__ void take_turns(int *data) {
  if (threadIdx.x != 0 || blockIdx.x % 25000 != 24999) return;
  while (atomicCAS(&lock, 0, 1) != 0) {}
  int turn = atomicAdd(&turns, 1);
  atomicAdd(data, turn + 1);  // @turn
  atomicExch(&lock, 0);
}

// Coordinates that do not fit into 16 bits.
__global__ void far_corner(int *data) {
  int column = blockIdx.x;
  if (column == 69999 && blockIdx.y == 2) {
    data[0] = column;  // @corner
  }
}

__device__ volatile int stage;

// These two run side by side. Each gives up waiting after about two seconds of its own running.
__global__ void waiter(int *data, int ticket) {
  stage = 1;
  for (int spins = 0; stage != 2 && spins < 4000000; ++spins) {}
  data[0] = ticket + stage;
}

__global__ void releaser(int next) {
  for (int spins = 0; stage != 1 && spins < 4000000; ++spins) {}
  stage = next;  // @release
}

void side_by_side(int *data) {
  // Loading a kernel waits for those that run, so both are loaded before either starts.
  cudaFuncAttributes unused;
  check(cudaFuncGetAttributes(&unused, waiter));
  check(cudaFuncGetAttributes(&unused, releaser));
  cudaStream_t streams[2];
  for (cudaStream_t &stream : streams) check(cudaStreamCreate(&stream));
  waiter<<<1, 1, 0, streams[0]>>>(data, 70);
  releaser<<<1, 1, 0, streams[1]>>>(2);
}

__device__ int present;

// Holds every warp that the GPU has room for, until the first thread has gone by. The waits are
// bounded, in case the blocks do not all fit.
__global__ void crowd(int *data) {
  if (threadIdx.x == 0) atomicAdd(&present, 1);
  int rank = blockIdx.x * 512 + threadIdx.x;
  if (rank == 0) {
    for (int spins = 0; *(volatile int *)&present < gridDim.x && spins < 500000; ++spins) {}
    stage = 1;  // @crowded
    data[0] = 512 + rank;
  }
  for (int spins = 0; stage != 1 && spins < 500000; ++spins) {}
}

void crowd_every_sm(int *data) {
  int sms, blocks_each;
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, crowd, 512, 0));
  crowd<<<sms * blocks_each, 512>>>(data);
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(1);
  if (mode.is("2d")) number<<<dim3(3, 2), dim3(5, 8)>>>(data);
  if (mode.is("3d")) number<<<dim3(2, 2, 3), dim3(4, 3, 2)>>>(data);
  if (mode.is("partial")) number<<<1, 37>>>(data);
  if (mode.is("crowd")) crowd_every_sm(data);
  if (mode.is("turns")) take_turns<<<100000, 64>>>(data);
  if (mode.is("corner")) far_corner<<<dim3(70000, 3), 1>>>(data);
  if (mode.is("side-by-side")) side_by_side(data);
  show("data", data, 0);
}
