#!/usr/bin/env bash
# Sends a bundle to a Slurm cluster as job arrays, waits for them, and merges what came back.
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: submit.sh --bundle FILE --out DIR (--partition NAME | --feature NAME)... [OPTION]... [-- RUN-ARGUMENT...]

  --partition NAME  One job array in this partition, under the runner name NAME
  --feature NAME    One job array on nodes with this feature, under the runner name NAME
  --shards N        Tasks in each array (default 1)
  --gres GRES       What each task asks for (default gpu:1)
  --sbatch OPTION   One more option for sbatch, such as --sbatch --time=30
  --allow-skips     As in `warpcheck run`
  --record-node     As in `warpcheck run`, with Slurm's name for the node
  --only NAME:K     Send only this task again, and merge it with what DIR holds
  --max-age TIME    With --only: as in `warpcheck merge`

The nodes must see FILE, DIR and warpcheck ($WARPCHECK, or the one on PATH) at the same paths.
It exits as `warpcheck merge` does: 4 if a task was lost or cancelled.

Examples:
  submit.sh --bundle night.bundle --out night --partition hopper --feature r580 --shards 4
  submit.sh --bundle night.bundle --out tonight --partition hopper -- --jobs 4 --reuse "$PWD/night"
USAGE
}

refuse() {
  echo "error: $1" >&2
  exit 2
}

# Slurm runs a copy of this script on the node, with `task` as its first argument.
task() {
  local warpcheck=$1 folder=$2/$SLURM_ARRAY_TASK_ID shards=$3 code=0
  shift 3
  echo "task $SLURM_ARRAY_TASK_ID/$shards, granted CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES-}"
  export WARPCHECK_NODE=${SLURMD_NODENAME-}
  "$warpcheck" run --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$folder" "$@" || code=$?
  # A cancelled task never gets here.
  echo "$code" >"$folder.exit"
  exit "$code"
}

parse() {
  while (($#)); do
    case $1 in
      -h | --help) usage && exit ;;
      --) run_arguments+=("${@:2}") && break ;;
      --allow-skips) allow_skips=("$1") && shift && continue ;;
      --record-node) run_arguments+=("$1") && shift && continue ;;
      --bundle) bundle=${2-} ;;
      --out) out=${2-} ;;
      --shards) shards=${2-} ;;
      --gres) gres=${2-} ;;
      --sbatch) sbatch_options+=("${2-}") ;;
      --max-age) max_age=(--max-age "${2-}") ;;
      --only) only+=("${2-}") ;;
      --partition) runners+=("${2-}") && placements+=("--partition=${2-}") ;;
      --feature) runners+=("${2-}") && placements+=("--constraint=${2-}") ;;
      *) refuse "unknown argument $1; see --help" ;;
    esac
    shift 2 || refuse "$1 needs a value"
  done
}

