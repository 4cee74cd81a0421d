#!/bin/bash
# Saves the stops that ship in the binary again. It needs a GPU, cargo and pip.
# Arguments go to `warpcheck run`. With `--scenario NAME`, the stops of the other scenarios stay.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo run --locked -- run --config results/stops/warpcheck.toml --jobs 4 --save-stops results/stops "$@"
