#!/bin/bash
# Times check-package beside each format's own tool, and takes its peak memory.
#   bench.sh make LIBRARIES OUT     packs a folder of a driver's libraries, padded to 1 GB, six ways
#   bench.sh time WARPCHECK SET...  a SET is one package, or several .deb files in one argument
# Needs hyperfine, jq, GNU time, rpm, cpio, makeself, bsdtar, zstd and cph.
set -euo pipefail

make_packages() {
  local lib=root/usr/lib version=1 copy=0
  mkdir -p "$2/$lib"
  cp -a "$1"/. "$2/$lib"
  cd "$2"
  # Libraries are the worst padding, since a check writes them out too.
  while [ "$(du -sm root | cut -f1)" -lt 1000 ]; do
    cp -L $lib/libnvidia-nvvm.so.4 $lib/libpadding$((copy++)).so.1
  done
  makeself -q --zstd --complevel 3 $lib driver.run driver true
  tar -C root -cf driver.tar .

  printf 'Name: driver\nVersion: %s\nRelease: 1\nSummary: -\nLicense: -\nAutoReqProv: no\n' $version >spec
  printf '%%description\n%%install\ncp -al %s/. %%{buildroot}\n%%files\n/usr/lib/*\n' "$PWD/root" >>spec
  rpmbuild --quiet -bb spec -D "_topdir $PWD/rpm" -D '__os_install_post %nil' \
    -D '_build_id_links none' -D '_binary_payload w3.zstdio'
  mv rpm/RPMS/*/*.rpm driver.rpm

  printf 'pkgname = driver\npkgver = %s\n' $version >root/.PKGINFO
  bsdtar -C root -cf - .PKGINFO usr | zstd -qfo driver.pkg.tar.zst
  rm root/.PKGINFO

  mkdir root/info root/DEBIAN
  printf 'Package: driver\nVersion: %s\nArchitecture: all\nMaintainer: -\nDescription: -\n' $version \
    >root/DEBIAN/control
  dpkg-deb -Zzstd -z3 -b root driver.deb

  echo '{"name": "driver"}' >root/info/index.json
  echo '{"conda_pkg_format_version": 2}' >metadata.json
  tar -C root --zstd -cf info-driver.tar.zst info
  tar -C root --zstd -cf pkg-driver.tar.zst usr
  zip -qm0 driver.conda metadata.json info-driver.tar.zst pkg-driver.tar.zst
  rm -r root rpm spec
}

unpacker() {
  case $1 in
    *.deb) echo "for deb in $1; do dpkg-deb -x \$deb $2; done" ;;
    *.rpm) echo "rpm2cpio $1 | cpio --quiet -idD $2" ;;
    *.pkg.tar.zst) echo "bsdtar -xf $1 -C $2" ;;
    *.conda) echo "cph extract $1 --dest $2" ;;
    *.run) echo "sh $1 --quiet --noexec --target $2" ;;
    *) echo "tar -xf $1 -C $2" ;;
  esac
}

time_sets() {
  local warpcheck=$1 set
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  for set in "${@:2}"; do
    # shellcheck disable=SC2086 # A set is a list of files.
    command time -f %M -o "$work/memory" "$warpcheck" check-package $set >/dev/null
    hyperfine --runs "${RUNS:-5}" --export-json "$work/times" \
      --prepare "rm -rf $work/out; mkdir $work/out; sync" \
      "$warpcheck check-package $set" "$(unpacker "$set" "$work/out")" &>/dev/null
    jq -r --arg set "${set##*/}" --argjson memory "$(<"$work/memory")" '
      def rounded: . * 100 | round / 100;
      [.results[].median] as [$check, $tool]
      | "\($set): \($check | rounded) s, the tool \($tool | rounded) s, "
        + "ratio \($check / $tool | rounded), \($memory / 1000 | round) MB"' "$work/times"
  done
}

case ${1:-} in
  make) make_packages "${@:2}" ;;
  time) time_sets "${@:2}" ;;
  *) sed -n '2,5s/^# //p' "$0"; exit 2 ;;
esac
