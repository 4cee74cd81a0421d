// Asks the runtime and one of CUDA's libraries for their versions, which needs no GPU.
#include <nvFatbin.h>

int main() {
  unsigned library_major = 0, library_minor = 0;
  nvFatbinVersion(&library_major, &library_minor);
  int runtime = 0;
  cudaRuntimeGetVersion(&runtime);
  return 0; // @asked
}
