//! `bench` with the real nvcc, cuda-gdb and engine, on a scenario that needs no GPU. No time is judged.

use itertools::Itertools;

use crate::common::{Project, Ran};
use crate::doctor::machine::{compiler, installed};

/// warpcheck with a toolkit on `PATH`, and no GPU granted.
fn bench(args: &[&str]) -> Ran {
    let debugger = installed(&["cuda-gdb=13.2.20"]);
    let path = format!("{debugger}/bin:{}/bin:/usr/bin:/bin", compiler());
    let project = Project::new();
    let command = project.command(&[&["bench", "--rounds=1"], args].concat());
    Ran::of(&command.env("PATH", path).env("CUDA_VISIBLE_DEVICES", ""))
}

#[test]
fn each_way_is_run_and_held_against_the_floor() {
    let ran = bench(&["--scenario=host-stop", "--jobs=2", "--no-peer"]).exits(0);
    let rows = ran.stdout.lines().skip(1).collect_vec();
    let ways = rows.iter().map(|row| row[..21].trim_end()).collect_vec();
    assert_eq!(
        ways,
        [
            "floor",
            "floor, tuned",
            "warpcheck",
            "floor, 2 at once",
            "warpcheck --jobs 2",
            "warpcheck --reuse"
        ]
    );
    assert!(rows[0].ends_with(" 1.000 times the floor"), "{}", rows[0]);
}

#[test]
fn cells_that_cannot_run_are_not_timed() {
    assert_eq!(bench(&[]).exits(4).says("Nothing was timed").stdout, "");
}
