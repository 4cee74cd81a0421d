// Four blocks that meet at a barrier of the whole grid.
#include <cooperative_groups.h>

#include "common.h"

__global__ void rotate(int *data) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  int block = blockIdx.x;
  data[block + 4] = 100 + block;
  grid.sync();                              // @sync
  data[block] = data[(block + 1) % 4 + 4];  // @synced
}

int main() {
  int *data = counting(8);
  void *arguments[] = {&data};
  check(cudaLaunchCooperativeKernel((void *)rotate, 4, 1, arguments));
  show("data", data, 2);
}
