#!/usr/bin/env bash
# The checks before a release that take too long for .ci/run. They test the last commit.
#
# Usage: ci/release/check.sh [CHECK...]    (all of them by default)
#   crate, git       install with cargo, from `cargo package`'s crates or a git URL; the smoke test
#   pip              install with pip from a git URL; the smoke test
#   x86_64, aarch64  build the release files into $DIST, which is target/dist by default
#   wheel            install this machine's wheel from $DIST; the smoke test, and a run in a container
# The smoke test runs the no-gpu scenarios outside the checkout, and never as root. The checks need
# conda-forge, python3 with venv and Docker, and no GPU.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
chmod 755 "$work"
# One folder for all installs, so that the dependencies are built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
dist=$(realpath -m "${DIST:-$root/target/dist}")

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

check_wheel() {
  local binary program=$work/wheel/bin/warpcheck
  binary=$dist/warpcheck-$(uname -m)-linux
  python3 -m venv "$work/wheel"
  "$work/wheel/bin/pip" install --no-index --find-links "$dist" warpcheck
  # So the tests of the wheel's program hold for the plain binary too.
  cmp "$program" "$binary"
  cmp "$work"/wheel/lib/*/site-packages/warpcheck-*.dist-info/licenses/THIRD-PARTY.yaml "$binary.licenses.yaml"
  smoke_test "$program"
  env --chdir="$work" "$program" run --sandbox container --driver stored --toolkit 13.2 --tag smoke
}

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
    pip)
      python3 -m venv "$work/pip"
      "$work/pip/bin/pip" install "git+file://$root@$(git -C "$root" rev-parse HEAD)"
      smoke_test "$work/pip/bin/warpcheck"
      ;;
    x86_64 | aarch64) "$root/ci/release/build.sh" "$1" "$dist" ;;
    wheel) check_wheel ;;
    *) echo "usage: check.sh [crate] [git] [pip] [x86_64] [aarch64] [wheel]" >&2 && exit 2 ;;
  esac
}

(($#)) || set -- crate git pip x86_64 aarch64 wheel
for name; do
  check "$name"
  echo "ok: $name"
done
