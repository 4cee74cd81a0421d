// One warp whose callers are hard to unwind to.
#include "common.h"
#include "mode.h"

__device__ __noinline__ int twice(int value) {
  return 2 * value;  // @twice
}

__device__ __forceinline__ int square(int side) {
  int area = side * side;  // @square
  return area + side;
}

// Its values outlive a call, so it takes over the registers in which its caller keeps its own.
__device__ __noinline__ int spread(int seed) {
  int a = seed * 0x10101 + 0x7070707, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5;
  int doubled = twice(seed);   // @doubled
  int squared = square(seed);  // @squared
  return doubled + squared + (b - a) + (d - c) + (f - e);
}

__global__ void keep_words(int *data) {
  int lane = threadIdx.x, first = lane + 100, second = lane + 200;
  int result = spread(lane + 1);  // @keep-words
  data[lane] = result + first + second;
}

// A 16-bit value that a loop has changed is kept in one half of a register.
__global__ void keep_halves(int *data, int turns) {
  short low = threadIdx.x, high = threadIdx.x + 100;
  for (int turn = 0; turn < turns; ++turn) {
    low += 10;
    high += 20;
  }
  int result = spread(threadIdx.x + 1);  // @keep-halves
  data[threadIdx.x] = result + low + high;
}

// A float4 needs more alignment than the stack has on entry, so this function aligns the stack.
__device__ __noinline__ int measure(int side) {
  float4 box = {1.f * side, 2.f, 3.f, 4.f};
  return box.x * box.y + box.z + box.w;  // @measure
}

// Its frame is an odd multiple of eight bytes, so one of any two levels leaves the stack unaligned.
__device__ __noinline__ int descend(int depth) {
  int marks[4] = {depth + 30, depth + 40, depth + 50, depth + 60};
  int sum = measure(depth);                  // @call-measure
  if (depth > 0) sum += descend(depth - 1);  // @descend
  return sum + marks[depth % 2];
}

__global__ void align(int *data) {
  data[threadIdx.x] = descend(1);  // @align
}

int main(int count, char **arguments) {
  Mode mode(count, arguments);
  int *data = counting(32);
  check(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  if (mode.is("keep-words")) keep_words<<<1, 32>>>(data);
  if (mode.is("keep-halves")) keep_halves<<<1, 32>>>(data, 2);
  if (mode.is("align")) align<<<1, 32>>>(data);
  show("data", data, 5);
}
