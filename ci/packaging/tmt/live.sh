#!/bin/sh
# tmt reads exit code 0 as a pass and any but 1 as an error, so a skip takes a result of our own.
warpcheck check-package / --live --out "$TMT_TEST_DATA/warpcheck"
case $? in
  0) result=pass ;;
  1) result=fail ;;
  4) result=skip ;;
  *) result=error ;;
esac
echo "[{name: /, result: $result}]" >"$TMT_TEST_DATA/results.yaml"
