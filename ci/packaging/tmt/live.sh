#!/bin/sh
# tmt reads exit code 0 as a pass, 1 as a failure and any other as an error. To report a skip, this
# script writes its own result.
warpcheck check-package / --live --out "$TMT_TEST_DATA/warpcheck"
case $? in
  0) result=pass ;;
  1) result=fail ;;
  # A machine with a GPU should have proven something, so an incomplete check is no skip there.
  4) if [ -e /dev/nvidiactl ]; then result=error; else result=skip; fi ;;
  *) result=error ;;
esac
echo "[{name: /, result: $result}]" >"$TMT_TEST_DATA/results.yaml"
