// Host code only, so that a session on it can be recorded with no GPU.
#include <cstdio>

int scale(int value, int factor) {
  int scaled = value * factor;  // @multiply
  return scaled;                // @return
}

int affine(int value, int factor) {
  int scaled = scale(value, factor);  // @inner
  return scaled + factor;
}

int main() {
  int result = affine(6, 3);      // @call
  printf("result=%d\n", result);  // @print
  return result - 18;
}
