#!/usr/bin/env bash
# Makes the release files from a wheel that maturin has built: that wheel with the licences of the
# dependencies in it, and beside it the same program and the same licences as plain files.
#
# Usage: ci/release/package.sh ARCH WHEEL OUT
# Needs cargo-bundle-licenses, patchelf and wheel, which build.sh provides.
set -euo pipefail

readonly arch=$1 wheel=$2 out=$3
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

wheel unpack --dest "$work" "$wheel" >/dev/null
unpacked=$(echo "$work"/*)
program=$(echo "$unpacked"/*.data/scripts/warpcheck)
licences=$(echo "$unpacked"/*.dist-info)/licenses/THIRD-PARTY.yaml

# conda's gcc points the loader at its own prefix, which no user has.
patchelf --remove-rpath "$program"
env --chdir="$root" cargo-bundle-licenses --format yaml --prefer MIT --output "$licences"

binary=warpcheck-$arch-linux
install -D "$program" "$out/$binary"
install -m 644 "$licences" "$out/$binary.licenses.yaml"
wheel pack --dest-dir "$out" "$unpacked" >/dev/null
(cd "$out" && sha256sum "$binary" >"$binary.sha256")
