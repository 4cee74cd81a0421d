//! Gets micromamba for `harness/tests/conda.sh`, on a machine that has no conda of its own.

use crate::provision::cache::{self, Cache};
use crate::provision::conda::{self, Conda};

#[test]
#[ignore = "harness/tests/conda.sh runs it where there is no micromamba"]
fn micromamba_is_fetched_into_target() {
    let cache = Cache::at(&cache::folder().unwrap());
    let conda = Conda::new(conda::channel(), None, false).unwrap();
    let prefix = warpcheck_testing::checkout("target/micromamba");
    // Packages are resolved for a toolkit, and any will do for one that needs no CUDA.
    let release = conda.packages(&cache, &"12.4".parse().unwrap(), &["micromamba"]).unwrap();
    fs_err::create_dir_all(&prefix).unwrap();
    conda.unpack(&cache, &release, &prefix, |path| path == "bin/micromamba").unwrap();
    duct::cmd!(prefix.join("bin/micromamba").as_str(), "--version").stdout_null().run().unwrap();
}
