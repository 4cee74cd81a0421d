// Tiles of cooperative groups, with a reduction, a scan and a shuffle.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

__global__ void work(long long *data, double scale) {
  namespace groups = cooperative_groups;
  groups::thread_block block = groups::this_thread_block();
  auto tile = groups::tiled_partition<4>(block);
  long long own = data[block.thread_rank()];
  double total = groups::reduce(tile, own * scale, groups::plus<double>());
  long long so_far = groups::inclusive_scan(tile, own);
  block.sync();
  data[block.thread_rank()] = tile.shfl(so_far, 2) + (long long)total;
}
