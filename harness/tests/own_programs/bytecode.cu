// Each thread runs one instruction of a tiny stack machine.
#include <cstdio>

enum Opcode { NEGATE, DOUBLE, SQUARE };

__global__ void interpret(const Opcode *code, float *stack) {
  Opcode opcode = code[threadIdx.x];
  float top = stack[threadIdx.x] + 1.5f;
  if (opcode == NEGATE) {
    top = -top;
  } else if (opcode == DOUBLE) {
    top += top;
  } else {
    top *= top;  // @square
  }
  stack[threadIdx.x] = top;
}

int main() {
  const Opcode code[] = {NEGATE, DOUBLE, SQUARE};
  float stack[] = {1, 2, 3};
  Opcode *device_code;
  float *device_stack;
  cudaMalloc(&device_code, sizeof code);
  cudaMalloc(&device_stack, sizeof stack);
  cudaMemcpy(device_code, code, sizeof code, cudaMemcpyHostToDevice);
  cudaMemcpy(device_stack, stack, sizeof stack, cudaMemcpyHostToDevice);
  interpret<<<1, 3>>>(device_code, device_stack);
  cudaMemcpy(stack, device_stack, sizeof stack, cudaMemcpyDeviceToHost);
  printf("top %g\n", stack[2]);
}
