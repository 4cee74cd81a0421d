#!/usr/bin/env bash
# Times report, diff and merge on 1,000 and 10,000 cells: copies of a real run's, under other
# runner names. Each figure is the median of three. `jq length` on the same file is given for comparison.
#
# Usage: bench.sh WARPCHECK RUN    (needs jq and GNU time)
set -euo pipefail

warpcheck=$(realpath "$1")
source=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
cd "$work"

for cells in 1000 10000; do
  cp -r "$source" copies
  jq --argjson cells "$cells" '.cells as $real | .cells = [range($cells) as $at
    | $real[$at % ($real | length)] | .stack.runner = "runner-\($at / ($real | length) | floor)"]' \
    "$source/run.json" >copies/run.json
  # This gives every cell a transcript file of its own.
  "$warpcheck" merge copies --out "$cells" >/dev/null || [[ -f $cells/run.json ]]
  rm -r copies
  jq '.cells[] |= (.facts.module_version = "999" | .snapshot += "more\n")' "$cells/run.json" >"$cells/later.json"
  for half in 0 1; do
    jq --argjson half "$half" '.cells |= [.[range($half; length; 2)]]' "$cells/run.json" >"$cells/$half.json"
  done
done

# Prints milliseconds of wall time and of CPU, and megabytes, for a command in a run's folder.
measure() {
  local start
  for _ in 1 2 3; do
    rm -rf merged
    start=$(date +%s%N)
    env --chdir="$1" time --quiet --format='%U %S %M' --output="$work/used" "${@:2}" >output ||
      [[ -s output ]]
    awk -v wall=$(($(date +%s%N) - start)) '{ printf "%d %d %d\n", wall / 1e6, ($1 + $2) * 1000, $3 / 1000 }' used
  done | sort -n | sed -n 2p
}

row() {
  local small small_cpu large large_cpu megabytes
  read -r small small_cpu _ < <(measure 1000 "${@:2}")
  read -r large large_cpu megabytes < <(measure 10000 "${@:2}")
  echo "| \`$1\` | $small ($small_cpu) | $large ($large_cpu) | $(jq -n "$large * 10 / $small | round / 10") | $megabytes |"
}

echo "| Command | 1,000 cells, ms (CPU) | 10,000 cells, ms (CPU) | Ratio | MB at 10,000 |"
echo "|---|---|---|---|---|"
for format in text html markdown junit json issue; do
  row "report --format $format" "$warpcheck" report . --format "$format"
done
row diff "$warpcheck" diff run.json later.json
row merge "$warpcheck" merge 0.json 1.json --out ../merged
row "jq length" jq length run.json
