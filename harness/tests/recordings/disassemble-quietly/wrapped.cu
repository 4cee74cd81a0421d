// A kernel to disassemble through a script that stands in for cuobjdump.
#include <sys/stat.h>

#include "common.h"

__global__ void cubed(int *data, int plus) {
  int lane = threadIdx.x;
  int cube = lane * lane * lane;  // @cubing
  data[lane] = cube + plus;       // @cubed
}

int main() {
  // The scenario's shell wrote the script, but a small image has no chmod.
  chmod("cuobjdump", 0755);
  int *data = counting(32);
  cubed<<<1, 32>>>(data, 5);
  show("data", data, 3);
}
