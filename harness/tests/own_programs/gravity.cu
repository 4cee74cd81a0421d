// The pull between bodies that are kept as `float4`.
#include <cstdio>

__device__ __noinline__ float pull(const float *body, float softening) {
  float4 other = make_float4(body[0], body[1], body[2], body[3]);
  float square = other.x * other.x + other.y * other.y + other.z * other.z;  // @square
  return other.w / (square + softening);
}

__device__ __noinline__ float pull_of_body(const float *bodies, int index) {
  return -pull(bodies + 4 * index, .5f);  // @pull
}

__device__ __noinline__ float pull_of_cell(const float *bodies, int cell) {
  return 2 * pull_of_body(bodies, 2 * cell);  // @body
}

__global__ void accelerate(float *bodies, float *forces) {
  float near = pull_of_body(bodies, threadIdx.x);  // @near
  forces[threadIdx.x] = near + pull_of_cell(bodies, threadIdx.x);  // @far
}

int main() {
  float *bodies;
  cudaMalloc(&bodies, 512 * sizeof(float));
  cudaMemset(bodies, 0, 512 * sizeof(float));
  accelerate<<<1, 32>>>(bodies, bodies + 256);
  printf("step: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
