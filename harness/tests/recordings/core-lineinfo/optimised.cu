// A kernel with an inlined function, for a build that has line tables and no other debug information.
#include <sys/resource.h>

#include "common.h"
#include "mode.h"

__device__ __forceinline__ void relay(volatile int *to, const volatile int *from) {
  *to = *from;  // @relay
}

__global__ void gather(int *data, const char *source) {
  volatile int *slots = data;
  slots[1] = 10;
  slots[2] = 20;  // @second
  relay(slots, (const int *)source);  // @inlined
}

int main(int count, char **arguments) {
  // The driver aborts the program after a dump, which must not leave a core of the host too.
  rlimit none = {0, 0};
  setrlimit(RLIMIT_CORE, &none);
  int *data = counting(8);
  gather<<<1, 1>>>(data, (const char *)(data + 7) + Mode(count, arguments).is("fault"));
  show("data", data, 0);
}
