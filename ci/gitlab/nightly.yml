# Copy this to .gitlab-ci.yml, and ci/publish.sh to ci/, in the project that holds your
# warpcheck.toml. Set the variable WARPCHECK_URL to the address of a release binary, and add a
# pipeline schedule.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

stages: [bundle, run, publish]

# Each kind of GPU runner, by its tag. The tag is its runner name in the results too.
.runners: &runners [ampere, hopper]

# Tells `publish` which runners to expect, from a machine that does not depend on them.
expect:
  stage: bundle
  image: buildpack-deps:bookworm-curl
  parallel:
    matrix:
      - RUNNER: *runners
  script:
    - mkdir -p expected && touch "expected/$RUNNER"
  artifacts:
    paths: [expected]
    expire_in: 2 days

bundle:
  stage: bundle
  image: buildpack-deps:bookworm-curl
  script:
    - curl --fail --location --output warpcheck "$WARPCHECK_URL"
    - chmod +x warpcheck
    - ./warpcheck bundle --update --out night.bundle
  artifacts:
    # This can be past the 100 MB that a self-managed GitLab allows by default.
    paths: [warpcheck, night.bundle]
    # A bundle holds NVIDIA's files, so the artifact must not be public.
    access: developer
    expire_in: 2 days

run:
  stage: run
  parallel:
    matrix:
      - RUNNER: *runners
        SHARD: ["1", "2"]
  tags: [$RUNNER]
  timeout: 1h
  # Only `publish` decides whether the night passes.
  allow_failure: true
  # Last night's merged run, for --reuse. If there is none, every cell runs.
  cache:
    key: warpcheck-run
    paths: [site/run]
    policy: pull
  script:
    # Drop --jobs to give each session the GPU alone, and --reuse to run every cell every night.
    # The folder has the pipeline's id, so that what an earlier night left here is never uploaded.
    - ./warpcheck run --bundle night.bundle --runner "$RUNNER" --shard "$SHARD/2"
      --jobs 4 --reuse site/run --time-limit 50m --out "runs/$CI_PIPELINE_ID/$RUNNER-$SHARD"
  artifacts:
    when: always
    paths: [runs/$CI_PIPELINE_ID/$RUNNER-$SHARD]
    expire_in: 1 week

# Generated kernels, with new seeds each night. It builds on the runner, so that it can reduce.
explore:
  stage: publish
  parallel:
    matrix:
      - RUNNER: *runners
  tags: [$RUNNER]
  dependencies: [bundle]
  timeout: 45m
  script:
    - ./warpcheck explore --runner "$RUNNER" --seeds "$((CI_PIPELINE_IID * 1000)).."
      --jobs 4 --time-limit 30m
  artifacts:
    when: always
    paths: [warpcheck-explore]
    expire_in: 30 days

publish:
  stage: publish
  image: buildpack-deps:bookworm-curl
  script:
    - WARPCHECK=./warpcheck ci/publish.sh "runs/$CI_PIPELINE_ID" site history $(ls expected)
  cache:
    - key: warpcheck-history
      paths: [history]
      when: always
    - key: warpcheck-run
      paths: [site/run]
      when: always
  artifacts:
    when: always
    paths: [site]
    reports:
      junit: site/junit.xml
    expire_in: 30 days
