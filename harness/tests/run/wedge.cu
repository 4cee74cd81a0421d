// With a second argument, this makes the file that the first one names, and then hangs.
#include <unistd.h>

#include <cstdio>

__global__ void store(int *out, int value) {
  *out = value;  // @store
}

int main(int count, char **arguments) {
  if (count > 2 && fopen(arguments[1], "w")) pause();
  int *out;
  cudaMalloc(&out, sizeof *out);
  store<<<1, 1>>>(out, 7);
  return cudaDeviceSynchronize();
}
