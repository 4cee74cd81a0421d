// Shades an image, with a small inlined helper at the bottom of the calls.
#include <cstdio>

namespace render {

__device__ __forceinline__ float saturate(float level) {
  float capped = fminf(level, 1.f);  // @cap
  return fmaxf(capped, 0.f);
}

__device__ __noinline__ float falloff(float distance) { return 1.f / (1.f + distance); }

__device__ __noinline__ float shade(float x, float y) {
  float red = x * .25f, green = y * .5f, blue = x + y, gloss = x - y, haze = x * y;
  float light = falloff(blue);
  float level = saturate(light * 3.f);
  return level + red + green + blue + gloss + haze;
}

__global__ void paint(float *image, int width) {
  int column = threadIdx.x + 3;
  int row = threadIdx.y + 11;
  float colour = shade(column, row);  // @shade
  image[row * width + column] = colour;
}

}  // namespace render

int main() {
  float *image;
  cudaMalloc(&image, 32 * 32 * sizeof *image);
  render::paint<<<1, dim3(8, 8)>>>(image, 32);
  puts(cudaDeviceSynchronize() == cudaSuccess ? "painted" : "failed");
}
