//! Gets micromamba for `harness/tests/conda.sh`, on a machine that has no conda of its own.

use warpcheck_core::config::Repository;

use crate::provision::cache::{self, Cache};
use crate::provision::fetch::{Fetcher, Servers};

#[test]
#[ignore = "harness/tests/conda.sh runs it where there is no micromamba"]
fn micromamba_is_fetched_into_target() {
    let cache = Cache::at(&cache::folder().unwrap());
    let fetcher = Fetcher::new(Servers::from_environment(), None, false).unwrap();
    let prefix = warpcheck_testing::checkout("target/micromamba");
    // Packages are resolved for a toolkit, and any will do for one that needs no CUDA.
    let toolkit = "12.4".parse().unwrap();
    let releases = fetcher.packages(&cache, Repository::CondaForge, &toolkit, &["micromamba"]);
    let release = releases.unwrap().remove(0);
    fs_err::create_dir_all(&prefix).unwrap();
    fetcher.unpack(&cache, &release, &prefix, |path| path == "bin/micromamba").unwrap();
    duct::cmd!(prefix.join("bin/micromamba").as_str(), "--version").stdout_null().run().unwrap();
}
