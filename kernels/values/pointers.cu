// References and pointers that lead into each of the memory spaces.
#include "common.h"
#include "mode.h"

struct Pair {
  int count;
  float weight;
};

__device__ __noinline__ int add(int &total, const Pair &pair) {
  return total + pair.count;  // @add
}

__global__ void refer(int *data) {
  __shared__ int in_shared;
  int in_local = 41;
  Pair pair = {7, 1.5f};
  in_shared = 42;
  int sum = add(in_local, pair);
  sum += add(in_shared, pair);
  sum += add(data[43], pair);
  data[0] = sum;
}

__constant__ int in_constant[2] = {44, 45};

__device__ __noinline__ int peek(int *where) {
  return where[0];  // @peek
}

__device__ __noinline__ int relay(int *outer) {
  int first = peek(outer);  // @relay
  return first + outer[1];
}

// One pointer, which leads in turn to local, shared, global and constant memory.
__global__ void point(int *data) {
  __shared__ int in_shared[2];
  int in_local[2] = {11, 12};
  in_shared[0] = 22;
  in_shared[1] = 23;
  int sum = relay(in_local);  // @filled
  sum += relay(in_shared);
  sum += relay(data + 33);
  sum += relay(in_constant);
  data[0] = sum;
}

__device__ __noinline__ int initial(const char *text) {
  return text[0];  // @initial
}

__global__ void spell(int *data, const char *wild) {
  __shared__ char in_shared[7];
  char in_local[6] = "local";
  for (int i = 0; i < 7; ++i) in_shared[i] = "shared"[i];
  int sum = initial(in_local);  // @spelled
  sum += initial(in_shared);
  sum += initial("global");
  data[0] = sum + (wild != nullptr);
}

struct Node {
  int value;
  Node *next;
};

__device__ Node last_node;

__global__ void chain(int *data) {
  __shared__ Node middle;
  last_node = {3, nullptr};
  middle = {2, &last_node};
  Node first = {1, &middle};
  Node *head = &first;
  Node **handle = &head;
  int digits = 0;  // @linked
  for (Node *node = *handle; node; node = node->next) digits = digits * 10 + node->value;
  data[0] = digits;
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(64);
  if (mode.is("refer")) refer<<<1, 1>>>(data);
  if (mode.is("point")) point<<<1, 1>>>(data);
  if (mode.is("spell")) spell<<<1, 1>>>(data, (const char *)0x7654321000);
  if (mode.is("chain")) chain<<<1, 1>>>(data);
  show("data", data, 0);
}
