// A kernel that launches another.
#include "common.h"

__global__ void child(int *data, int gift) {
  int lane = threadIdx.x;     // @child
  data[lane] += gift + lane;  // @receive
}

__global__ void parent(int *data, int wealth) {
  int gift = wealth / 2;
  child<<<1, 8>>>(data, gift);  // @give
}

int main() {
  int *data = counting(8);
  parent<<<1, 1>>>(data, 200);
  show("data", data, 5);
}
