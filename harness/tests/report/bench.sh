#!/usr/bin/env bash
# Times report, diff and merge on 1,000 and 10,000 cells: copies of a real run's, under other
# runner names. Each figure is the median of five. `jq length` on the same file is the yardstick.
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

# Prints milliseconds and megabytes, for a command that runs in a run's folder.
measure() {
  local start
  for _ in 1 2 3 4 5; do
    rm -rf merged
    start=$(date +%s%N)
    env --chdir="$1" time --quiet --format=%M --output="$work/peak" "${@:2}" >output || [[ -s output ]]
    echo "$((($(date +%s%N) - start) / 1000000)) $(($(<peak) / 1000))"
  done | sort -n | sed -n 3p
}

row() {
  local small large megabytes
  read -r small _ < <(measure 1000 "${@:2}")
  read -r large megabytes < <(measure 10000 "${@:2}")
  echo "| \`$1\` | $small ms | $large ms | $(jq -n "$large * 10 / $small | round / 10") | $megabytes MB |"
}

echo "| Command | 1,000 cells | 10,000 cells | Ratio | Peak memory at 10,000 |"
echo "|---|---|---|---|---|"
for format in text html markdown junit json issue; do
  row "report --format $format" "$warpcheck" report . --format "$format"
done
row diff "$warpcheck" diff run.json later.json
row merge "$warpcheck" merge 0.json 1.json --out ../merged
row "jq length" jq length run.json
