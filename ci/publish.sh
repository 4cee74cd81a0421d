#!/usr/bin/env bash
# The last job of a nightly pipeline: merges what the runners delivered, and writes the reports.
#
# Usage: publish.sh RUNS SITE HISTORY RUNNER...
#   RUNS     holds the folder of each run that arrived, at any depth
#   SITE     gets run/, index.html, summary.md, junit.xml and, after the first night, diff.txt
#   HISTORY  keeps the newest nights ($NIGHTS, or 30) from one pipeline to the next
#   RUNNER   a runner name that must be among the runs
#
# It exits as `warpcheck merge` does, and writes the reports whatever the runs found.
set -euo pipefail
shopt -s nullglob globstar
export LC_ALL=C

if (($# < 4)); then
  echo "usage: publish.sh RUNS SITE HISTORY RUNNER..." >&2
  exit 2
fi
runs=$1 site=$2 history=$3
shift 3
warpcheck=${WARPCHECK:-warpcheck}
mkdir -p -- "$site" "$history"
rm -f -- "$site/run/run.json" "$site/diff.txt"

code=0
"$warpcheck" merge --out "$site/run" "${@/#/--expect=}" -- "$runs"/**/run.json || code=$?
[[ -f $site/run/run.json ]] || exit "$code"

nights=("$history"/night-*.json)
"$warpcheck" report --format html --history "${nights[@]}" -- "$site/run" >"$site/index.html"
"$warpcheck" report --format markdown --history "${nights[@]}" -- "$site/run" >"$site/summary.md"
"$warpcheck" report --format junit -- "$site/run" >"$site/junit.xml"
if ((${#nights[@]})); then
  # The baseline decides the exit code, not last night.
  "$warpcheck" diff -- "${nights[-1]}" "$site/run" >"$site/diff.txt" || true
fi

cp -- "$site/run/run.json" "$history/night-$(date -u +%Y%m%dT%H%M%S.%N).json"
for ((old = 0; old <= ${#nights[@]} - ${NIGHTS:-30}; old++)); do
  rm -- "${nights[old]}"
done
exit "$code"
