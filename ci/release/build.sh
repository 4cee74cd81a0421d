#!/usr/bin/env bash
# Builds the program once, for glibc 2.17 (RHEL 7) and later, with conda-forge's compilers. OUT gets
# it as a wheel and as a plain binary, with the licences of its dependencies.
#
# Usage: ci/release/build.sh x86_64|aarch64 [OUT]    (OUT is target/dist by default)
# Needs micromamba and cargo, on x86-64 Linux.
set -euo pipefail

readonly GLIBC=2.17

arch=${1-}
case $arch in
  x86_64) platform=linux-64 ;;
  aarch64) platform=linux-aarch64 ;;
  *) echo "usage: build.sh x86_64|aarch64 [OUT]" >&2 && exit 2 ;;
esac
root=$(realpath "$(dirname "$0")/../..")
out=$(realpath -m "${2:-$root/target/dist}")
work=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}/portable")
oldest_rust=$(grep -oP '^rust-version = "\K[^"]+' "$root/Cargo.toml")
prefix=$work/compilers-$arch-$oldest_rust
target=$arch-unknown-linux-gnu
tools=$prefix/bin/$arch-conda-linux-gnu

# rustc must have exactly the version of the target's standard library, and old packages of that
# library do not declare this. So the library is installed first, and rustc is pinned to it.
if [[ ! -x $prefix/bin/maturin ]]; then
  options=(--yes --quiet --prefix "$prefix" --override-channels --channel conda-forge)
  library=rust-std-$target
  # A mirror may hold the target's library only for a Rust that is too old for the locked crates.
  micromamba create "${options[@]}" --dry-run "$library>=$oldest_rust" &>/dev/null || library='rust-src'
  micromamba create "${options[@]}" "$library>=$oldest_rust"
  rust=$(basename "$prefix/conda-meta/$library"-*.json | grep -oP "^$library-\K[^-]+")
  micromamba install "${options[@]}" "rust=$rust" "$library=$rust" maturin patchelf pyyaml wheel \
    "gcc_impl_$platform" "sysroot_$platform=$GLIBC" "sysroot_linux-64=$GLIBC"
fi

wheels=$work/wheels-$arch
rm -rf "$wheels"
# Each architecture has a target folder of its own. Their build scripts are linked differently, so in
# one folder each build would make the other's stale.
build=(maturin build --release --target "$target" --target-dir "$work/$arch" --out "$wheels"
  --compatibility manylinux2014 --auditwheel check)
if [[ ! -d $prefix/lib/rustlib/$target ]]; then
  echo "note: the channel has no rust-std-$target >= $oldest_rust, so it is built from source" >&2
  build=(RUSTC_BOOTSTRAP=1 "${build[@]}" -Z build-std)
  # The release profile leaves dependencies unoptimised, and cargo counts these among them.
  for crate in alloc compiler_builtins core hashbrown std; do
    build+=(--config "profile.release.package.$crate.opt-level=3")
  done
fi

cd "$root"
variable=${target//-/_}
env PATH="$prefix/bin:$PATH" \
  "CC_$variable=$tools-gcc" "AR_$variable=$tools-ar" "CARGO_TARGET_${variable^^}_LINKER=$tools-gcc" \
  "${build[@]}"

cargo install --quiet --locked --debug --root "$work/tools" cargo-bundle-licenses@5.0.0
PATH=$work/tools/bin:$prefix/bin:$PATH ci/release/package.sh "$arch" "$wheels"/*.whl "$out"

binary=$out/warpcheck-$arch-linux
newest=$("$tools-readelf" --version-info "$binary" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
if [[ $(printf '%s\n' "$newest" "$GLIBC" | sort -V | tail -n 1) != "$GLIBC" ]]; then
  echo "error: $binary needs glibc $newest" >&2
  exit 1
fi
# Outside the `if`, so that a failure of readelf stops the script.
needed=$("$tools-readelf" --dynamic "$binary" | grep NEEDED)
if grep -vE '\[(lib(c|m|dl|rt|pthread|util|gcc_s)\.so|ld-linux)' <<<"$needed"; then
  echo "error: $binary needs the libraries above, which not every system has" >&2
  exit 1
fi
ls "$out"/*"$arch"*
