// Raises the kind of GPU exception that its argument names. A sum waits for each bad load, so the
// warp cannot leave the line before its fault is reported.
#include <sys/prctl.h>
#include <unistd.h>

#include <cassert>
#include "common.h"
#include "mode.h"

__global__ void beyond_shared(int *data, int index) {
  __shared__ int tile[32];
  tile[threadIdx.x] = data[threadIdx.x] + 700;
  int kept = tile[0] + 11;
  data[0] = tile[index] + kept;  // @shared-load
  data[1] = kept + index;
}

__global__ void beyond_local(int *data, int index) {
  int own[4] = {data[1], data[2], data[3], data[4]};
  data[0] = own[index] + own[0];  // @local-load
  data[1] = index;
}

// Gives an address in shared memory to an instruction that can read only global memory.
__global__ void wrong_space(int *data, int by) {
  __shared__ int own;
  own = 5;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(data[0]) : "l"(&own) : "memory");  // @wrong-space
  data[1] = own + by;
}

__device__ __noinline__ int descend(int depth) {
  volatile int room[32];
  room[depth % 32] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + room[depth % 32];
}

__global__ void overflow(int *data, int depth) {
  data[0] = descend(depth);  // @descend
}

__global__ void wild_call(int *data, int (*function)(int), int tag) {
  data[0] = function(tag);  // @wild-call
}

// Each lane that takes part must be in the mask, and lane 0 is not.
__global__ void outside_mask(int *data, unsigned mask) {
  int lane = threadIdx.x;
  __syncwarp(mask);
  data[lane] = lane + mask;
}

__global__ void give_up(int *data, int tag) {
  data[0] = tag;  // @before-trap
  __trap();       // @trap
}

__global__ void last_store(int *target, int tag) {
  *target = tag;  // @last-store
}

__global__ void sound(int *data, int tag) {
  data[0] = tag;  // @sound
}

// Only lane 13 has a bad address, and the whole warp loads at once.
__global__ void one_bad_lane(int *data, int tag) {
  int lane = threadIdx.x;
  const char *source = (const char *)(data + lane) + (lane == 13);  // @address
  int loaded = *(const int *)source + tag;                          // @lanes-load
  data[lane] = loaded + lane;
}

__global__ void asserting(int *data, int limit) {
  assert(threadIdx.x < limit);  // @asserting
  data[threadIdx.x] = limit;
}

// Block 0 reads the shared memory of block 1, which either waits for it or has left by then.
__global__ void across_cluster(int *data, int index, bool waits) {
#if __CUDA_ARCH__ >= 900
  __shared__ int tile[32];
  tile[0] = index;
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
  if (blockIdx.x == 0) {
    for (int turn = 0; turn < 20; ++turn) __nanosleep(1000000);
    data[0] = ((int *)__cluster_map_shared_rank(tile, 1))[index] + index;
    // These faults are reported late, so the thread stays for a while.
    for (int turn = 0; turn < 20; ++turn) __nanosleep(1000000);
  }
  if (waits) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
#endif
}

void launch_cluster(int *data, int index, bool waits) {
#if CUDART_VERSION >= 11080
  cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t launch = {2, 1, 0, nullptr, &size, 1};
  check(cudaLaunchKernelEx(&launch, across_cluster, data, index, waits));
#endif
}

int main(int count, char **arguments) {
  // Yama would let only an ancestor attach.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  Mode mode(count, arguments);
  int *data = counting(32);
  if (mode.is("shared")) beyond_shared<<<1, 1>>>(data, 1 << 20);
  if (mode.is("local")) beyond_local<<<1, 1>>>(data, -(1 << 20));
  if (mode.is("space")) wrong_space<<<1, 1>>>(data, 9);
  if (mode.is("stack")) overflow<<<1, 1>>>(data, 100000);
  if (mode.is("pc")) wild_call<<<1, 1>>>(data, (int (*)(int))4, 21);
  if (mode.is("mask")) outside_mask<<<1, 32>>>(data, 0xfffe);
  if (mode.is("trap")) give_up<<<1, 1>>>(data, 17);
  if (mode.is("store")) last_store<<<1, 1>>>((int *)((char *)data + 2), 19);
  if (mode.is("lane")) one_bad_lane<<<1, 32>>>(data, 23);
  if (mode.is("assert")) asserting<<<1, 32>>>(data, 31);
  if (mode.is("cluster-range")) launch_cluster(data, 1 << 14, true);
  if (mode.is("cluster-left")) launch_cluster(data, 3, false);
  if (mode.is("launch")) {
    sound<<<1, 4096>>>(data, 1);  // @too-large
    cudaGetLastError();
    sound<<<1, 1>>>(data, 29);
  }
  if (mode.is("unwaited")) {
    sound<<<1, 1>>>(data, 29);
    check(cudaDeviceSynchronize());
    last_store<<<1, 1>>>((int *)((char *)data + 2), 19);
    // The host stays, since a kernel need not even start once its program has begun to exit.
    return sleep(5);
  }
  if (mode.is("exit")) {
    sound<<<1, 1>>>(data, 29);
    check(cudaDeviceSynchronize());
    last_store<<<1, 1>>>(data, 19);
    return 0;
  }
  show("data", data, 0);
}
