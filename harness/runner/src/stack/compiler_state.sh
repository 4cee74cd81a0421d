# Prints a checksum of the compilers' programs, which the arguments name, of the variables that steer
# them, and of the headers that every kernel includes.
# shellcheck shell=sh
{
  for program in nvcc g++ "$@"; do
    if path=$(command -v "$program"); then cksum "$path"; elif [ -f "$program" ]; then cksum "$program"; fi
  done
  env | grep -E '^(NVCC_|CUDAFE_|PTXAS_|GCC_|COMPILER_PATH|CPATH|C_INCLUDE_|CPLUS_INCLUDE_|LIBRARY_PATH)' | sort
  nvcc -E -x cu /dev/null
} 2>/dev/null | cksum
