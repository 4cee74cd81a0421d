// Four hundred kernels, stage_100 to stage_499, which the preprocessor generates.
#include "common.h"

#define TEN(each, n) \
  each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
  each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) \
  TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
  TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define ALL(each) HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3) HUNDRED(each, 4)

#define DEFINE(n) __global__ void stage_##n(int *data, int by) { data[threadIdx.x] += by * n; }
ALL(DEFINE)  // @stages

int main() {
  int *data = counting(32);
#define ADDRESS(n) stage_##n,
  void (*stages[])(int *, int) = {ALL(ADDRESS)};
  for (int i = 0; i < 400; i += 50) stages[i]<<<1, 32>>>(data, 2);
  show("data", data, 1);
}
