// An allocator that hands out plain numbers for addresses.
#include <cstdint>
#include <iostream>

struct Arena {
  std::uintptr_t base;
  __device__ std::uintptr_t slot(unsigned index) const { return base + index * sizeof(unsigned); }
};

__global__ void tally(Arena arena, unsigned *counters) {
  const std::uintptr_t address = arena.slot(2);
  counters[3] = 1;  // @counted
  counters[0] = *reinterpret_cast<unsigned *>(address) + counters[3];
}

int main() {
  unsigned *counters, total = 0;
  cudaMalloc(&counters, 4 * sizeof total);
  cudaMemset(counters, 0, 4 * sizeof total);
  tally<<<1, 1>>>(Arena{reinterpret_cast<std::uintptr_t>(counters)}, counters);
  cudaMemcpy(&total, counters, sizeof total, cudaMemcpyDeviceToHost);
  std::cout << "total " << total << std::endl;
}
