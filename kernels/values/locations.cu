// One warp whose variables are live where a compiler may fail to say where they are.
#include "common.h"
#include "mode.h"

__device__ __noinline__ int twice(int value) {
  return 2 * value;
}

// Odd lanes keep the first value, and even lanes take the second.
__global__ void merge(int *data) {
  unsigned char level = threadIdx.x + 60;
  if (threadIdx.x % 2 == 1) {
    data[threadIdx.x] = twice(threadIdx.x + 1000);
  } else {
    level = threadIdx.x;
    data[threadIdx.x] = twice(level);
  }
  data[threadIdx.x] += level;  // @merged
}

__global__ void flip(int *data, bool is_set) {
  data[threadIdx.x] = twice(is_set);
  is_set = threadIdx.x % 3 == 0;
  data[threadIdx.x] += twice(is_set);  // @flipped
  data[threadIdx.x] += 10 * is_set;
}

__global__ void hide(int *data) {
  int mark = threadIdx.x + 40;
  {
    bool mark = threadIdx.x % 2 == 1;
    data[threadIdx.x] = twice(mark);  // @hidden
    data[threadIdx.x] += mark;
  }
  data[threadIdx.x] += mark;
}

__global__ void narrow(int *data, int limit) {
  if (threadIdx.x < limit) {
    signed char byte = threadIdx.x + 60;
    data[threadIdx.x] = byte;
    if (threadIdx.x % 2 == 1) {
      data[threadIdx.x] += twice(threadIdx.x);
      data[threadIdx.x] += byte;  // @narrowed
    }
  }
}

__global__ void widen(int *data, unsigned char byte) {
  short wider = byte;
  data[threadIdx.x] = twice(wider);  // @widened
  data[threadIdx.x] += wider;
}

struct Pair {
  int count;
  int weight;
};

__global__ void capture(int *data) {
  Pair pair = {(int)threadIdx.x, 20};
  auto total = [=]() { return pair.count + pair.weight; };
  data[threadIdx.x] = total();
  data[threadIdx.x] += pair.count;  // @captured
}

__global__ void refer(int *data) {
  int count = threadIdx.x + 10, weight = threadIdx.x + 20;
  const int *pointer = &count;
  const int &reference = weight;
  data[threadIdx.x] = *pointer + reference;  // @referred
  data[threadIdx.x] += count + weight;
}

int main(int count, char **arguments) {
  Mode mode(count, arguments);
  int *data = counting(32);
  if (mode.is("merge")) merge<<<1, 32>>>(data);
  if (mode.is("flip")) flip<<<1, 32>>>(data, true);
  if (mode.is("hide")) hide<<<1, 32>>>(data);
  if (mode.is("narrow")) narrow<<<1, 32>>>(data, 20);
  if (mode.is("widen")) widen<<<1, 32>>>(data, 77);
  if (mode.is("capture")) capture<<<1, 32>>>(data);
  if (mode.is("refer")) refer<<<1, 32>>>(data);
  show("data", data, 5);
}
