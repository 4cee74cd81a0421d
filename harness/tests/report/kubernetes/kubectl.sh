#!/bin/bash
# Plays a cluster whose pods all run on one GPU, with files in the current folder. Only `patch` is real.
set -eu
case "$*" in
  patch*) exec "$REAL_KUBECTL" --kubeconfig=/dev/null "$@" ;;
  create*) cat >job.json ;;
  delete*) touch deleted ;;
  *go-template*)
    job=$(grep -o -m1 'warpcheck-[0-9a-f]*-1' job.json)
    for index in 0 1; do
      if [ -e "pod-$index.ran" ]; then
        echo "pod-$index $job/$index - Succeeded"
        continue
      fi
      printf '%s\n' "$job - job" "pod-$index $job/$index bundle running"
      # A pod is seen to run twice more once it has its bundle.
      [ ! -e "pod-$index.rounds" ] || echo >>"pod-$index.rounds"
      if [ -e "pod-$index.rounds" ] && [ "$(wc -l <"pod-$index.rounds")" = 2 ]; then
        echo end >>events && touch "pod-$index.ran"
      fi
    done
    ;;
  "exec --stdin"*) echo start >>events && touch "$3.rounds" ;;
  exec*) printf 'node-a:/dev/nvidia3 ' ;;
esac
