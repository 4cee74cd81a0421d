// One warp whose values are spread over the frames of its call stack.
#include "common.h"
#include "mode.h"

__device__ __noinline__ int twice(int value) {
  return 2 * value;  // @twice
}

// Its values outlive a call, so it takes over the registers in which its caller keeps its own.
__device__ __noinline__ int churn(int seed) {
  long long a = seed * 0x101010101LL, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5;
  long long g = a + 6, h = a + 7;
  int doubled = twice(seed);  // @churn
  return doubled + (int)(b - a + d - c + f - e + h - g);
}

struct Span {
  short from;
  long long to;
};

__global__ void hold(int *data, long long base) {
  int lane = threadIdx.x;
  unsigned char byte = 60 + lane;
  short small = -300 - lane;
  long long wide = base + lane;
  double real = lane + 0.25;
  float single = lane + 0.5f;
  Span span = {(short)lane, base - lane};
  int *slot = data + lane;
  int churned = churn(lane + 1);  // @hold
  *slot = churned + byte + small + (wide - span.to) + real * 4 + single * 2 + span.from + lane;
}

__device__ __noinline__ int factorial(int n) {
  if (n <= 1)
    return 1;                    // @bottom
  int below = factorial(n - 1);  // @descend
  return n * below;              // @multiply
}

__global__ void recurse(int *data, int n) {
  data[threadIdx.x] = factorial(n);  // @recurse
}

__device__ __forceinline__ int square(int side) {
  int area = side * side;  // @square
  return area + side;
}

__device__ __forceinline__ int border(int inner) {
  int outer = square(inner + 2);  // @border
  return outer - inner;
}

__global__ void flatten(int *data) {
  int lane = threadIdx.x;
  int framed = border(lane);   // @flatten
  data[lane] = framed + lane;  // @flattened
}

struct Small {
  int count;
  float weight;
};

// Too large for the registers in which a function returns its result.
struct Large {
  long long words[8];
};

__device__ __noinline__ double make_double(int seed) {
  return seed + 0.125;
}

__device__ __noinline__ long long make_wide(int seed) {
  return -(1LL << 40) - seed;
}

__device__ __noinline__ Small make_small(int seed) {
  return {seed, 1.5f};
}

__device__ __noinline__ Large make_large(int seed) {
  return {{seed, 1, 2, 3, 4, 5, 6, 7}};
}

__global__ void collect(int *data) {
  int seed = threadIdx.x + 5;
  double real = make_double(seed);
  long long wide = make_wide(seed);
  Small small = make_small(seed);
  Large large = make_large(seed);
  int doubled = twice(seed);
  data[seed - 5] = real * 8 + (wide >> 40) + small.count + large.words[7] + doubled;
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("hold")) hold<<<1, 32>>>(data, 1LL << 40);
  if (mode.is("recurse")) recurse<<<1, 32>>>(data, 4);
  if (mode.is("flatten")) flatten<<<1, 32>>>(data);
  if (mode.is("collect")) collect<<<1, 32>>>(data);
  show("data", data, 5);
  show("data", data, 6);
}
