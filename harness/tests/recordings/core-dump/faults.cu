// Commits the fault that its argument names. Without one, it runs the same kernels soundly.
#include <cassert>
#include <string>

#include "common.h"

// The sum waits for the load, so the warp cannot leave the line before its fault is reported.
__global__ void fetch(const char *source, int *data, int tag) {
  int offset = tag * 4;
  data[0] = *(const int *)(source + offset) + offset;  // @load
  data[1] = tag + offset;
}

__global__ void bounded(int *data, int limit) {
  int lane = threadIdx.x;
  assert(lane < limit);  // @assert
  data[lane] = limit;    // @checked
}

int main(int count, char **arguments) {
  std::string fault = count > 1 ? arguments[1] : "none";
  int *data = counting(32);
  const char *source = (const char *)data;
  if (fault == "illegal") source = nullptr;
  if (fault == "misaligned") source += 1;
  if (fault == "api") {
    cudaSetDevice(9999);  // @refused
    cudaGetLastError();
  }
  fetch<<<1, 1>>>(source, data, 7);
  bounded<<<1, 32>>>(data, fault == "assert" ? 31 : 32);
  show("data", data, 3);
}
