// One warp that uses the classes and the lambdas of C++.
#include "common.h"
#include "mode.h"

struct Wide {
  int width;
};

struct Tall {
  int height;
};

class Box : public Wide, public Tall {
  int depth;

 public:
  __device__ Box(int width, int height, int depth) : Wide{width}, Tall{height}, depth(depth) {}
  __device__ int volume(int scale) const;
};

__device__ __noinline__ int Box::volume(int scale) const {
  return width * height * depth * scale;  // @volume
}

__global__ void measure(int *data) {
  int lane = threadIdx.x;
  Box box(2, 3, lane);
  data[lane] = box.volume(10);  // @measure
}

struct Shape {
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __device__ int area() const override;
};

struct Strip : Shape {
  int length;
  __device__ int area() const override;
};

__device__ int Square::area() const {
  return side * side;  // @square
}

__device__ int Strip::area() const {
  return length;
}

__global__ void dispatch(int *data, bool is_square) {
  int lane = threadIdx.x;
  Square square;
  Strip strip;
  square.side = strip.length = lane;
  const Shape *shape = is_square ? (Shape *)&square : &strip;
  data[lane] = shape->area();  // @dispatch
}

__global__ void capture(int *data) {
  int lane = threadIdx.x;
  int offset = lane * 10, total = 1000 + lane;
  auto add = [offset, &total](int amount) {
    total += amount + offset;  // @captured
  };
  offset = -1;
  add(7);  // @apply
  data[lane] = total + offset;
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("measure")) measure<<<1, 32>>>(data);
  if (mode.is("dispatch")) dispatch<<<1, 32>>>(data, true);
  if (mode.is("capture")) capture<<<1, 32>>>(data);
  show("data", data, 5);
}
