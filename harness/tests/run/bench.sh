#!/usr/bin/env bash
# Times `run` and `accept` on 3,000 and 30,000 cells, with a baseline entry for every ten. No GPU is
# granted, so each cell is skipped, and the time is that of planning, judging and storing. `accept`
# then takes the same cells as if a tenth had regressed. Each figure is the median of three.
#
# Usage: bench.sh WARPCHECK    (needs jq and a container engine)
set -euo pipefail

warpcheck=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
cd "$work"
export CUDA_VISIBLE_DEVICES='' TIMEFORMAT='%U %S'

mkdir own
# A prebuilt program needs no toolkit. A kernel would be compiled, even with no GPU.
cp /bin/true own/app
for number in $(seq 10); do
  echo "program = 'app'
tags = ['own']
steps = [{ break = 'k' }, { run = true, stops = { on = 'device' } }, { print = 'i', is = 1 }]" >"own/s$number.toml"
done

# Prints the seconds of processor time of a command that must exit with $1.
measure() {
  for _ in 1 2 3; do
    cp accepted.toml warpcheck-baseline.toml
    local code=0
    { time "$warpcheck" "${@:2}" >log 2>&1; } 2>used || code=$?
    [[ $code == "$1" ]] || { tail log >&2 && exit 1; }
    awk '{ printf "%.2f\n", $1 + $2 }' used
  done | sort -n | sed -n 2p
}

echo "| Cells | Entries | \`run\`, s of CPU | \`accept\`, s of CPU |"
echo "|---|---|---|---|"
for stacks in 300 3000; do
  rm -rf warpcheck-baseline.toml snapshots
  echo "scenario-paths = 'own'
sandbox = 'container'
matrix = { toolkits = '13.2', tags = 'own', images = [$(seq -f '"image%g"' -s, "$stacks")] }" >warpcheck.toml
  "$warpcheck" run --allow-skips >log 2>&1
  jq '.cells[] |= (.stack.arch = "sm_90" | .outcome = "pass" | .verdict = "ok" | .snapshot = "1. run")' \
    warpcheck-out/run.json >passes.json
  jq '(.cells[] | select(.scenario == "s1")) |= (.outcome = "hang" | .verdict = "regressed" | del(.snapshot))' \
    passes.json >regressed.json
  "$warpcheck" accept passes.json >log
  cp warpcheck-baseline.toml accepted.toml
  run=$(measure 4 run)
  accept=$(measure 0 accept regressed.json)
  echo "| $((stacks * 10)) | $(grep -c '^\[\[entry' accepted.toml) | $run | $accept |"
done
