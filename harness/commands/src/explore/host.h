// Stands in for CUDA, so that a kernel's logic can be built for the host. Each thread of a block is
// a coroutine, which gives way to the next at a barrier.
#include <ucontext.h>

#define __global__
#define __device__
#define __constant__
#define __shared__
#define __noinline__ __attribute__((noinline))
#define __forceinline__ inline __attribute__((always_inline))
#define VECTORS(stem, T) \
  struct stem##2 { T x, y; }; struct stem##3 { T x, y, z; }; struct stem##4 { T x, y, z, w; };
VECTORS(uchar, unsigned char) VECTORS(short, short) VECTORS(int, int)
VECTORS(uint, unsigned) VECTORS(float, float) VECTORS(double, double)

struct __half { unsigned short __x; };
struct __nv_bfloat16 { unsigned short __x; };
inline __half __ushort_as_half(unsigned short bits) { return {bits}; }
inline __nv_bfloat16 __ushort_as_bfloat16(unsigned short bits) { return {bits}; }
inline unsigned short __half_as_ushort(__half value) { return value.__x; }
inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 value) { return value.__x; }

uint3 blockIdx, blockDim, threadIdx;
static ucontext_t scheduler, coroutines[64];
static char stacks[64][1 << 17];
static bool is_at_barrier;

inline void __syncthreads() {
  is_at_barrier = true;
  swapcontext(&coroutines[threadIdx.x], &scheduler);
}

inline void launch(unsigned blocks, unsigned threads, void (*start)()) {
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (unsigned thread = 0; thread < threads; ++thread) {
      getcontext(&coroutines[thread]);
      coroutines[thread].uc_stack = {stacks[thread], 0, sizeof stacks[thread]};
      coroutines[thread].uc_link = &scheduler;
      makecontext(&coroutines[thread], start, 0);
    }
    do {
      is_at_barrier = false;
      for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x)
        swapcontext(&scheduler, &coroutines[threadIdx.x]);
    } while (is_at_barrier);
  }
}
