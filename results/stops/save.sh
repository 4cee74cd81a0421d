#!/bin/bash
# Saves the stops that ship in the binary again. It needs a GPU, cargo and pip.
# Arguments go to `warpcheck run`. With `--scenario NAME`, the stops of the other scenarios stay.
set -euo pipefail
cd "$(dirname "$0")/../.."

# conda-forge has no nvcc 13.5, but NVIDIA's wheels do.
if [ ! -d target/nvcc-13.5 ]; then
  python3 -m pip install --quiet --target target/nvcc-13.5 'cuda-toolkit[nvcc,cccl,cudart]==13.5.*'
fi
cargo run --locked -- run --config results/stops/warpcheck.toml --jobs 4 --save-stops results/stops "$@"
