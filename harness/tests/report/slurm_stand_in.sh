#!/bin/sh
# Plays sbatch and squeue for a job 7 on another cluster, which is seen in its queue once.
case "${0##*/} $*" in
  sbatch*) echo '7;gpu' ;;
  "squeue --clusters=gpu "*)
    [ -e asked ] || echo 7
    echo gpu >>asked
    ;;
esac
