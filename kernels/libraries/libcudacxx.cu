// The vocabulary types of libcu++: small classes, references, packs and unions.
#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/optional>
#include <cuda/std/tuple>
// The libcu++ of CUDA 12.4 has none.
#if __has_include(<cuda/std/variant>)
#include <cuda/std/variant>
#endif

__global__ void work(long long *data, double scale) {
  namespace device = cuda::std;
  long long own = data[threadIdx.x];
  device::array<short, 2> halves = {(short)own, (short)(own >> 32)};
  device::complex<double> point(halves[0], scale);
  auto parts = device::make_tuple(point + point, halves.back(), own);
  device::optional<double> length = device::norm(device::get<0>(parts));
#if __has_include(<cuda/std/variant>)
  device::variant<int, double> number = length.value_or(scale);
  long long rounded = device::visit([](auto held) { return (long long)held; }, number);
#else
  long long rounded = (long long)length.value_or(scale);
#endif
  data[threadIdx.x] = rounded + device::get<2>(parts);
}
