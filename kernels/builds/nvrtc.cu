// Compiles a kernel at run time with NVRTC, as CuPy and Warp do, and runs it.
#include <string>

#include "driver.h"

extern const char *const source;

// NVRTC's header is no part of the compiler's package, so its functions are called by name.
template <typename... Arguments>
void nvrtc(const char *name, Arguments... arguments) {
  void *library = dlopen("libnvrtc.so", RTLD_NOW);
  auto function = (int (*)(Arguments...))(library ? dlsym(library, name) : nullptr);
  if (function && function(arguments...) == 0) return;
  printf("%s failed\n", name);
  exit(2);
}

int main() {
  CUdeviceptr data = start_driver();
  int major, minor;
  CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
  CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
  std::string architecture = "-arch=sm_" + std::to_string(10 * major + minor);
  const char *options[] = {"-G", architecture.c_str()};
  void *program;
  size_t size;
  nvrtc("nvrtcCreateProgram", &program, source, "square", 0, nullptr, nullptr);
  nvrtc("nvrtcCompileProgram", program, 2, options);
  nvrtc("nvrtcGetCUBINSize", program, &size);
  std::string code(size, 0);
  nvrtc("nvrtcGetCUBIN", program, &code[0]);
  run_module(code.data(), "square", data, 7);
}

// The #line gives the kernel the lines that it has in this file. It stands last, so that a
// breakpoint in it cannot settle on later host code.
#define NUMBER(line) TEXT(line)
const char *const source = "#line " NUMBER(__LINE__) " \"nvrtc.cu\"\n" R"(
extern "C" __global__ void square(int *data, int plus) {
  int squared = threadIdx.x * threadIdx.x;
  data[threadIdx.x] = squared + plus;  // @squared
})";
