// Preloaded into every process, this stands for a GPU that a hang has left broken. Once the file
// that WEDGED names is there, warpcheck's control program fails as it then would under CUDA.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void fail_if_wedged(void) {
  if (strcmp(program_invocation_short_name, "saxpy") != 0 || access(getenv("WEDGED"), F_OK) != 0) return;
  puts("CUDA error 999, in cudaMalloc");
  exit(2);
}
