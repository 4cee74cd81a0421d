#!/usr/bin/env bash
# The checks before a release that take too long for .ci/run. Commit first, since some of them test
# the last commit and others the working tree.
#
# Usage: ci/release/check.sh [CHECK...]    (all of them by default)
#   x86_64, aarch64  build the release files into $DIST, which is target/dist by default
#   wheel            install this machine's wheel from $DIST
#   checkout, pip    install with pip, from the checkout or from a git URL
#   git, crate       install with cargo, from a git URL or from `cargo package`'s crates
# Each installed program runs scenarios outside the checkout, on the host and in containers. The
# checks need cargo, micromamba, python3 with venv and Docker, and no GPU.
set -euo pipefail

readonly CHECKS=(x86_64 wheel aarch64 checkout pip git crate)

root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
chmod 755 "$work"
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
dist=$(realpath -m "${DIST:-$root/target/dist}")

# Usage: run_scenarios FOLDER COMMAND... The folder gets the results, and a cache that only these
# checks have filled.
run_scenarios() {
  local home=$1
  shift
  env --chdir="$home" WARPCHECK_CACHE="$home/cache" "$@" --toolkit 13.2
  # Where skips are allowed, the exit code alone does not show that a debugger ran.
  grep -q '"outcome": "pass"' "$home/warpcheck-out/run.json"
}

smoke_test() {
  local program=$1 host=$work/on-host containers=$work/in-containers as_user=()
  mkdir -p "$host" "$containers"
  # Root would hide a file that only its owner can read.
  if ((EUID == 0)); then
    chown nobody "$host"
    as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
  fi
  run_scenarios "$host" HOME="$host" "${as_user[@]}" \
    "$program" run --sandbox host --driver host --tag no-gpu --allow-skips
  # This runs as the caller, who may use Docker.
  run_scenarios "$containers" "$program" run --sandbox container --driver stored --tag smoke
  env --chdir="$work" "$program" report "$host/warpcheck-out" --format html >/dev/null
  rm -r "$host/warpcheck-out" "$containers/warpcheck-out"
}

# Has later builds use the target folder NAME, and keeps only the dependencies in it. Cargo goes by
# versions and files' times, so it could take warpcheck's own crates from another check's build, and
# miss a file that this check's copy lacks.
share_dependencies() {
  export CARGO_TARGET_DIR=$target/$1
  cargo clean --quiet --release --workspace --manifest-path "$root/Cargo.toml"
}

# Without --no-cache-dir, pip would install the wheel that it built from the same commit before.
pip_install() {
  local venv=$work/$1
  shift
  python3 -m venv "$venv"
  "$venv/bin/pip" install --no-cache-dir "$@"
}

install_wheel() {
  local binary licences
  binary=$dist/warpcheck-$(uname -m)-linux
  pip_install wheel --no-index "$dist"/warpcheck-*_"$(uname -m)".whl
  # So the tests of the wheel's program hold for the plain binary too.
  cmp "$work/wheel/bin/warpcheck" "$binary"
  licences=$(echo "$work"/wheel/lib/*/site-packages/warpcheck-*.dist-info/licenses)
  cmp "$licences/LICENSE" "$root/LICENSE"
  cmp "$licences/THIRD-PARTY.yaml" "$binary.licenses.yaml"
  cmp "$licences/RUST.html" "$binary.rust-licenses.html"
  env --chdir="$dist" sha256sum --check --quiet "$binary.sha256"
}

# Installs as from a registry. A folder that holds the packaged crates and their dependencies stands
# in for it. Cargo builds a dependency anew when its path changes, so that folder is kept, and the
# other checks' builds cannot serve.
install_packaged_crates() {
  share_dependencies from-registry
  local registry=$CARGO_TARGET_DIR/registry crate
  cd "$root"
  rm -rf "$CARGO_TARGET_DIR/package" "$registry"/warpcheck-*
  cargo package --locked --no-verify --workspace --exclude warpcheck-testing
  cargo vendor --locked --quiet --respect-source-config --versioned-dirs "$registry" >/dev/null
  for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xf "$crate" -C "$registry"
    printf '{"files": {}, "package": "%s"}' "$(sha256sum "$crate" | cut -d' ' -f1)" \
      >"$registry/$(basename "$crate" .crate)/.cargo-checksum.json"
  done
  cd "$work"
  cargo install --locked --root "$work/crate" warpcheck \
    --config 'source.crates-io.replace-with="packaged"' --config "source.packaged.directory=\"$registry\""
}

# Puts the program in $work/CHECK/bin.
install_program() {
  case $1 in
    wheel) install_wheel ;;
    checkout)
      share_dependencies from-source
      pip_install checkout --verbose "$root"
      ;;
    pip)
      share_dependencies from-source
      pip_install pip --verbose "git+file://$root@$(git -C "$root" rev-parse HEAD)"
      ;;
    git)
      share_dependencies from-source
      cargo install --locked --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" \
        --root "$work/git" warpcheck
      ;;
    crate) install_packaged_crates ;;
  esac
}

(($#)) || set -- "${CHECKS[@]}"
for name; do
  if [[ " ${CHECKS[*]} " != *" $name "* ]]; then
    echo "usage: check.sh [CHECK...], where the checks are: ${CHECKS[*]}" >&2
    exit 2
  fi
done
for name; do
  SECONDS=0
  case $name in
    x86_64 | aarch64) "$root/ci/release/build.sh" "$name" "$dist" ;;
    *)
      # The subshell keeps one check's working folder and target folder from the next.
      (install_program "$name")
      smoke_test "$work/$name/bin/warpcheck"
      ;;
  esac
  echo "ok: $name, in $SECONDS s"
done
