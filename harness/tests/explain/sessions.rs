//! `explain` on what real debuggers print at their console, on stored stops.

use std::sync::{LazyLock, Mutex};

use camino::Utf8PathBuf;
use rstest::rstest;
use serde_json::{Value, json};
use warpcheck_session::scenario::{self, Scenario};
use warpcheck_session::stops::{CORE_FILE, shipped_sets};

use crate::common::Project;
use crate::doctor::machine::installed;

const OLD: &str = "12.4.127";
const MIDDLE: &str = "12.9.79";
const NEW: &str = "13.2.20";

static SCENARIOS: LazyLock<Vec<Scenario>> = LazyLock::new(|| scenario::built_in().unwrap());

/// A project with the sources and the stop of a scenario that has only one, as nvcc 13.2 built it.
fn at_stop(scenario: &str) -> Project {
    let project = Project::new();
    let set = shipped_sets().iter().find(|it| it.target().file_name().starts_with("13.2")).unwrap();
    let stop = set.stop(scenario, set.keys_of(scenario).next().unwrap()).unwrap();
    stop.core.unpack(project.root.join(CORE_FILE).as_ref()).unwrap();
    for (path, text) in &SCENARIOS.iter().find(|it| it.name == scenario).unwrap().files.sources {
        project.write(path.rsplit('/').next().unwrap(), text);
    }
    project
}

/// A run has warpcheck fetch the release, once for all the tests.
fn fetched(debugger: &str) -> Utf8PathBuf {
    static FETCHED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut fetched = FETCHED.lock().unwrap();
    if !fetched.iter().any(|it| it == debugger) {
        let run = [
            "run",
            "--driver=stored",
            "--toolkit=13.2",
            "--scenario=backtrace",
            "--debugger",
            debugger,
        ];
        Project::new().warpcheck(&run).exits(0);
        fetched.push(debugger.to_owned());
    }
    installed(&[&format!("cuda-gdb={debugger}")]).join("bin/cuda-gdb")
}

/// What the debugger prints after its banner, with each command echoed at a prompt.
fn session(project: &Project, debugger: &str, commands: &str) -> String {
    let program = fetched(debugger);
    let open = format!("target cudacore {CORE_FILE}");
    let all =
        ["show version", "set trace-commands on", &open].into_iter().chain(commands.split("; "));
    let args = ["-nx", "-batch"].into_iter().chain(all.flat_map(|command| ["-ex", command]));
    let run = project.start(program.as_str(), &Vec::from_iter(args)).stdin_null();
    run.stderr_to_stdout().unchecked().read().unwrap().replace("\n+", "\n(cuda-gdb) ")
}

fn explained(project: &Project, log: &str) -> Value {
    project.write("session.log", log);
    project.warpcheck(&["explain", "--json", "session.log"]).json()
}

const WIDE: &str = "cuda block 0 thread 5; up 2; print real; print wide";

#[rstest]
#[case("read-caller-variables", NEW, WIDE, Some("wide-caller-values-wrong"))]
#[case("read-caller-variables", NEW, "frame 2; info locals", Some("wide-caller-values-wrong"))]
#[case::another_release("read-caller-variables", MIDDLE, WIDE, None)]
#[case::narrow(
    "read-caller-variables",
    NEW,
    "up 2; whatis lane; print lane; print byte; print base",
    None
)]
#[case::innermost(
    "read-caller-variables",
    NEW,
    "backtrace; print value; info locals; info args",
    None
)]
#[case("read-enums", NEW, "print slope", Some("scoped-enums-mangled"))]
#[case("read-enums", NEW, "info locals", Some("scoped-enums-mangled"))]
#[case::a_plain_enum("read-enums", NEW, "print colour; print access", None)]
#[case("read-bool-local", NEW, "print odd", Some("bool-has-no-location"))]
#[case("read-references", OLD, "info args", Some("references-unreadable"))]
#[case::a_sound_reference("read-references", NEW, "info args; print total", None)]
#[case("read-memory", MIDDLE, "print weights", Some("core-constants-unreadable"))]
#[case::sound_memory("read-memory", NEW, "print weights; print data[20]@3; info locals", None)]
#[case("read-memory", NEW, "print *(int *) (unsigned long) data", Some("core-cast-reads-fail"))]
#[case("read-strings", NEW, "print text", Some("core-text-and-bytes-unreadable"))]
#[case("read-class-members", NEW, "print width", Some("inherited-members-hidden"))]
#[case("read-memory", NEW, "info threads", Some("core-info-threads-crashes"))]
fn a_session_gets_the_defect_that_it_meets(
    #[case] scenario: &str,
    #[case] debugger: &str,
    #[case] commands: &str,
    #[case] defect: Option<&str>,
) {
    let project = at_stop(scenario);
    let log = session(&project, debugger, commands);
    let report = explained(&project, &log);
    match defect {
        Some(id) => {
            assert!(report["defects"].as_array().unwrap().contains(&json!(id)), "{log}\n{report:#}")
        }
        None => assert_eq!(
            [&report["defects"], &report["findings"]],
            [&json!([]); 2],
            "{log}\n{report:#}"
        ),
    }
}

#[test]
fn with_no_banner_and_no_commands_the_lines_and_the_releases_are_named() {
    let project = at_stop("read-caller-variables");
    let log = session(&project, NEW, WIDE);
    let answers = log.lines().skip_while(|line| !line.starts_with("Opening GPU coredump"));
    let batch = Vec::from_iter(answers.filter(|line| !line.starts_with("(cuda-gdb)")));
    let report = explained(&project, &batch.join("\n"));
    let note = report["notes"][0].as_str().unwrap();
    let real = batch.iter().position(|line| line.starts_with("$1 = ")).unwrap() + 1;
    for words in ["Do not trust", &format!("Line {real}: "), "(cuda-gdb 13.0", "`finish`"] {
        assert!(note.contains(words), "{log}\n{note}");
    }
}
