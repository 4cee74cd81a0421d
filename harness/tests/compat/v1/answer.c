#include <stdlib.h>
#include <unistd.h>

int answer = 42;

int main(void) {
  if (getenv("WAIT")) pause();
  return 0;
}
