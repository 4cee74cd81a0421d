// One kernel, launched again and again.
#include <pthread.h>

#include "common.h"
#include "mode.h"

__global__ void append(int *data, int digit) {
  int before = data[0];           // @entry
  data[0] = before * 10 + digit;  // @append
}

__global__ void count(int *data) {
  int before = data[0];
  data[0] = before + 1;  // @count
}

// All threads launch into the default stream, which runs one kernel at a time.
void *launch_three(void *data) {
  for (int i = 0; i < 3; ++i) count<<<1, 1>>>((int *)data);
  check(cudaDeviceSynchronize());
  return nullptr;
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(1);
  if (mode.is("in-a-row")) {
    for (int digit = 1; digit <= 3; ++digit) append<<<1, 1>>>(data, digit);
  }
  if (mode.is("reset")) {
    append<<<1, 1>>>(data, 1);
    show("data", data, 0);
    check(cudaDeviceReset());
    data = counting(1);
    append<<<1, 1>>>(data, 2);
  }
  if (mode.is("threads")) {
    pthread_t threads[4];
    for (pthread_t &thread : threads) pthread_create(&thread, nullptr, launch_three, data);
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
  }
  show("data", data, 0);
}
