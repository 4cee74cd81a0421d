// A program that damages the line table of a kernel that it never launches, before the driver
// loads its device code. It must be built with that code uncompressed.
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "common.h"

__global__ void sound(int *data) {
  int lane = threadIdx.x;
  data[lane] += 100;  // @sound
}

const int spare_line = __LINE__ + 1;
__global__ void spare(int *data) {
  data[threadIdx.x] = 0;
}

// A function's lines begin with three instructions of DWARF: set the address, which is still 0; set
// the file; and advance to the first line. This makes `spare` name a file that the table lacks.
int damage(dl_phdr_info *program, size_t, void *count) {
  const char start[] = {0, 9, 2, 0, 0, 0, 0, 0, 0, 0, 0, 4};
  for (int i = 0; i < program->dlpi_phnum; ++i) {
    const ElfW(Phdr) &segment = program->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD) continue;
    char *at = (char *)(program->dlpi_addr + segment.p_vaddr), *end = at + segment.p_filesz - 3;
    while (at < end && (at = (char *)memmem(at, end - at, start, sizeof start))) {
      at += sizeof start;
      if (at[1] != 3 || at[2] != spare_line - 1) continue;
      void *page = (void *)((size_t)at & -(size_t)getpagesize());
      if (mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) continue;
      at[0] = 99;
      ++*(int *)count;
    }
  }
  return 1;  // The program comes first in the list, and its libraries are left alone.
}

int main() {
  int count = 0;
  dl_iterate_phdr(damage, &count);
  printf("%s\n", count > 0 ? "damaged" : "found no line table");
  int *data = counting(32);
  sound<<<1, 32>>>(data);
  show("data", data, 5);
}
