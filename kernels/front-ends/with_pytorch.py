import ctypes

import torch
from torch.utils.cpp_extension import load

# The extension includes none of PyTorch's headers, which take a minute to compile.
path = load(
    "extension",
    ["extension.cu"],
    extra_cuda_cflags=["-g", "-G"],
    build_directory=".",
    is_python_module=False,
)
results = torch.empty(32, dtype=torch.int32, device="cuda")
ctypes.CDLL(path or "./extension.so").launch(ctypes.c_void_p(results.data_ptr()), 7)
print(f"results[6]={results.cpu()[6]}")
