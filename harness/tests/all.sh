#!/bin/bash
# Runs every test that needs no GPU, after installing the real tools that they drive.
# It needs Rust, root or sudo, a Docker engine that this user may use, and a Debian or Ubuntu system.
# Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/../.."

needs() {
  local what=$1
  shift
  "$@" >/dev/null || { echo "The tests need $what." >&2; exit 1; }
}
needs "Debian or Ubuntu" command -v apt-get
needs "Rust, with cargo on PATH" cargo --version
needs "a running Docker engine that this user may use, and the docker command" docker info
[ "$(id -u)" -eq 0 ] || needs "root or sudo" command -v sudo

packages=$(grep -v '^#' harness/tests/packages.txt)
missing=()
while read -r package; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done <<<"$packages"

if [ ${#missing[@]} -gt 0 ]; then
  as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

# Debian has no Kubernetes, and has Apptainer only in its unstable release.
harness/tests/conda.sh kubernetes kubernetes-{server,node,client}=1.34 etcd
harness/tests/conda.sh apptainer apptainer=1.4
# The tests damage files with the patchelf that conda-forge builds its packages with.
harness/tests/conda.sh patchelf patchelf=0.17.2

# Much of a test's time is spent waiting for a container or a deadline.
RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) + 1))} cargo test --locked --workspace --no-fail-fast "$@"
