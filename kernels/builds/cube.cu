// The device code that linked.cu calls.
__device__ int cube(int value) {
  int square = value * value;
  return square * value;  // @cube
}
