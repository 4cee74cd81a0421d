#!/bin/sh
# Makes doctor.ptx from doctor.cu. It needs the nvcc of CUDA 11 or 12, which still know sm_50.
set -eu
kernels=$(cd "$(dirname "$0")" && pwd)

# The debug information names the folder of the build, so that is the same everywhere.
work=/tmp/warpcheck-doctor
mkdir "$work"
trap 'rm -r "$work"' EXIT
cp "$kernels/doctor.cu" "$work"
cd "$work"
nvcc -G -ptx -arch=compute_50 doctor.cu

# A driver refuses a PTX version newer than itself. ptxas confirms that nothing newer is used.
sed -i 's/^\.version .*/.version 7.0/' doctor.ptx
ptxas -g -arch=sm_75 -o /dev/null doctor.ptx
cp doctor.ptx "$kernels"
