// A libcuda like the one in a toolkit's stubs folder: every call says that it is a stub.
#define STUB(name) extern "C" int name() { return 34; }  // CUDA_ERROR_STUB_LIBRARY

STUB(cuInit)
STUB(cuDriverGetVersion)
STUB(cuGetProcAddress)
STUB(cuGetProcAddress_v2)
STUB(cuGetExportTable)
