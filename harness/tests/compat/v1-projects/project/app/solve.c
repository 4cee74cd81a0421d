#include <stdio.h>
#include <stdlib.h>
#include "scale.h"

static int scaled(int value) {
  int result = value * SCALE;
  return result; // @scaled
}

int main(int argc, char **argv) {
  int value = 0;
  FILE *input = argc > 1 ? fopen(argv[1], "r") : NULL;
  if (!input || fscanf(input, "%d", &value) != 1) return 1;
  int offset = atoi(getenv("OFFSET"));
  printf("answer %d\n", scaled(value) + offset);
  return 0;
}
