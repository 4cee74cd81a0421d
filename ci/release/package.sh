#!/usr/bin/env bash
# Makes the release files from a wheel that maturin has built: that wheel with the licences of the
# dependencies in it, and beside it the same program and the same licences as plain files.
#
# Usage: ci/release/package.sh ARCH WHEEL OUT
# Needs cargo-bundle-licenses, patchelf, PyYAML, wheel and the rustc of the build, which build.sh
# provides.
set -euo pipefail

arch=$1 wheel=$2 out=$(realpath -m "$3")
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

wheel unpack --dest "$work" "$wheel" >/dev/null
unpacked=$(echo "$work"/*)
program=$(echo "$unpacked"/*.data/scripts/warpcheck)
licences=$(echo "$unpacked"/*.dist-info)/licenses

# conda's gcc points the loader at its own prefix, which no user has.
patchelf --remove-rpath "$program"

# The spdx crate holds the standard texts, for the dependencies that ship none.
cargo new --quiet --lib --vcs none "$work/texts"
cd "$work/texts"
cargo add --quiet spdx@=0.13.8
cargo vendor --quiet --respect-source-config >/dev/null
cd "$root"
RUST_LOG=error cargo-bundle-licenses --format json --prefer MIT,Apache-2.0 |
  python3 ci/release/licences.py "$work/texts/vendor/spdx" >"$licences/THIRD-PARTY.yaml"
# The program holds Rust's standard library too, which cargo does not list.
cp "$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html" "$licences/RUST.html"

binary=warpcheck-$arch-linux
install -D "$program" "$out/$binary"
install -m 644 "$licences/THIRD-PARTY.yaml" "$out/$binary.licenses.yaml"
install -m 644 "$licences/RUST.html" "$out/$binary.rust-licenses.html"
# The wheel of an earlier version would be taken for this one.
rm -f "$out"/warpcheck-*_"$arch".whl
wheel pack --dest-dir "$out" "$unpacked" >/dev/null
cd "$out"
sha256sum "$binary" >"$binary.sha256"
