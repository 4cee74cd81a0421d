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
nights=("$history"/night-[0-9]*T[0-9]*.[0-9]*.json)
reports=(index.html summary.md junit.xml diff.txt)
for name in "${reports[@]}"; do
  if [[ -L $site/$name || (-e $site/$name && ! -f $site/run/run.json) ]]; then
    echo "error: this script did not write $site/$name; move it, or name another SITE" >&2
    exit 2
  fi
done
staged=$(mktemp -d -- "$site/.publishing-XXXXXX")
trap 'rm -rf -- "$staged" "$history/.night-$$"' EXIT

# Merges the given runs, sets `code`, and exits if no merged run was written.
merge() {
  # If this night fails, the site must not go on showing the last one.
  (cd -- "$site" && rm -f -- "${reports[@]}")
  code=0
  printed=$("$warpcheck" merge --out "$site/run" --max-age "${hours}h" "${expect[@]}" -- "$@") || code=$?
  [[ $printed ]] || exit $((code ? code : 3))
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

"$warpcheck" report --format html --history "${nights[@]}" -- "$site/run" >"$staged/index.html"
"$warpcheck" report --format markdown --history "${nights[@]}" -- "$site/run" >"$staged/summary.md"
"$warpcheck" report --format junit -- "$site/run" >"$staged/junit.xml"
if ((${#nights[@]})); then
  # The baseline decides the exit code, not last night. Only bad input stops the script.
  "$warpcheck" diff -- "${nights[-1]}" "$site/run" >"$staged/diff.txt" || (($? != 2))
fi
mv -- "$staged"/* "$site"

cp -- "$site/run/run.json" "$history/.night-$$"
mv -- "$history/.night-$$" "$history/night-$(date -u +%Y%m%dT%H%M%S.%N).json"
for ((old = 0; old <= ${#nights[@]} - keep; old++)); do
  rm -- "${nights[old]}"
done
exit "$code"
