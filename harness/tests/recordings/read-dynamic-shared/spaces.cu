// Memory of which each thread, each block or the whole grid has one copy.
#include "common.h"
#include "mode.h"

__device__ volatile bool filled[64];

// Two blocks, whose shared memory gets its size at the launch.
__global__ void stage(int *data) {
  extern __shared__ int staged[];
  int i = blockIdx.x * 32 + threadIdx.x;
  staged[threadIdx.x] = data[i] * 10;
  staged[threadIdx.x + 10000] = -data[i];
  // Nobody goes on until all have written, so a stop below can read the memory of either block.
  filled[i] = true;
  for (int other = 0; other < 64; ++other) while (!filled[other]) {}
  data[i] = staged[31 - threadIdx.x] + staged[threadIdx.x + 10000];  // @staged
}

__device__ int bonus = 1;

__global__ void gather(int *data) {
  __shared__ int tile[32];
  int lane = threadIdx.x;
  int own[2] = {lane, lane};
  tile[lane] = lane;
  __syncthreads();
  data[lane] += own[lane % 2] + tile[lane] + bonus;  // @gather
}

// Nearly all of the 4 KB that a kernel's parameters may have on every GPU.
struct Table {
  int cells[1000];
  double scale;
};

__global__ void look_up(int *data, Table table, short last) {
  int lane = threadIdx.x;
  data[lane] = table.cells[last - lane] * table.scale;  // @look-up
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(64);
  if (mode.is("stage")) stage<<<2, 32, 10032 * sizeof(int)>>>(data);
  if (mode.is("gather")) gather<<<1, 32>>>(data);
  if (mode.is("look-up")) {
    Table table = {{}, 0.5};
    for (int i = 0; i < 1000; ++i) table.cells[i] = 2 * i;
    look_up<<<1, 32>>>(data, table, 999);
  }
  show("data", data, 5);
  show("data", data, 6);  // @shown
}
