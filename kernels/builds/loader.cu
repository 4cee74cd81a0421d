// A program with no kernel of its own, which opens a library that has one.
#include <dlfcn.h>

#include <cstdio>

int main() {
  void *library = dlopen("$ORIGIN/libplugin.so", RTLD_NOW);
  if (!library) {
    puts(dlerror());
    return 2;
  }
  ((void (*)())dlsym(library, "work"))();
}
