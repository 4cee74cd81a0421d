// One warp that uses names of C++ which are more than one word, or which occur twice.
#include "common.h"
#include "mode.h"

namespace geo {
struct Point {
  int x, y;
};

template <class T, int N>
struct Row {
  static constexpr int size = N;
  static const int bytes = N * sizeof(T);
  T cells[N];
};
}  // namespace geo

__device__ int Width = 1000;

template <int Step, int Width>
__device__ __noinline__ int stride(int lane) {
  return lane * Step + Width;  // @stride
}

template <int Base>
__device__ __noinline__ int stage(int lane) {
  __shared__ int tile[32];
  static int calls = Base + 1;
  tile[lane] = Base + lane;
  __syncwarp();
  return tile[lane] + atomicAdd(&calls, 0);  // @stage
}

// The mangled name of a function that takes a `Pipeline<100>::Type` has over 1,024 characters.
template <int N>
struct StageOfThePipeline {};
template <class... Stages>
struct Chain {
  int seed;
};
template <int N, class... Stages>
struct Pipeline : Pipeline<N - 1, StageOfThePipeline<N>, Stages...> {};
template <class... Stages>
struct Pipeline<0, Stages...> {
  using Type = Chain<Stages...>;
};

template <class Link>
__device__ __noinline__ int follow(Link chain, int lane) {
  return chain.seed + lane;  // @follow
}

static __device__ __noinline__ int in_file(int lane) {
  return follow(Pipeline<100>::Type{40}, lane) + 1;  // @in-file
}

namespace {
__device__ __noinline__ int in_unnamed(int lane) {
  return in_file(lane) + 1;
}
}  // namespace

__global__ void chain(int *data) {
  data[threadIdx.x] = in_unnamed(threadIdx.x);
}

__global__ void qualify(int *data) {
  int lane = threadIdx.x;
  geo::Row<int, 3> row = {{lane, 20, 30}};
  geo::Point point = {lane, 9};
  int sum = stride<2, 8>(lane);
  data[lane] = sum + row.cells[lane % row.size] + row.bytes + point.y + Width;  // @qualified
}

static __device__ int file_count = 33;

__global__ void repeat(int *data) {
  int lane = threadIdx.x, sum = 0;
  {
    __shared__ int slab[32];
    slab[lane] = 1000 + lane;
    sum += slab[lane];
  }
  {
    __shared__ int slab[32];
    slab[lane] = 2000 + lane;
    sum += slab[lane];  // @second-slab
  }
  sum += stage<100>(lane);
  sum += stage<200>(lane);
  data[lane] = sum + file_count;
}

namespace right {
__device__ int count = 22, extra = 44;
__constant__ int scale = 3;
}  // namespace right

__device__ int *right_extra = &right::extra;

namespace left {
__device__ int count = 11, margin = 7;

__global__ void tally(int *data) {
  int lane = threadIdx.x;
  data[lane] = count + margin + right::count * right::scale + *right_extra;  // @tally
}
}  // namespace left

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("chain")) chain<<<1, 32>>>(data);
  if (mode.is("qualify")) qualify<<<1, 32>>>(data);
  if (mode.is("repeat")) repeat<<<1, 32>>>(data);
  if (mode.is("tally")) left::tally<<<1, 32>>>(data);
  show("data", data, 5);
}
