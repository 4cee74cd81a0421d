// A view that checks its bounds, and a gather with one bad index.
#include <cassert>
#include <cstdio>

template <typename T>
class View {
 public:
  View(T *first, int size) : first_(first), size_(size) {}
  __device__ T &operator[](int position) const {
    assert(position < size_);  // @check
    return first_[position];
  }

 private:
  T *first_;
  int size_;
};

__global__ void gather(View<float> source, float *target) {
  int wanted = threadIdx.x == 9 && blockIdx.x == 1 ? 777 : threadIdx.x;
  target[threadIdx.x] = source[wanted];
}

int main() {
  float *memory;
  cudaMalloc(&memory, 256 * sizeof(float));
  gather<<<2, 64>>>(View<float>(memory, 64), memory + 64);
  printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
