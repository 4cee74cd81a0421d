// Stands for a GPU that a hang leaves broken: with a second argument it makes the file that the
// first names and hangs, and once that file is there it fails as CUDA then would.
#include <unistd.h>

#include <cstdio>

__global__ void store(int *out, int value) {
  *out = value;  // @store
}

int main(int count, char **arguments) {
  if (access(arguments[1], F_OK) == 0) return puts("CUDA error 999, in cudaMalloc"), 1;
  if (count > 2 && fopen(arguments[1], "w")) pause();
  int *out;
  cudaMalloc(&out, sizeof *out);
  store<<<1, 1>>>(out, 7);
  return cudaDeviceSynchronize();
}
