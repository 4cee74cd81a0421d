/* A back end with data in a section of its own. It aborts as it loads if the data has changed. */
#include <stdlib.h>
#include <string.h>

void GetCUDADebuggerAPI(void) {}
void InitializeInjection(void) {}

__attribute__((section("descriptors"), used)) static const char table[1024] = "intact";

#if defined(BY_POINTER)
static const char *volatile pointer = table;
#endif

__attribute__((constructor)) static void start(void) {
#if defined(BY_OPERAND)
  const char *volatile pointer = table;
#endif
#if defined(BY_POINTER) || defined(BY_OPERAND)
  if (strcmp(pointer, "intact") != 0) {
    abort();
  }
#endif
}
