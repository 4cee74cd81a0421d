// Lets a program with several kernels launch the one that its argument names.
#pragma once
#include <cstring>

struct Mode {
  const char *name;
  Mode(int count, char **arguments) : name(count > 1 ? arguments[1] : "") {}
  bool is(const char *other) const { return strcmp(name, other) == 0; }
};
