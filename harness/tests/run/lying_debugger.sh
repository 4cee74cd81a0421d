#!/bin/bash
# A real cuda-gdb, except that it shows 19 for a variable that holds 18. $REAL is its folder.
export LD_LIBRARY_PATH=$REAL/lib
"$REAL/bin/cuda-gdb" "$@" | sed --unbuffered 's/\^done,value="18"/^done,value="19"/'
