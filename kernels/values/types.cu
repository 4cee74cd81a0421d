// One warp that holds the types of C whose layout a debugger must work out.
#include "common.h"
#include "mode.h"

union Word {
  unsigned bits;
  float real;
  unsigned short halves[2];
};

struct Tagged {
  int kind;
  union {
    int whole;
    float part;
  };
};

__global__ void overlay(int *data) {
  int lane = threadIdx.x;
  Word word;
  word.real = lane + 0.5f;
  Tagged tagged;
  tagged.kind = 1;
  tagged.part = lane * 2.0f;
  data[lane] = word.real * 2 + tagged.kind + tagged.part;  // @overlaid
}

enum Colour { red, green, blue };
enum Access { readable = 1, writable = 2, runnable = 4 };
enum class Slope : int { falling = -1, level, rising };
enum class Reach : long long { near = 1, far = 1LL << 40 };

__global__ void name(int *data) {
  int lane = threadIdx.x;
  Colour colour = Colour(lane % 3);
  Access access = Access(lane % 8);
  Slope slope = lane % 2 ? Slope::falling : Slope::rising;
  Reach reach = lane % 2 ? Reach::far : Reach::near;
  data[lane] = colour + access + (int)slope + ((long long)reach >> 36);  // @named
}

struct Packed {
  unsigned ready : 1;
  int delta : 5;
  unsigned index : 20;
  unsigned long long offset : 38;
};

__global__ void pack(int *data) {
  unsigned lane = threadIdx.x;
  Packed packed = {lane % 2, -(int)(lane % 16), 1000000 + lane, (1ULL << 37) + lane};
  data[lane] = packed.ready + packed.delta + packed.index + (packed.offset >> 37);  // @packed
}

__global__ void extremes(int *data, float zero) {
  int lane = threadIdx.x;
  float infinite = lane / zero;
  float negative_zero = -zero;
  float tiny = __int_as_float(lane);
  double third = lane / 3.0;
  unsigned long long largest = ~0ULL - lane;
  long long smallest = (-0x7fffffffffffffffLL - 1) + lane;
  int count = (infinite > 0) + (negative_zero == 0) + (tiny > 0);  // @extremes
  data[lane] = count + (third > 1) + (largest > 0) + (smallest < 0);
}

__global__ void nest(int *data) {
  int lane = threadIdx.x;
  int matrix[2][3] = {{lane, 1, 2}, {3, 4, -lane}};
  float4 corner = {0.5f, 1.5f, 2.5f, (float)lane};
  short2 steps[2] = {{1, 2}, {3, (short)lane}};
  data[lane] = matrix[lane % 2][1] + corner.w + steps[lane % 2].y;  // @nested
}

__device__ int depth = 1000;

__global__ void shadow(int *data) {
  int lane = threadIdx.x;
  int depth = lane + 100;
  {
    int depth = lane + 10;
    data[lane] += depth;  // @inside
  }
  data[lane] += depth + ::depth;  // @outside
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("overlay")) overlay<<<1, 32>>>(data);
  if (mode.is("name")) name<<<1, 32>>>(data);
  if (mode.is("pack")) pack<<<1, 32>>>(data);
  if (mode.is("extremes")) extremes<<<1, 32>>>(data, 0.0f);
  if (mode.is("nest")) nest<<<1, 32>>>(data);
  if (mode.is("shadow")) shadow<<<1, 32>>>(data);
  show("data", data, 5);
}
