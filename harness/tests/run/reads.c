// Reads a number from the file that its argument names, late enough for another writer to come first.
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int number = 0;
  usleep(300000);
  FILE *input = argc > 1 ? fopen(argv[1], "r") : NULL;
  int is_read = input && fscanf(input, "%d", &number) == 1;
  return !is_read;  // @read
}
