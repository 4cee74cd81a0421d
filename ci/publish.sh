#!/usr/bin/env bash
# The last job of a nightly pipeline: merges what the runners delivered, and writes the reports.
#
# Usage: publish.sh RUNS SITE HISTORY RUNNER...
#   RUNS     holds the folder of each run that arrived, at any depth
#   SITE     gets run/, index.html, summary.md, junit.xml and, after the first night, diff.txt
#   HISTORY  keeps the newest nights ($NIGHTS, or 30) from one pipeline to the next
#   RUNNER   a runner name that must be among the runs
#
# A run that began $MAX_AGE_HOURS (or 18) hours before the newest counts as missing.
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
expect=("${@/#/--expect=}") keep=${NIGHTS:-30} hours=${MAX_AGE_HOURS:-18}
if ! [[ $keep =~ ^[1-9][0-9]*$ && $hours =~ ^[1-9][0-9]*$ ]]; then
  echo "error: NIGHTS and MAX_AGE_HOURS must be numbers from 1 up" >&2
  exit 2
fi
mkdir -p -- "$site" "$history"
nights=("$history"/night-*.json)

# Merges the given runs, sets `code`, and exits if no merged run was written.
merge() {
  # If this night fails, the site must not go on showing the last one.
  rm -f -- "$site"/{run/run.json,index.html,summary.md,junit.xml,diff.txt}
  code=0
  printed=$("$warpcheck" merge --out "$site/run" --max-age "${hours}h" "${expect[@]}" -- "$@") || code=$?
  [[ -f $site/run/run.json ]] || exit $((code ? code : 3))
}

merge "$runs"/**/run.json

# `merge` compares the runs only with each other, so it cannot tell that all of them are old.
# Publishing a recent night again, as a repeated job does, is allowed.
started=$(sed -n 's/^  "started": "\(.*\)",$/\1/p' "$site/run/run.json")
started=$(date -d "${started:?}" +%s)
for night in "${nights[@]}"; do
  if (($(date +%s) - started > hours * 3600)) && cmp -s -- "$night" "$site/run/run.json"; then
    echo "The runs in $runs were published on an earlier night, so they are left out." >&2
    merge
    break
  fi
done
echo "$printed"

"$warpcheck" report --format html --history "${nights[@]}" -- "$site/run" >"$site/index.html"
"$warpcheck" report --format markdown --history "${nights[@]}" -- "$site/run" >"$site/summary.md"
"$warpcheck" report --format junit -- "$site/run" >"$site/junit.xml"
if ((${#nights[@]})); then
  # The baseline decides the exit code, not last night. Only bad input stops the script.
  "$warpcheck" diff -- "${nights[-1]}" "$site/run" >"$site/diff.txt" || (($? != 2))
fi

cp -- "$site/run/run.json" "$history/night-$(date -u +%Y%m%dT%H%M%S.%N).json"
for ((old = 0; old <= ${#nights[@]} - keep; old++)); do
  rm -- "${nights[old]}"
done
exit "$code"
