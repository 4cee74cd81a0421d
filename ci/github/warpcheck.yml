# Tests CUDA debugging each night, on one runner.
#
# warpcheck is on no package index. Commit its wheel in the folder `wheels`, or set the repository
# variable WARPCHECK_WHEELS to another folder or to the wheel's URL.
name: warpcheck

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  warpcheck:
    # Put the label of your GPU runner here. It needs python3 with venv.
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - name: Install warpcheck
        env:
          WARPCHECK_WHEELS: ${{ vars.WARPCHECK_WHEELS }}
        run: |
          python3 -m venv --clear "$RUNNER_TEMP/warpcheck"
          "$RUNNER_TEMP/warpcheck/bin/pip" install --no-index --find-links "${WARPCHECK_WHEELS:-wheels}" warpcheck ||
            { echo "Commit warpcheck's wheel in wheels/, or set WARPCHECK_WHEELS to its URL."; exit 2; }
          echo "$RUNNER_TEMP/warpcheck/bin" >>"$GITHUB_PATH"
      # It keeps to warpcheck.lock, and builds only for the runner's own GPU. A runner whose GPU or
      # driver has failed must turn red, so only one that has neither gets the stored stops.
      - name: Run
        id: run
        run: |
          if command -v nvidia-smi || grep -qs 0x10de /sys/bus/pci/devices/*/vendor; then
            warpcheck run --time-limit 50m
          else
            warpcheck run --time-limit 50m --driver stored
          fi
      - name: Report
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        run: |
          warpcheck report warpcheck-out --format markdown >>"$GITHUB_STEP_SUMMARY"
          warpcheck report warpcheck-out --format html >warpcheck.html
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        with:
          name: warpcheck
          path: |
            warpcheck.html
            warpcheck.lock
            warpcheck-out
