// Hashes keys in a grid-stride loop over many blocks.
#include <cstdint>
#include <cstdio>

__device__ __noinline__ uint32_t rotate(uint32_t word, int by) {
  return word << by | word >> (32 - by);  // @rotate
}

__device__ __noinline__ uint32_t mix(uint32_t seed) {
  uint32_t a = seed ^ 0x9e3779b9, b = a * 3, c = a * 5, d = a * 7, e = a * 11, f = a * 13;
  uint32_t g = a * 17, h = a * 19, i = a * 23, j = a * 29, k = a * 31, l = a * 37, m = a * 41;
  uint32_t n = a * 43, o = a * 47, p = a * 53, q = a * 59, r = a * 61, s = a * 67, t = a * 71;
  uint32_t turned = rotate(a, 5);
  return turned + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r + s + t;
}

template <class Key>
__global__ void hash_all(Key *keys, size_t count) {
  for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
    Key key = keys[at];
    keys[at] = key + mix(static_cast<uint32_t>(key));  // @mix
  }
}

int main() {
  uint64_t *keys;
  cudaMalloc(&keys, 2048 * sizeof *keys);
  cudaMemset(keys, 1, 2048 * sizeof *keys);
  hash_all<<<8, 128>>>(keys, 2048);
  printf("hashed: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
