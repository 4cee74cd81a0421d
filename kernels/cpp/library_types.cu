// One warp that holds the types of libcu++, and numbers of 8, 16 and 128 bits.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>

#include "common.h"
#include "mode.h"

struct Empty {};

struct Packed {
  [[no_unique_address]] Empty tag;
  int value;
};

__global__ void wrap(int *data) {
  __shared__ int tile[32];
  int lane = threadIdx.x;
  tile[lane] = 100 + lane;
  __syncwarp();
  cuda::std::tuple<int, double> both(lane + 60, 2.5);
  cuda::std::span<int> view(tile, 32);
  cuda::std::optional<int> maybe(lane + 70);
  Packed packed = {{}, lane + 80};
  data[lane] = cuda::std::get<0>(both) + view[lane] + *maybe + packed.value;  // @wrapped
}

__global__ void quantise(int *data) {
  int lane = threadIdx.x;
  __nv_fp8_e4m3 e4m3(lane * 0.5f);
  __nv_fp8_e5m2 e5m2(lane * -2.0f);
  // In lane 5 these are 256 and 448. E4M3 has no infinity, and uses its largest exponent for numbers.
  __nv_fp8_e4m3 large(lane + 251.0f), largest(lane + 443.0f);
  __half2 halves = __floats2half2_rn(lane, 0.5f);
  __nv_bfloat16 coarse = __float2bfloat16(lane * 0.5f);
  __int128 huge = ((__int128)lane << 64) + 7;
  float sum = float(e4m3) + float(e5m2) + float(large) + float(largest);  // @quantised
  data[lane] = sum + __low2float(halves) + __bfloat162float(coarse) + int(huge >> 64) + int(huge);
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("wrap")) wrap<<<1, 32>>>(data);
  if (mode.is("quantise")) quantise<<<1, 32>>>(data);
  show("data", data, 5);
}
