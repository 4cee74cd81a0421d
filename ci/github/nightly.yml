# Copy this to .github/workflows/, and ci/publish.sh to ci/, in the repository that holds your
# warpcheck.toml. Set the variable WARPCHECK_URL to the address of a release binary.
name: warpcheck nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: warpcheck-nightly

env:
  # Each kind of GPU runner, by its label. The label is its runner name in the results too.
  RUNNERS: ampere hopper

jobs:
  bundle:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    outputs:
      runners: ${{ steps.runners.outputs.list }}
    steps:
      - uses: actions/checkout@v7
      - id: runners
        run: jq -rn '"list=\(env.RUNNERS | [scan("[^ ]+")])"' >>"$GITHUB_OUTPUT"
      - name: Get warpcheck
        env:
          WARPCHECK_URL: ${{ vars.WARPCHECK_URL }}
        run: curl --fail --location --output warpcheck "$WARPCHECK_URL" && chmod +x warpcheck
      - uses: actions/upload-artifact@v7
        with:
          name: program
          path: warpcheck
          # `publish` needs it, and can wait two days for the job of a runner that is offline.
          retention-days: 4
      - run: ./warpcheck bundle --update --out night.bundle
      # A bundle holds NVIDIA's files: keep this repository's artifacts private.
      - uses: actions/upload-artifact@v7
        with:
          name: bundle
          path: night.bundle
          compression-level: 0
          retention-days: 4

  run:
    needs: bundle
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(needs.bundle.outputs.runners) }}
        shard: [1, 2]
    runs-on: [self-hosted, "${{ matrix.runner }}"]
    # The time in the queue does not count.
    timeout-minutes: 60
    env:
      NAME: ${{ matrix.runner }}
      SHARD: ${{ matrix.shard }}/2
    steps:
      # The runner's own temporary folder is emptied for each job; its workspace is not.
      - uses: actions/download-artifact@v8
        with:
          name: program
          path: ${{ runner.temp }}
      - uses: actions/download-artifact@v8
        with:
          name: bundle
          path: ${{ runner.temp }}
      # Last night's merged run, for --reuse. If there is none, every cell runs.
      - uses: actions/cache/restore@v6
        with:
          path: site/run
          key: warpcheck-run-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: warpcheck-run-
      # Only `publish` decides whether the night passes.
      - name: Run
        continue-on-error: true
        working-directory: ${{ runner.temp }}
        run: |
          chmod +x warpcheck
          # Drop --jobs to give each session the GPU alone, and --reuse to run every cell every night.
          ./warpcheck run --bundle night.bundle --runner "$NAME" --shard "$SHARD" --time-limit 50m \
            --jobs 4 --reuse "$GITHUB_WORKSPACE/site/run"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: run-${{ matrix.runner }}-${{ matrix.shard }}
          path: ${{ runner.temp }}/warpcheck-out
          if-no-files-found: error
          overwrite: true

  # Generated kernels, with new seeds each night. It builds on the runner, so that it can reduce.
  explore:
    needs: [bundle, run]
    if: ${{ !cancelled() && needs.bundle.result == 'success' }}
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(needs.bundle.outputs.runners) }}
    runs-on: [self-hosted, "${{ matrix.runner }}"]
    timeout-minutes: 45
    env:
      NAME: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: program
      - name: Explore
        run: |
          chmod +x warpcheck
          ./warpcheck explore --runner "$NAME" --seeds "$((GITHUB_RUN_NUMBER * 1000)).." \
            --jobs 4 --time-limit 30m
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: explore-${{ matrix.runner }}
          path: warpcheck-explore
          overwrite: true

  publish:
    needs: [bundle, run]
    if: ${{ !cancelled() && needs.bundle.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: program
      - uses: actions/download-artifact@v8
        with:
          pattern: run-*
          path: runs
      - uses: actions/cache/restore@v6
        with:
          path: history
          key: warpcheck-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: warpcheck-history-
      - name: Merge and report
        run: |
          chmod +x warpcheck
          read -ra runners <<<"$RUNNERS"
          WARPCHECK=./warpcheck ci/publish.sh runs site history "${runners[@]}"
      - name: Job summary
        if: ${{ !cancelled() }}
        run: cat site/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: site
          overwrite: true
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }}
        with:
          path: history
          key: warpcheck-history-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }}
        with:
          path: site/run
          key: warpcheck-run-${{ github.run_id }}-${{ github.run_attempt }}
