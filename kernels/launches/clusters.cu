// Four blocks in two clusters. Each block reads the shared memory of the other in its cluster.
#include "common.h"

__device__ volatile bool mapped[4];

__global__ void exchange(int *data) {
#if __CUDA_ARCH__ >= 900
  __shared__ int own;
  int block = blockIdx.x;
  own = 100 + block;
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  int *partner = (int *)__cluster_map_shared_rank(&own, 1 - block % 2);
  // Nobody goes on until all have a partner, so a stop below can read that of any block.
  mapped[block] = true;
  for (int other = 0; other < 4; ++other) while (!mapped[other]) {}
  data[block] = *partner;  // @exchange
  // A block's shared memory ends with it, so it waits until its partner has read.
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
#endif
}

int main() {
  int *data = counting(4);
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {dim3(4), dim3(1), 0, nullptr, &cluster, 1};
  check(cudaLaunchKernelEx(&config, exchange, data));
  show("data", data, 3);
}
