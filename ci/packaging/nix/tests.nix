# In the driver's derivation:
#   passthru = callPackage ./tests.nix { driver = finalAttrs.finalPackage; };
# A test passes by building. Nix has no skips: a builder without the feature `cuda` is never given
# gpuCheck. A build has no network, so gpuCheck takes a file from `warpcheck bundle`.
{ runCommand, warpcheck, driver, bundle ? null }:
{
  tests.cuda-debugger = runCommand "cuda-debugger" { } ''
    ${warpcheck}/bin/warpcheck check-package ${driver}
    touch $out
  '';
}
// (if bundle == null then { } else {
  gpuCheck = runCommand "cuda-debugger-live" { requiredSystemFeatures = [ "cuda" ]; } ''
    export WARPCHECK_CACHE=$TMPDIR/cache
    ${warpcheck}/bin/warpcheck check-package ${driver} --live --bundle ${bundle} --out $out
  '';
})
