// One warp that uses packs, bindings, lambdas and classes, which nvcc rewrites before it compiles them.
#include "common.h"
#include "mode.h"

template <class... Parts>
__device__ __noinline__ int add(int lane, Parts... parts) {
  int copies[] = {parts...};
  return (parts + ...) + copies[lane % 3];  // @add
}

// Its copy constructor makes the compiler pass and return it by address.
struct Span {
  int first, last;
  __device__ Span(int first, int last) : first(first), last(last) {}
  __device__ Span(const Span &other) : first(other.first), last(other.last) {}
};

__device__ __noinline__ Span around(int lane) {
  Span made(lane + 20, lane + 30);
  made.last += made.first;  // @made
  return made;
}

__device__ __noinline__ int length(Span span, int lane) {
  return span.last - span.first + lane;  // @length
}

__global__ void pass(int *data) {
  int lane = threadIdx.x;
  Span kept = around(lane);
  int sum = length(kept, lane);  // @kept
  data[lane] = sum + add(lane, lane + 1, 10, 20);
}

struct Pair {
  int first, second;
};

__global__ void unpack(int *data) {
  int lane = threadIdx.x, low = 1000 + lane;
  {
    auto [low, high] = Pair{lane + 1, lane + 2};
    data[lane] = low * high;  // @bound
  }
  data[lane] += low;
}

struct Counted {
  int count;
};

struct Labelled : virtual Counted {
  int label;
};

__global__ void inherit(int *data) {
  int lane = threadIdx.x;
  Labelled item;
  item.count = lane + 1;
  item.label = lane + 2;
  data[lane] = item.count * item.label;  // @inherited
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define GRID_CONSTANT
#else
#define GRID_CONSTANT __grid_constant__
#endif

// Kokkos and RAJA launch a lambda of the host's in this way.
template <class Body>
__global__ void for_each(const GRID_CONSTANT Body body) {
  body(threadIdx.x);  // @each
}

struct Solver {
  int gain;

  void apply(int *data) {
    double shift = 2.5;
    int2 pair = {3, 4};
    for_each<<<1, 32>>>([=, *this] __host__ __device__(int lane) {
      int scaled = lane * gain;
      data[lane] = scaled + int(shift * 2) + pair.y;  // @applied
    });
  }
};

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("pass")) pass<<<1, 32>>>(data);
  if (mode.is("unpack")) unpack<<<1, 32>>>(data);
  if (mode.is("inherit")) inherit<<<1, 32>>>(data);
  if (mode.is("apply")) Solver{7}.apply(data);
  show("data", data, 5);
}
