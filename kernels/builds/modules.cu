// Loads, launches and unloads a module twice through the driver API, and never calls the runtime.
#include "driver.h"

// nvcc gives this label to the device code of the file.
extern const char own_code[] asm("fatbinData");

extern "C" __global__ void triple(int *data, int round) {
  int tripled = 3 * (threadIdx.x + round);
  data[threadIdx.x] = tripled;  // @tripled
}

int main() {
  CUdeviceptr data = start_driver();
  for (int round = 1; round <= 2; ++round) {
    run_module(own_code, "triple", data, round);
    printf("unloaded %d\n", round);  // @unloaded
  }
}
