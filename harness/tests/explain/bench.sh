#!/bin/bash
# Times `explain` on logs of 100 MB, beside a grep for three of its phrases.
# Usage: bench.sh target/release/warpcheck
set -eu
here=$(dirname "$0")
log=$(mktemp)
trap 'rm "$log"' EXIT

measure() {
  python3 - "$@" <<'PYTHON'
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
child.stdout.read()
usage = os.wait4(child.pid, 0)[2]
print(f"{usage.ru_utime + usage.ru_stime:5.2f} s {usage.ru_maxrss // 1024:4} MB", end="   ")
PYTHON
}

bench() {
  yes "$2" | head -c 100000000 | tr "${3:-\n}" "${4:-\n}" >"$log"
  printf '\nCould not find CUDA Debugger back-end.\n' >>"$log"
  printf '%-16s' "$1"
  measure "$warpcheck" explain "$log"
  measure grep -aciF -e 'debugger back-end' -e 'internal error' -e 'exited normally' "$log"
  echo
}

warpcheck=$1
printf '%-16s%-18s%s\n' log explain grep
bench "program output" "epoch 12 step 3400 loss 0.4182 lr 3.0e-4 throughput 1832 samples/s"
bench "a session" "$(cat "$here/cases/40-batch-run.txt")"
bench "MI" "$(cat "$here/transcripts/pass-gdb12.4.mi")"
bench "warnings" "warning: Cuda API error detected: cudaMalloc returned (0x64)"
bench "sanitizer" "$(cat "$here/cases/62-supercomputer-regression-run.txt")"
bench "error lines" "ERROR: step 3400 failed: could not read shard 12 (invalid header)"
bench "one line" "$(cat "$here/cases/40-batch-run.txt")" '\n' ' '
bench "short lines" "1"
