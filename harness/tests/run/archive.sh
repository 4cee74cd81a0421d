# Packs the files of a conda package as one of NVIDIA's archives lays them out.
# Usage: archive.sh COMPONENT FOLDER ARCHIVE
# shellcheck shell=sh
set -e
from=$2
top=${3%.tar.xz}
mkdir -p "$top"
cd "$top"
for target in "$from"/targets/*; do break; done
case $1 in
cuda_nvcc)
  mkdir bin
  for part in nvcc ptxas nvlink fatbinary cudafe++ crt; do cp -RL "$from/bin/$part" bin; done
  # As NVIDIA's profile does, this one looks in lib64, which no archive has.
  sed 's|/lib\([/"]\)|/lib64\1|g' "$from/bin/nvcc.profile" >bin/nvcc.profile
  ;;
cuda_crt) mkdir include && cp -RL "$target/include/crt" include ;;
libnvvm) mkdir nvvm && cp -RL "$from/nvvm/bin" "$from/nvvm/libdevice" nvvm ;;
cuda_cudart)
  cp -RL "$target/include" "$target/lib" .
  rm -r include/crt
  ;;
cuda_gdb)
  cp -RL "$from/bin" "$from/lib" .
  mv bin/cuda-gdb bin/cuda-gdb-minimal
  printf '#!/bin/sh\necho "no Python was found"\nexit 1\n' >bin/cuda-gdb
  chmod +x bin/cuda-gdb
  ;;
cuda_compat) mkdir compat && cp -P "$from"/libcuda* compat ;;
esac
cd ..
tar -c "${top##*/}" | xz -T0 -0 >"$3"
rm -r "$top"
