// Fails by its own fault in the way that its argument names, or else stores 7.
#include <cstdio>
#include <ctime>
#include <string>

__global__ void store(int *out, int value) {
  *out = value;
  out[1] = value;  // @stored
}

void work_for(int seconds) {
  volatile long turns = 0;
  for (time_t end = time(nullptr) + seconds; time(nullptr) < end;) turns = turns + 1;
}

int main(int, char **arguments) {
  std::string fault = arguments[1];
  if (fault == "no-input") return puts("cannot open input.dat"), 1;
  int *out;
  cudaMalloc(&out, 2 * sizeof *out);
  if (fault == "slow") work_for(20);
  store<<<1, 1>>>(fault.find("null") == 0 ? nullptr : out, 7);
  cudaError_t status = cudaDeviceSynchronize();
  return status != cudaSuccess && fault != "null-unchecked";
}
