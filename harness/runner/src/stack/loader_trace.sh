# Runs `$1 --version`, and writes each program and library that the loader starts meanwhile to $2.
# shellcheck shell=sh
folder=${TMPDIR:-/tmp}
LD_DEBUG=libs LD_DEBUG_OUTPUT=$folder/loader "$1" --version >/dev/null 2>&1
{
  command -v "$1"
  sed -n 's/^.*calling init: //p' "$folder"/loader.*
  sed -n 's/^.*initialize program: //p' "$folder"/loader.* | while IFS= read -r name; do
    command -v "$name"
  done
} >"$2"
