import inspect

import cupy

# The directive makes the kernel's lines those of this file.
FIRST_LINE = inspect.currentframe().f_lineno + 2
SOURCE = f'#line {FIRST_LINE} "{__file__}"' + """
extern "C" __global__ void scale(int *results, int factor) {
    int product = factor * threadIdx.x;
    results[threadIdx.x] = product + 1;  // @cupy-store
}
"""

results = cupy.empty(32, dtype=cupy.int32)
cupy.RawKernel(SOURCE, "scale")((1,), (32,), (results, cupy.int32(7)))
print(f"results[6]={results.get()[6]}")
