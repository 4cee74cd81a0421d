#!/bin/sh
# tmt reads 0 as a pass, 1 as a failure and anything else as an error. A skip must be reported.
warpcheck check-package / "$@"
status=$?
[ $status -eq 4 ] || exit $status
tmt-report-result / SKIP
