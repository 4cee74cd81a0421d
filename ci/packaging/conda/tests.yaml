# Paste into recipe.yaml. In a meta.yaml, the command goes under `test: commands:`.
# A test has no skips: any exit code but 0 fails the build. Leave --strict out, since conda keeps
# the driver's folder off the loader's path.
tests:
  - script:
      - warpcheck check-package "$PREFIX"
