// One warp that holds a value of each kind, in each kind of memory.
#include "common.h"

struct Point {
  int x, y;
};

struct Particle {
  Point at;
  float mass;
  short tags[3];
};

__constant__ int weights[4] = {2, 3, 5, 7};
__device__ int bias = 1000;

__global__ void weigh(int *data, Point origin, unsigned seed, double ratio) {
  __shared__ int tile[32];
  int lane = threadIdx.x;
  long long wide = (1LL << 40) + lane;
  float half = lane * 0.5f;
  bool odd = lane % 2;
  unsigned mark = seed + lane;
  int steps[4] = {lane, lane + 1, lane + 2, lane + 3};
  Particle particle = {{origin.x + lane, origin.y - lane}, half, {1, 2, 3}};
  tile[lane] = data[lane] * weights[lane % 4];
  __syncthreads();
  int sum = tile[31 - lane] + bias + steps[lane % 4] + particle.at.x + origin.y;  // @ready
  data[lane] = sum + (wide >> 40) + (int)(half * ratio) + odd + (mark - seed);
}

int main() {
  int *data = counting(32);
  weigh<<<1, 32>>>(data, {100, 200}, 0x5ca1ab00, 0.25);
  show("data", data, 5);
}
