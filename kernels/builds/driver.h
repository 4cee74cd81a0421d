// The driver API, opened at run time as libraries do it, so that a build needs no libcuda.
#pragma once
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

// cuda.h makes many names macros for their versioned symbols, so the name is expanded first.
#define TEXT(name) #name
#define CALL(name, ...) check(((decltype(&name))driver_symbol(TEXT(name)))(__VA_ARGS__), #name)

inline void check(CUresult status, const char *call) {
  if (status == CUDA_SUCCESS) return;
  printf("CUDA error %d, %s\n", status, call);
  exit(2);
}

inline void *driver_symbol(const char *name) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  void *symbol = library ? dlsym(library, name) : nullptr;
  if (symbol) return symbol;
  puts(dlerror());
  exit(2);
}

// Makes a context current, and returns room for 32 numbers in it.
inline CUdeviceptr start_driver() {
  CUcontext context;
  CUdeviceptr data;
  CALL(cuInit, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, 0);
  CALL(cuCtxSetCurrent, context);
  CALL(cuMemAlloc, &data, 32 * sizeof(int));
  return data;
}

// Loads `code`, runs its `kernel(data, argument)` in one warp, prints a result, and unloads it.
inline void run_module(const void *code, const char *kernel, CUdeviceptr data, int argument) {
  CUmodule module;
  CUfunction function;
  void *arguments[] = {&data, &argument};
  int result[32];
  CALL(cuModuleLoadData, &module, code);
  CALL(cuModuleGetFunction, &function, module, kernel);
  CALL(cuLaunchKernel, function, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr);
  CALL(cuMemcpyDtoH, result, data, sizeof result);
  printf("data[4]=%d\n", result[4]);
  CALL(cuModuleUnload, module);
}
