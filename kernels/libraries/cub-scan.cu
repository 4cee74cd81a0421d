// CUB's scans and reductions of 64-bit values, which go through shuffles.
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>

__global__ void work(long long *data, double scale) {
  using Scan = cub::BlockScan<long long, 32>;
  using Reduce = cub::WarpReduce<double>;
  __shared__ Scan::TempStorage for_scan;
  __shared__ Reduce::TempStorage for_sum;
  long long own = data[threadIdx.x];
  long long before = 0;
  Scan(for_scan).ExclusiveSum(own, before);
  double total = Reduce(for_sum).Sum(own * scale);
  data[threadIdx.x] = before + (threadIdx.x == 0 ? (long long)total : own);
}
