//! The bug report of a real run, followed as its reader would.

use regex::Regex;

use crate::common::{Project, Ran, cache};
use crate::doctor::machine::{compiler, installed};

const WRONG: &str = r#"
about = "Expect a value that the program does not have"
kernel = "saxpy.cu"
needs = { gpu = false }
steps = [
  { break = "@malloc" },
  { run = true, stops = { in = "main", on = "host" } },
  { print = "host[70]", is = "71" },
]
"#;

#[test]
fn the_reproducer_shows_the_failure_with_plain_nvcc_and_cuda_gdb() {
    let project = Project::new();
    let run = "run --sandbox host --driver host --toolkit 13.2 --runner node-17 \
        --scenario-path wrong.toml --scenario wrong";
    let run = project.command(&Vec::from_iter(run.split(' ')));
    let run = run.env("WARPCHECK_CACHE", cache());
    // With no control, only the user's own word puts the blame on the debugger.
    project.write("warpcheck-baseline.toml", "[[entry]]\noutcome = 'fail'\ncause = 'wrong-value'");
    project.write("wrong.toml", WRONG);
    Ran::of(&run).exits(4);
    let report = project.warpcheck(&["report", "warpcheck-out", "--format", "issue"]);
    let report = report.exits(0).says("expected: 71\nseen:     70").stdout;
    assert!(!report.contains("node-17"), "{report}");

    let reader = Project::new();
    let file = Regex::new(r"(?s)\*\*([\w.]+)\*\*\n\n```\w+\n(.*?)```").unwrap();
    for (_, [name, text]) in file.captures_iter(&report).map(|found| found.extract()) {
        reader.write(name, text);
    }
    let commands = report.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    let path = format!("{}/bin:{}/bin:/usr/bin:/bin", compiler(), installed(&["cuda-gdb=13.2.20"]));
    let shell = duct::cmd!("sh", "-ec", commands).dir(&reader.root).env("PATH", path);
    Ran::of(&shell).exits(0).says("$1 = 70");
}
