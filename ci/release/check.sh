#!/usr/bin/env bash
# The checks before a release that take too long for .ci/run. They test the last commit.
#
# Usage: ci/release/check.sh [crate] [git] [x86_64] [aarch64]    (all four by default)
#   crate, git  install from `cargo package`'s crates or a git URL, and run the smoke test
#   x86_64      build the release binary, and run the smoke test
#   aarch64     build the release binary
# The smoke test runs the no-gpu scenarios outside the checkout, and never as root. It needs
# conda-forge, and no GPU.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
chmod 755 "$work"
# One folder for both installs, so that the dependencies are built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

smoke_test() {
  local program=$1 home=$work/home as_user=()
  mkdir -p "$home"
  printf '[matrix]\ndrivers = ["host"]\ntoolkits = ["13.2"]\n' >"$home/warpcheck.toml"
  if ((EUID == 0)); then
    chown -R nobody "$home"
    as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
  fi
  local job=("${as_user[@]}" env --chdir="$home" --unset=XDG_CACHE_HOME HOME="$home"
    WARPCHECK_CACHE="$home/cache" "$program")
  "${job[@]}" run --sandbox host --tag no-gpu --allow-skips
  # With skips allowed, the exit code alone does not show that a debugger ran.
  grep -q '"outcome": "pass"' "$home/warpcheck-out/run.json"
  "${job[@]}" report warpcheck-out --format html >/dev/null
  rm -r "$home/warpcheck-out"
}

# Installs as from a registry. A folder that holds the packaged crates and their dependencies stands
# in for it.
install_packaged_crates() (
  cd "$root"
  local registry=$work/registry crate
  rm -rf "$CARGO_TARGET_DIR/package"
  cargo package --locked --no-verify --workspace --exclude warpcheck-testing
  cargo vendor --locked --quiet --respect-source-config "$registry" >/dev/null
  for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xf "$crate" -C "$registry"
    printf '{"files": {}, "package": "%s"}' "$(sha256sum "$crate" | cut -d' ' -f1)" \
      >"$registry/$(basename "$crate" .crate)/.cargo-checksum.json"
  done
  cd "$work"
  cargo install --locked --root "$work/crate" warpcheck \
    --config 'source.crates-io.replace-with="packaged"' --config "source.packaged.directory=\"$registry\""
  rm -r "$registry"
)

check() {
  case $1 in
    crate)
      install_packaged_crates
      smoke_test "$work/crate/bin/warpcheck"
      ;;
    git)
      cargo install --locked --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" \
        --root "$work/git" warpcheck
      smoke_test "$work/git/bin/warpcheck"
      ;;
    x86_64)
      "$root/ci/release/build.sh" x86_64 "$work/dist"
      smoke_test "$work/dist/warpcheck-x86_64-linux"
      ;;
    aarch64) "$root/ci/release/build.sh" aarch64 "$work/dist" ;;
    *) echo "usage: check.sh [crate] [git] [x86_64] [aarch64]" >&2 && exit 2 ;;
  esac
}

(($#)) || set -- crate git x86_64 aarch64
for name; do
  check "$name"
  echo "ok: $name"
done
