// A struct that ends in a bit-field of no width, as the groups of cooperative_groups.h do.
#include "common.h"

struct Header {
  unsigned kind : 7;
  unsigned : 0;
};

__global__ void label(int *data) {
  int lane = threadIdx.x;
  Header header;
  header.kind = lane + 60;
  data[lane] = header.kind;  // @labelled
}

int main() {
  int *data = counting(32);
  label<<<1, 32>>>(data);
  show("data", data, 5);
}
