#!/bin/sh
# tmt reads exit code 0 as a pass, 1 as a failure and any other as an error. To report a skip, this
# script writes its own result.
warpcheck check-package / --live --out "$TMT_TEST_DATA/warpcheck"
case $? in
  0) result=pass ;;
  1) result=fail ;;
  4) result=skip ;;
  *) result=error ;;
esac
echo "[{name: /, result: $result}]" >"$TMT_TEST_DATA/results.yaml"
