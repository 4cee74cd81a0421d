// Kernels whose state lies in the hardware: addresses, parameters, special registers and a bulk copy.
#include "common.h"
#include "mode.h"

__device__ __noinline__ int twice(int value, const int *optional) {
  return optional ? *optional : value * 2;  // @twice
}

__global__ void scale(int *data, int factor) {
  int lane = threadIdx.x, copy = factor;
  int doubled = twice(lane, nullptr);
  data[lane] = factor * 1000 + copy * 100 + doubled;  // @scaled
}

__global__ void point(int *data) {
  __shared__ int tile[32];
  __shared__ char text[4];
  int lane = threadIdx.x;
  int own[2] = {lane, 21};
  tile[lane] = 100 + lane;
  if (lane < 4) text[lane] = lane < 3 ? 'a' + lane : 0;
  __syncwarp();
  int *first = tile, *slot = &tile[lane], *other = &tile[31 - lane], *second = &own[1];
  data[lane] = *first + *slot + *other + *second + own[0] + text[lane % 4];  // @pointed
}

#define READ_SPECIAL(name) \
  unsigned name;           \
  asm volatile("mov.u32 %0, %%" #name ";" : "=r"(name))

__global__ void special(int *data) {
  __shared__ int tile[32];
  extern __shared__ int more[];
  int lane = threadIdx.x;
  READ_SPECIAL(laneid);
  READ_SPECIAL(lanemask_lt);
  READ_SPECIAL(lanemask_ge);
  READ_SPECIAL(smid);
  READ_SPECIAL(nsmid);
  unsigned aggr_smem_size = 0;
#if __CUDA_ARCH__ >= 900
  asm volatile("mov.u32 %0, %%aggr_smem_size;" : "=r"(aggr_smem_size));
#endif
  tile[lane] = more[lane] = lane;  // @special
  data[32 + lane] = laneid + lanemask_lt + lanemask_ge + smid + nsmid + aggr_smem_size;
  data[lane] = tile[lane] + more[lane];
}

__global__ void bulk(int *data) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(16) int tile[32];
  __shared__ alignas(8) unsigned long long barrier;
  int lane = threadIdx.x, landed = 0;
  unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier);
  size_t from = __cvta_generic_to_global(data + 32);
  if (lane == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at) : "memory");
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncwarp();
  if (lane == 0) {
    // Each instruction has one line, so that one `next` passes it.
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(at) : "memory");  // @arrive
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];" ::"r"(to), "l"(from), "r"(at) : "memory");  // @copy
    data[0] = 1;  // @issued
  }
  for (int tries = 0; tries < 1000000 && !landed; tries++)
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.s32 %0, 1, 0, p; }"
                 : "=r"(landed) : "r"(at) : "memory");
  __syncwarp();
  data[lane] = landed ? tile[lane] : -1;  // @landed
#endif
}

__global__ void tick(int *data, int amount) {
  int lane = threadIdx.x;  // @tick-entry
  data[lane] += amount;    // @tick
}

void tick_often(int *data) {
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  for (int round = 0; round < 20; round++) tick<<<1, 32, 0, stream>>>(data, 1);
  check(cudaStreamSynchronize(stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));  // @capture
  tick<<<1, 32, 0, stream>>>(data, 100);
  tick<<<1, 32, 0, stream>>>(data, 200);
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  check(cudaGraphLaunch(ready, stream));
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(64);
  if (mode.is("scale")) scale<<<1, 32>>>(data, 1);
  if (mode.is("point")) point<<<1, 32>>>(data);
  if (mode.is("special")) special<<<1, 32, 1024>>>(data);
  if (mode.is("bulk")) bulk<<<1, 32>>>(data);
  if (mode.is("tick")) tick_often(data);
  show("data", data, 5);
}
