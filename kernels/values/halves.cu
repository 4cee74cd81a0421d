// One warp that holds the two floating-point types of 16 bits.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.h"

__global__ void shorten(int *data) {
  __shared__ __half tile[2];
  int lane = threadIdx.x;
  __half fine = __float2half(lane + 0.25f);
  __half2 fine_pair = __floats2half2_rn(lane, -0.5f);
  __nv_bfloat16 coarse = __float2bfloat16(lane * 65536.0f);
  __nv_bfloat162 coarse_pair = __floats2bfloat162_rn(lane, -0.5f);
  if (lane < 2) tile[lane] = __float2half(lane + 1.5f);
  __syncthreads();
  float sum = __half2float(fine) * 4 + __low2float(fine_pair) + __half2float(tile[1]) * 2;  // @short
  data[lane] = sum + __bfloat162float(coarse) + __low2float(coarse_pair);
}

int main() {
  int *data = counting(32);
  shorten<<<1, 32>>>(data);
  show("data", data, 5);
}
