#!/bin/sh
# Stands for nvcc, ptxas and the host compilers in a project's build. It adds debug information, and
# puts the GPU's architecture in the place of those that the project lists.
# warpcheck writes settings.sh for each build, so shellcheck cannot see its variables.
# shellcheck disable=SC1091,SC2154
here=${0%/*}/../..
. "$here/settings.sh"
case ${0##*/} in
cc | gcc) read -r real <"$here/cc-path" ;;
c++ | g++) read -r real <"$here/cxx-path" ;;
ptxas)
  # clang makes machine code with the toolkit's ptxas, and so uses the toolkit without its nvcc.
  [ $# -le 1 ] || : >"$here/toolkit-was-used"
  read -r real <"$here/nvcc-path"
  exec "${real%/*}/ptxas" "$@"
  ;;
*) real= ;;
esac
# A fetched g++ links against an old C library, whereas NVIDIA's libraries may need a newer one.
[ -z "$real" ] || exec "$real" "$@" -g ${runtime:+-Wl,--allow-shlib-undefined}

listed='' skips='' is_single=''
for argument; do
  shift
  if [ -n "$skips" ]; then
    listed="$listed $argument" skips=
    continue
  fi
  case $argument in
  -gencode | --generate-code | -arch | --gpu-architecture | -code | --gpu-code | -ccbin | --compiler-bindir)
    skips=yes
    continue
    ;;
  -gencode=* | --generate-code=* | -arch=* | --gpu-architecture=* | -code=* | --gpu-code=* | -ccbin=* | --compiler-bindir=*)
    listed="$listed $argument"
    continue
    ;;
  -G | --device-debug) [ -n "$device_debug" ] || continue ;;
  -dopt | --dopt) [ -z "$device_debug" ] || { skips=yes && continue; } ;;
  -lineinfo | --generate-line-info | -dopt=* | --dopt=*) [ -z "$device_debug" ] || continue ;;
  -ptx | --ptx | -cubin | --cubin | -E | --preprocess | -M | -MM) is_single=yes ;;
  *.cu | -x | -x=* | --x) : >"$here/toolkit-was-used" ;;
  esac
  set -- "$@" "$argument"
done
for number in $architectures; do
  # Code for sm_90a uses instructions that plain sm_90 lacks.
  case $listed in *_${number}a*) number=${number}a ;; esac
  if [ -n "$is_single" ]; then
    set -- "$@" "-arch=sm_$number"
    break
  fi
  set -- "$@" "-gencode=arch=compute_$number,code=sm_$number"
done
read -r real <"$here/nvcc-path"
eval "set -- \"\$@\" $flags"
exec "$real" -ccbin "${0%/*}/g++" -Wno-deprecated-gpu-targets -g ${device_debug:+-G} "$@"
