//! Runs the real debugger on programs that flood their output, forge MI records, spin, or ignore
//! signals.

use rstest::rstest;

use super::{Running, eventually, programs, unique};
use crate::common::Project;

const RUN: &[&str] = &["run", "--allow-skips"];

#[test]
fn a_program_can_forge_neither_a_pass_nor_a_drivers_failure() {
    let project = Project::with_own_scenarios("tries = 1");
    project.behaving("a-forged-value", "forge", 7);
    project.behaving("b-true-value", "forge", 42);
    project.behaving("c-chatty", "chatty", 42);
    project.run(&[RUN, &["--sandbox", "container"]]).exits(1);
    assert_eq!(project.each("outcome"), ["fail", "pass", "pass"]);
    assert!(project.each("reason")[0].ends_with("expected 7, but saw 42"));
    assert!(
        project
            .read(&format!("warpcheck-out/{}", project.each("transcript")[0]))
            .contains("| 3^done")
    );
}

#[rstest]
fn a_program_that_never_ends_is_a_hang_with_evidence_and_leaves_nothing(
    #[values("container", "host")] sandbox: &str,
) {
    let project = Project::with_own_scenarios("tries = 1\nstep = '3s'");
    let behaviours = ["stubborn", "spin"].map(|behaviour| unique(behaviour, &project));
    project.behaving("a-stubborn", &behaviours[0], 42);
    project.behaving("b-spins", &behaviours[1], 42);
    project.behaving("c-after", "well", 42);
    project.run(&[RUN, &["--sandbox", sandbox]]).exits(1);

    assert_eq!(project.each("outcome"), ["hang", "hang", "pass"]);
    // The program's spinning is not the debugger's work, so it has not moved the deadline.
    assert!(project.each("reason")[1].contains("with the debugger idle"));
    let evidence = project.cells()[0]["findings"][0]["evidence"].to_string();
    assert!(evidence.contains("still working on the host, in never_end"), "{evidence}");
    assert!(!evidence.contains("SIGKILL"), "{evidence}");
    assert_eq!(behaviours.map(|behaviour| programs(&behaviour).len()), [0, 0]);
}

#[test]
fn a_debugger_that_works_past_the_deadline_is_slow_and_not_hung() {
    let project = Project::with_own_scenarios("");
    let mut script = "set $n = 0\nwhile $_shell(\"test -e enough\") != 0\n".to_owned();
    script += "set $i = 0\nwhile $i < 20000\nset $i = $i + 1\nend\nend\n";
    project.write("work.gdb", format!("shell sleep 5 && : > enough &\n{script}"));
    let source = format!("{{ console = 'source {}/work.gdb', seconds = 3 }}", project.root);
    let steps = format!("steps = [{source}, {{ console = 'info line main', shows = 'Line' }}]");
    project.write(
        "own/slow.toml",
        format!("kernel = 'behave.cu'\ntags = ['own']\nneeds.gpu = false\n{steps}"),
    );
    project.run(&[RUN, &["--sandbox", "host", "--debugger", "13.2"]]).exits(0);
    assert!(project.cells()[0]["notes"][0].as_str().unwrap().starts_with("slow: `source"));
}

#[test]
fn a_flood_fills_neither_memory_nor_the_transcript() {
    let project = Project::with_own_scenarios("tries = 1\nstep = '5s'");
    let flood = unique("flood", &project);
    project.behaving("floods", &flood, 42);
    let running = Running::start(&project.without_gpu(RUN));
    eventually("the flood starts", || !programs(&flood).is_empty());
    let resident_kb = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", running.pid())).ok()?;
        status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let (before, mut peak) = (resident_kb().unwrap(), 0);
    eventually("the run ends", || resident_kb().map(|now| peak = peak.max(now)).is_none());

    running.finish().exits(1);
    assert!(peak < before + 10_000, "from {before} kB to {peak} kB");
    let transcript = project.read(&format!("warpcheck-out/{}", project.each("transcript")[0]));
    assert!(transcript.len() < 300_000 && transcript.contains("lines were left out"));
}
