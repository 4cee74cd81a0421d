#!/bin/sh
# Stands for nvcc, ptxas and the host compilers in a project's build. It adds debug information,
# puts the GPU's architecture in the place of those that the project lists, and notes what is read.
# warpcheck writes settings.sh for each build, so shellcheck cannot see its variables.
# shellcheck disable=SC1091,SC2154
here=${0%/*}/../..
export WARPCHECK_IN_COMPILER=yes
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

# The record of this call: its folder, and then each word that could name a file or a search path.
record=$(mktemp "$here/read/XXXXXXXXXX") || exit
printf '%s\n' "$PWD" "$@" "$CPATH" "$C_INCLUDE_PATH" "$CPLUS_INCLUDE_PATH" "$LIBRARY_PATH" >"$record"

# Ends as the compiler did, whose exit status is the first argument. Any further ones are the
# statuses by which it says that it, or one of its parts, got SIGKILL.
finish() {
  status=$1
  shift
  for killed; do [ "$status" != "$killed" ] || : >"$here/killed"; done
  exit "$status"
}

# With -MD, gcc writes its rules into the project's file and not into ours, so they are copied.
copy_rules() {
  previous=
  for argument; do
    case $previous,$argument in
    -MF,*) rules=$argument ;;
    *,-MF?*) rules=${argument#-MF} ;;
    *,-Wp,-MD,* | *,-Wp,-MMD,*) rules=${argument##*,} ;;
    *,-*) rules= ;;
    -o,*.*) rules=${argument%.*}.d ;;
    -o,*) rules=$argument.d ;;
    *) rules=${argument##*/} rules=${rules%.*}.d ;;
    esac
    [ ! -f "$rules" ] || cat "$rules" >>"$record.rules"
    previous=$argument
  done
}

if [ -n "$real" ]; then
  may_link=yes writes_rules=''
  for argument; do
    shift
    case $argument in
    -c | -S | -E | -M | -MM | -print-* | --print-* | -dump* | --help*) may_link= ;;
    -MD | -Wp,-MD,* | -Wp,-MMD,*) writes_rules=yes ;;
    # -MMD would leave out the headers that -isystem finds.
    -MMD) writes_rules=yes argument=-MD ;;
    esac
    set -- "$@" "$argument"
  done
  # A fetched g++ links against an old C library, whereas NVIDIA's libraries may need a newer one.
  set -- "$@" -g ${runtime:+-Wl,--allow-shlib-undefined}
  set -- "$@" ${is_behind_link:+-no-canonical-prefixes -fno-canonical-system-headers}
  set -- "$@" ${is_for_bundle:+-gz=none}
  export SUNPRO_DEPENDENCIES="$record.rules"
  if [ -n "$may_link" ]; then
    # Unlike -Wl, a spec does not make gcc link when it otherwise would not.
    "$real" "$@" "-specs=$here/trace.specs" >"$record.trace"
    status=$?
    grep -a -v -E '\.(o|a|so)[.0-9]*\)?$' "$record.trace"
  else
    "$real" "$@"
    status=$?
  fi
  [ -z "$writes_rules" ] || copy_rules "$@"
  finish $status 137
fi

listed='' skips='' is_single='' optimises_link=''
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
  -compress-all | --compress-all)
    # Before CUDA 13 this wins over the --no-compress that a bundle asks for.
    [ -z "$is_for_bundle" ] || argument=-compress=false
    ;;
  -Xfatbin=-compress-all | -Xfatbin=--compress-all)
    [ -z "$is_for_bundle" ] || continue
    ;;
  -G | --device-debug) [ -n "$device_debug" ] || continue ;;
  -dopt | --dopt) [ -z "$device_debug" ] || { skips=yes && continue; } ;;
  -lineinfo | --generate-line-info | -dopt=* | --dopt=*) [ -z "$device_debug" ] || continue ;;
  -dlto | --dlink-time-opt | -lto | --lto)
    optimises_link=yes
    continue
    ;;
  -ptx | --ptx | -cubin | --cubin | -E | --preprocess | -M | -MM) is_single=yes ;;
  *.cu | -x | -x=* | --x) : >"$here/toolkit-was-used" ;;
  esac
  set -- "$@" "$argument"
done
# nvcc takes -dlto only without -G, and only with -arch, which names a single architecture.
if [ -n "$optimises_link" ]; then
  case $device_debug,$architectures in
  yes,* | *' '*) set -- "$@" -rdc=true ;;
  *)
    set -- "$@" -dlto
    is_single=yes
    ;;
  esac
fi
for number in $architectures; do
  # Code for sm_90a uses instructions that plain sm_90 lacks.
  case $listed in *_${number}a*) number=${number}a ;; esac
  if [ -n "$is_single" ]; then
    set -- "$@" "-arch=sm_$number"
    break
  fi
  set -- "$@" "-gencode=arch=compute_$number,code=sm_$number"
done
# A bundle overwrites the home folder in debug information, which it could not do in compressed code.
set -- "$@" ${is_for_bundle:+--no-compress}
read -r real <"$here/nvcc-path"
eval "set -- \"\$@\" $flags"
"$real" -ccbin "${0%/*}/g++" -Wno-deprecated-gpu-targets -g ${device_debug:+-G} "$@"
finish $? 137 9
