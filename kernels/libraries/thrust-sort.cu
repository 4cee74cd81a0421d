// Thrust's algorithms in one thread: calls many levels deep, with iterators and functors by value.
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

__global__ void work(long long *data, double scale) {
  long long own = data[threadIdx.x];
  long long keys[4] = {own % 5, own % 13, own % 3, own % 17};
  auto falling = [](long long left, long long right) { return left > right; };
  thrust::sort(thrust::seq, keys, keys + 4, falling);
  long long *place = thrust::lower_bound(thrust::seq, keys, keys + 4, 2LL, falling);
  double total = thrust::reduce(thrust::seq, keys, place, scale);
  data[threadIdx.x] = own + (long long)total;
}
