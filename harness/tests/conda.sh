#!/bin/bash
# Installs packages of conda-forge, or of the mirror that WARPCHECK_CHANNEL names, into target/NAME.
# It does nothing if the same packages are there already.
#
# Usage: conda.sh NAME PACKAGE...
set -euo pipefail
cd "$(dirname "$0")/../.."
prefix=$PWD/target/$1
shift
[ "$(cat "$prefix/installed" 2>/dev/null)" != "$*" ] || exit 0

# Debian has no micromamba, so warpcheck's own conda client fetches it where it is missing. That client
# cannot stand in for it, because it does not write the prefix into the files that it unpacks.
PATH=$PATH:$PWD/target/micromamba/bin
command -v micromamba >/dev/null || cargo test --locked -p warpcheck-provision --lib -- --ignored micromamba_is_fetched

rm -rf "$prefix"
# micromamba does not read SSL_CERT_FILE, and with --quiet it fails without a word.
micromamba create -y -p "$prefix" ${SSL_CERT_FILE:+--ssl-verify "$SSL_CERT_FILE"} \
  --override-channels -c "${WARPCHECK_CHANNEL:-conda-forge}" "$@" >/dev/null
echo "$*" >"$prefix/installed"
