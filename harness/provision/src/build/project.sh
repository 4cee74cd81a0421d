# Builds a copy of a user's project in ./project, with the toolkit that settings.sh names.
# warpcheck writes settings.sh for each build, so shellcheck cannot see its variables.
# shellcheck shell=sh disable=SC1091,SC2154
set -e
here=$(pwd)
rm -rf cuda killed log project read tmp watched.json
. ./settings.sh
nvcc=$(command -v "$nvcc")
cxx=$(command -v "$cxx")
cc=$(command -v "$cc" || echo "$cxx")
echo "$nvcc" >nvcc-path

# ./cuda looks like an installed toolkit, and its compilers are wrappers that add our flags.
mkdir -p cuda/bin cuda/runtime project read tmp
export TMPDIR="$here/tmp"
top=$("$nvcc" -ccbin "$cxx" --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')
[ -d "$top/include" ] || top=${nvcc%/*}/..
link() { [ ! -e "$1" ] || [ -e "$2" ] || ln -s "$1" "$2"; }
# A wheel can hold no links, so it lacks the names without a version that linkers look for.
# This links the libraries whose paths start with $1 into ./cuda, under both names.
link_libraries() {
  for library in "$1"*; do
    name=${library##*/}
    link "$library" "cuda/lib64/$name"
    case $name in *.so.*) link "$library" "cuda/lib64/${name%%.so.*}.so" ;; esac
  done
}
of_wheels=
if [ -e "$top/lib/libcudart_static.a" ] && [ ! -e "$top/lib/libcudart.so" ]; then
  of_wheels=yes
  mkdir cuda/lib64
  link_libraries "$top/lib/"
  ln -s lib64 cuda/lib
fi
for part in include lib64 lib nvvm targets extras; do link "$top/$part" "cuda/$part"; done
link "$top/lib" cuda/lib64
for tool in bin2c cuobjdump fatbinary nvdisasm nvlink; do
  link "${nvcc%/*}/$tool" "cuda/bin/$tool"
done
for tool in ar ld nm objcopy ranlib strip; do link "${cxx%g++}$tool" "cuda/bin/$tool"; done
for tool in nvcc ptxas cc gcc c++ g++; do
  [ $tool != ptxas ] || [ -e "${nvcc%/*}/ptxas" ] || continue
  cp wrapper.sh "cuda/bin/$tool"
  chmod +x "cuda/bin/$tool"
done
# A wrapper that cannot run would be passed over for another compiler on PATH.
[ -x cuda/bin/nvcc ]
if [ -n "$is_cached" ] && [ -n "$original" ] && command -v git >git-path; then
  cp git.sh cuda/bin/git
  chmod +x cuda/bin/git
fi
printf '*link:\n+ --trace\n\n' >trace.specs
echo "$cxx" >cxx-path
echo "$cc" >cc-path

# A program that the build makes and runs needs the runtime of the compiler that made it.
if [ -n "$runtime" ]; then
  for library in libstdc++.so.6 libgcc_s.so.1; do
    link "$runtime/$library" "cuda/runtime/$library"
  done
  export LD_LIBRARY_PATH="$here/cuda/runtime${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
if [ -n "$packages" ]; then
  for target in "$packages"/targets/*; do [ ! -d "$target" ] || break; done
  export CMAKE_PREFIX_PATH="$target:$packages" PATH="$packages/bin:$PATH"
  export CPATH="$target/include:$packages/include"
  export LIBRARY_PATH="$target/lib:$target/lib/stubs:$packages/lib:$packages/lib/stubs"
fi
if [ -n "$of_wheels" ]; then
  if [ -n "$packages" ]; then
    for start in libcu libnv libnpp; do link_libraries "$packages/lib/$start"; done
    link "$target/lib/stubs" cuda/lib64/stubs
  fi
  export LIBRARY_PATH="$here/cuda/lib64${LIBRARY_PATH:+:$LIBRARY_PATH}"
  export CMAKE_LIBRARY_PATH="$here/cuda/lib64"
fi
# A tool that is written in Python, such as Meson, is packed without the script that starts it.
if [ -n "$packages" ] && [ -d "$packages/site-packages" ]; then
  mkdir cuda/scripts
  export PYTHONPATH="$packages/site-packages" PATH="$here/cuda/scripts:$PATH"
  for list in "$PYTHONPATH"/*-info/entry_points.txt; do
    [ ! -f "$list" ] || sed -n '/^\[console_scripts\]/,/^\[/s/^\([^/]*\)=\(.*\):/\1 \2 /p' "$list"
  done | while read -r name module function _; do
    printf '#!/usr/bin/env python3\nimport sys, %s\nsys.exit(%s.%s())\n' \
      "$module" "$module" "$function" >"cuda/scripts/$name"
    chmod +x "cuda/scripts/$name"
  done
fi
bin=$here/cuda/bin
export PATH="$bin:$PATH" CC="$bin/gcc" CXX="$bin/g++" CUDAHOSTCXX="$bin/g++"
export CUDACXX="$bin/nvcc" NVCC="$bin/nvcc" CUDA_HOME="$here/cuda" CUDA_PATH="$here/cuda"
CUDAARCHS=$(echo "$architectures" | tr ' ' ';')
export CUDAARCHS CMAKE_BUILD_PARALLEL_LEVEL="$jobs"

cp -R "$sources/." project
chmod -R u+w project
cd project
# Products of an earlier build are made older than every source, so that make builds them anew.
find . -type f -exec touch -t 202001010000 {} +
while IFS= read -r file; do touch -t 200001010000 "./$file"; done <../products

echo "$PWD/" >../built-in

# ../read gets the tools' own lists of what they read. The wrappers write most of it, and these
# variables reach the rest: another gcc, clang, and make, which expands GPATH once it has read
# all its makefiles.
echo "$PWD" >../read/others
export SUNPRO_DEPENDENCIES="$here/read/others.rules"
export CC_PRINT_HEADERS=1 CC_PRINT_HEADERS_FILE="$here/read/others.trace"
export GPATH="\$(file >>$here/read/others.rules,\$(abspath \$(MAKEFILE_LIST)))"

# ../opened gets the files that every other process uses. If it stays empty, the build is not kept.
: >../opened
if [ -n "$is_cached" ] && SUNPRO_DEPENDENCIES=/dev/null "$cc" -x c -shared -fPIC -o ../opened.so \
  "-DLOG=\"$here/opened\"" "-DLIBRARY=\"$here/opened.so\"" ../opened.c -ldl; then
  # AddressSanitizer would refuse to run a generator in which its runtime is not the first library.
  watch="LD_PRELOAD=\$here/opened.so ASAN_OPTIONS=verify_asan_link_order=0 $watch"
fi

status=0
# warpcheck starts the command, to see whether it reads a file that the copy omits.
eval "$watch" >../log 2>&1 || status=$?
if [ $status != 0 ]; then
  # make turns every failure into its own exit code, so a wrapper has noted a compiler's SIGKILL.
  [ ! -e ../killed ] || status=137
  tail -n 12 ../log
  exit $status
fi
{
  find . -name Makefile.cmake -type f -exec sed -n 's|^ *"\(/.*\)"$|\1|p' {} +
  find . -name build.ninja -type f -exec cat {} + | tr ' ' '\n' | sed -n '\|^/|p'
} >>../read/others.trace
# A program that this build did not make cannot be run, so that no toolkit gets credit for it.
while IFS= read -r file; do
  [ ! -f "./$file" ] || [ -n "$(find "./$file" -newer ../settings.sh)" ] || chmod a-x "./$file"
done <../products