validate() {
  local name seen=" "
  [[ -f $bundle ]] || refuse "--bundle needs a file that \`warpcheck bundle\` wrote"
  [[ $out ]] || refuse "--out needs a folder"
  [[ $shards =~ ^[1-9][0-9]{0,3}$ ]] || refuse "--shards needs a number from 1 to 9999"
  ((${#runners[@]})) || refuse "name a --partition or a --feature"
  for name in "${runners[@]}"; do
    [[ $name =~ ^[[:alnum:]][[:alnum:]_.-]*$ ]] || refuse "\`$name\` is not one partition or feature"
    [[ $seen != *" $name "* ]] || refuse "\`$name\` is named twice"
    seen+="$name "
  done
  for name in ${only[@]+"${only[@]}"}; do
    if ! [[ $name =~ ^([^:\ ]+):([1-9][0-9]{0,3})$ && $seen == *" ${BASH_REMATCH[1]} "* ]] ||
      ((BASH_REMATCH[2] > shards)); then
      refuse "--only $name is not a task of this command"
    fi
  done
  warpcheck=$(command -v "${WARPCHECK:-warpcheck}") || refuse "no warpcheck on PATH or in \$WARPCHECK"
  command -v sbatch >/dev/null || refuse "no sbatch on PATH"
  mkdir -p -- "$out" || exit 3
  warpcheck=$(realpath -s -- "$warpcheck") bundle=$(realpath -s -- "$bundle") out=$(realpath -s -- "$out")
}

# Leaves a run with no results in the folder $1. warpcheck keeps the last finished run in previous/,
# and refuses a folder in which the user's files have a run's names.
mark_incomplete() {
  local code=0
  "${WARPCHECK:-warpcheck}" merge --out "$1" --expect "${2:-any}" >/dev/null || code=$?
  ((code == 4)) || exit "$code"
}

submit() {
  local runner=$1 placement=$2 folder=$out/tasks/$1 array="" index job
  for ((index = 1; index <= shards; index++)); do
    if ((${#only[@]} == 0)) || [[ " ${only[*]} " == *" $runner:$index "* ]]; then
      # An earlier night's results must never be merged in place of a task that is lost.
      [[ ! -e $folder/$index ]] || mark_incomplete "$folder/$index" "$runner"
      rm -f -- "$folder/$index.exit"
      array+=,$index
    fi
  done
  [[ $array ]] || return 0
  mkdir -p -- "$folder"
  if job=$(sbatch --parsable --job-name="warpcheck-$runner" --array="${array#,}" "$placement" \
    --gres="$gres" --output="${folder//%/%%}/%a.log" ${sbatch_options[@]+"${sbatch_options[@]}"} \
    "$0" task "$warpcheck" "$folder" "$shards" --bundle "$bundle" --runner "$runner" \
    ${allow_skips[@]+"${allow_skips[@]}"} ${run_arguments[@]+"${run_arguments[@]}"}); then
    # With --clusters, the number is followed by the cluster's name, and means nothing elsewhere.
    submitted+=("$job")
    echo "$runner: job ${job%%;*}, tasks ${array#,}" >&2
  else
    echo "$runner: Slurm refused the job" >&2
  fi
}

# Runs a command of Slurm's on the cluster that has the job $1.
on_cluster_of() {
  if [[ $1 == *";"* ]]; then "$2" --clusters="${1#*;}" "${@:3}"; else "${@:2}"; fi
}

# If the controller does not answer, it is asked again up to 30 times.
wait_for_job() {
  local queue pause=1 failures=0
  while true; do
    if queue=$(on_cluster_of "$1" squeue --all --noheader --user="$(id -u)" --format=%F); then
      grep -qxF -- "${1%%;*}" <<<"$queue" || return 0
      failures=0
    elif ((++failures == 30)); then
      return 0
    fi
    sleep $((pause++ < 100 ? pause / 5 + 1 : 20)) &
    wait $!
  done
}

cancel() {
  local job
  for job in ${submitted[@]+"${submitted[@]}"}; do
    on_cluster_of "$job" scancel "${job%%;*}" || true
  done
  exit 4
}

merge() {
  local runner index folder arguments=() task_failed=0 code=0
  for runner in "${runners[@]}"; do
    arguments+=(--expect "$runner")
    for ((index = 1; index <= shards; index++)); do
      folder=$out/tasks/$runner/$index
      [[ -f $folder/run.json ]] && arguments+=("$folder")
      if ! [[ -f $folder/run.json && -f $folder.exit ]]; then
        echo "$runner:$index did not finish (see $folder.log); to send it again, add --only $runner:$index" >&2
      elif grep -qxvE '[0145]' "$folder.exit"; then
        echo "$runner:$index ended with an error (see $folder.log)" >&2
        task_failed=1
      fi
    done
  done
  # Without --only, every result is from these jobs, however long some of them were queued.
  ((${#only[@]})) || max_age=(--max-age 10y)
  "$warpcheck" merge --out "$out" ${allow_skips[@]+"${allow_skips[@]}"} \
    ${max_age[@]+"${max_age[@]}"} "${arguments[@]}" || code=$?
  # A task can fail after its last cell, which its run does not show.
  return $((task_failed && (code == 0 || code == 5) ? 3 : code))
}

[[ ${1-} != task ]] || task "${@:2}"

# `${list[@]+...}` is for bash 4.2, which treats an empty list as unset.
bundle="" out="" shards=1 gres=gpu:1
runners=() placements=() only=() max_age=() sbatch_options=() allow_skips=() run_arguments=() submitted=()
parse "$@"
# If this command is refused or cancelled, the last merged run must not pass for its result.
if [[ -e $out/run.json ]] && ((${#only[@]} == 0)); then mark_incomplete "$out" "${runners[0]-}"; fi
validate
if [[ -e $out/run.json ]] && ((${#only[@]})); then mark_incomplete "$out" "${runners[0]}"; fi
trap cancel INT TERM
for at in "${!runners[@]}"; do
  submit "${runners[at]}" "${placements[at]}"
done
for job in ${submitted[@]+"${submitted[@]}"}; do
  wait_for_job "$job"
done
merge
