//! The second release's project, with its baseline, snapshot and bundle, runs as it did then.
// The lock file is for x86-64.
#![cfg(target_arch = "x86_64")]

use super::files::{assert_unchanged, results, stored};
use super::{SECOND, command, fixtures, warpcheck};
use crate::common::Ran;
use crate::doctor::machine::{compiler, installed};

const AS_ACCEPTED: [&str; 2] = ["second-fail fail known", "second-pass pass ok"];

#[test]
fn the_project_is_built_and_judged_by_its_baseline_and_snapshot() {
    let project = fixtures(SECOND);
    let run = "run --config project/warpcheck.toml --sandbox host --allow-skips --out again";
    warpcheck(&project, run).exits(0);
    assert_eq!(results(&stored(&project, "again")), AS_ACCEPTED);
    assert_unchanged(SECOND, &project, "project");

    let snapshot = "project/snapshots/second-pass.snap";
    project.write(snapshot, project.read(snapshot).replace("in: scaled", "in: other"));
    warpcheck(&project, run).exits(1).says("-   in: other");
}

#[test]
fn the_bundle_builds_its_project_and_is_judged_by_the_baseline_that_it_holds() {
    let project = fixtures(SECOND);
    fs_err::remove_dir_all(project.root.join("project")).unwrap();
    let (debugger, toolkit) = (installed(&["cuda-gdb=13.2.20"]), compiler());
    let run =
        command(&project, "run --bundle project.bundle --sandbox host --allow-skips --out again")
            .env("PATH", format!("{debugger}/bin:{toolkit}/bin:/usr/bin:/bin"))
            .env("WARPCHECK_CACHE", project.root.join("cache"));
    Ran::of(&run).exits(0);
    assert_eq!(results(&stored(&project, "again")), AS_ACCEPTED);
}
