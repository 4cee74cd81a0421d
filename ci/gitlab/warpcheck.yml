# Tests CUDA debugging on one runner, in pipelines that a schedule or a person starts.
#
# warpcheck is on no package index. Commit its wheel in the folder `wheels`, or set the CI/CD
# variable WARPCHECK_WHEELS to another folder or to the wheel's URL.
warpcheck:
  # Put the tag of your GPU runner here. A shell executor needs python3 with venv.
  # tags: [gpu]
  image: python:3-bookworm
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  needs: []
  timeout: 1h
  script:
    - python3 -m venv --clear .warpcheck-venv
    - |
      .warpcheck-venv/bin/pip install --no-index --find-links "${WARPCHECK_WHEELS:-wheels}" warpcheck ||
        { echo "Commit warpcheck's wheel in wheels/, or set WARPCHECK_WHEELS to its URL."; exit 2; }
    # It keeps to warpcheck.lock, and builds only for the runner's own GPU. A runner whose GPU or
    # driver has failed must turn red, so only one that has neither gets the stored stops.
    - |
      if command -v nvidia-smi || grep -qs 0x10de /sys/bus/pci/devices/*/vendor; then
        .warpcheck-venv/bin/warpcheck run --time-limit 50m
      else
        .warpcheck-venv/bin/warpcheck run --time-limit 50m --driver stored
      fi
  after_script:
    - .warpcheck-venv/bin/warpcheck report warpcheck-out --format junit >warpcheck.xml
    - .warpcheck-venv/bin/warpcheck report warpcheck-out --format html >warpcheck.html
  artifacts:
    when: always
    paths: [warpcheck.html, warpcheck.lock, warpcheck-out]
    reports:
      junit: warpcheck.xml
    expire_in: 30 days
