// CUB's radix sort: inlined templates, 16-bit keys, shared memory and barriers.
#include <cub/block/block_radix_sort.cuh>

__global__ void work(long long *data, double scale) {
  using Sort = cub::BlockRadixSort<unsigned short, 32, 2>;
  __shared__ Sort::TempStorage storage;
  long long own = data[threadIdx.x];
  unsigned short keys[2] = {(unsigned short)own, (unsigned short)(own >> 32)};
  Sort(storage).Sort(keys, 0, 4);
  data[threadIdx.x] = own + (long long)(keys[1] * scale);
}
