// One warp that loops, calls through a pointer, and calls on the driver's services.
#include "common.h"
#include "mode.h"

__global__ void accumulate(int *data, int rounds) {
  int lane = threadIdx.x;
  int sum = lane;                                 // @start
  for (int round = 0; round < rounds; ++round) {  // @loop
    sum += 10 * round;                            // @body
  }
  data[lane] = sum;  // @after
}  // @end

__device__ __noinline__ int negate(int value) {
  return -value;  // @negate
}

__device__ __noinline__ int halve(int value) {
  return value / 2;
}

__device__ int (*operations[2])(int) = {halve, negate};

__global__ void choose(int *data, int choice) {
  int lane = threadIdx.x;
  int (*operation)(int) = operations[choice];
  int result = operation(lane);  // @indirect
  data[lane] = result;
}

__global__ void announce(int *data) {
  int lane = threadIdx.x;
  int length = printf("lane %d of %d\n", lane, 1);  // @printf
  data[5] = lane + 50 + (length < 0);               // @printed
}

__global__ void allocate(int *data) {
  int lane = threadIdx.x;
  int *block = (int *)malloc(2 * sizeof(int));  // @malloc
  block[1] = lane + 70;                         // @allocated
  data[lane] = block[1];                        // @filled
  free(block);
}

// The GPU has no instruction for these divisions, so the compiler calls routines of its own.
__global__ void divide(int *data, long long divisor) {
  int lane = threadIdx.x;
  long long quotient = ((1LL << 40) + lane) / divisor;  // @divide
  data[lane] = quotient + lane;                         // @divided
}

// The compiler puts a `$` into the names of the functions that it clones, and a shell expands that.
__global__ void cost$each(int *data, int price) {
  data[threadIdx.x] *= price;  // @cost
}

int *watched;

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  watched = data;
  if (mode.is("accumulate")) accumulate<<<1, 32>>>(data, 6);  // @launch
  if (mode.is("choose")) choose<<<1, 32>>>(data, 1);
  if (mode.is("announce")) announce<<<1, 1>>>(data);
  if (mode.is("allocate")) allocate<<<1, 32>>>(data);
  if (mode.is("divide")) divide<<<1, 32>>>(data, 1LL << 33);
  if (mode.is("cost")) cost$each<<<1, 32>>>(data, 3);
  show("data", data, 5);
  watched = nullptr;
  return 0;  // @return
}
