import torch
import triton
import triton.language as tl


@triton.jit
def scale(results, factor):
    index = tl.arange(0, 32)
    tl.store(results + index, factor * index + 1)  # @triton-store


results = torch.empty(32, dtype=torch.int32, device="cuda")
scale[(1,)](results, 7, num_warps=1)
print(f"results[6]={results.cpu()[6]}")
