# shellcheck shell=bash disable=SC2154
# Paste into the PKGBUILD, with the name of the function that installs libcuda.
# check() runs before any package function, so it fills a folder of its own. makepkg has no skips:
# any exit code but 0 fails the build, and `makepkg --nocheck` leaves the function out.
check() {
  local pkgdir="$srcdir/checked"
  rm -rf "$pkgdir"
  (package_nvidia-utils)
  warpcheck check-package "$pkgdir"
}
