//! Whole sessions against short scripts of what a debugger answers.

use std::time::Duration;

use itertools::Itertools;
use rstest::rstest;
use warpcheck_core::catalogue::{Cause, Distro};
use warpcheck_core::logs;
use warpcheck_core::support::{Document, Result};

use super::launch::SETUP_FAILED;
use super::replay::Replay;
use super::{Ending, FailureKind, Launch, Limits, Observation, run};
use crate::agent::{Channel, Event, Library, Request, Role, Status, Wire};
use crate::scenario::{Action, Scenario, Step, built_in_source};

const RUNNING: &str = "> 1-exec-run\n< 1^running\n< (gdb)";
const ON_DEVICE: &str = r#"CudaFocus={kernel="0",blockIdx="(0,0,0)",threadIdx="(0,0,0)"}"#;
const SIGSEGV: &str = r#"< *stopped,reason="signal-received",signal-name="SIGSEGV""#;
const EXITED: &str = r#"< *stopped,reason="exited-normally""#;
const HELLO: &str = "{ run = true, output = 'hello' }";

/// `script` is a transcript without its times, and begins after the debugger's first prompt.
fn session(keys: &str, steps: &str, script: &[&str]) -> Observation {
    let text = format!("program = 'p'\n{keys}\nsteps = [{steps}]");
    let document = Document { name: "mine.toml".into(), text };
    let scenario = Scenario::parse(document, &built_in_source).unwrap();
    let lines = ["< (gdb)"].iter().chain(script).flat_map(|part| part.lines());
    let transcript = lines.zip(1..).map(|(line, time)| format!("0.{time:03} {}", line.trim()));
    let mut wire = Replay::new(&{ transcript }.join("\n"));
    run(&mut wire, &Launch::default(), &scenario.steps, Limits::default()).unwrap()
}

fn on_host(steps: &str, script: &[&str]) -> Observation {
    session("needs.gpu = false", steps, script)
}

#[rstest]
#[case::signal(SIGSEGV, true, true)]
#[case::signal_after_the_last_step(SIGSEGV, false, true)]
#[case::bad_exit(r#"< *stopped,reason="exited",exit-code="03""#, false, true)]
#[case::value_from_the_file(EXITED, true, true)]
#[case::sound_exit(EXITED, false, false)]
#[case::breakpoint(r#"< *stopped,reason="breakpoint-hit""#, true, false)]
fn what_happens_after_a_step_that_names_no_stop_is_seen(
    #[case] stop: &str,
    #[case] prints: bool,
    #[case] fails: bool,
) {
    let steps = format!("{HELLO}{}", if prints { ", { print = 'g', is = 1 }" } else { "" });
    let print = "> 2-data-evaluate-expression g\n< 2^done,value=\"1\"";
    let seen = on_host(&steps, &[RUNNING, "| hello", stop, if prints { print } else { "" }]);
    assert_eq!(seen.failed_checks, ["unexpected stop"][..usize::from(fails)]);
    assert_eq!(matches!(seen.ending, Ending::WrongStop), fails);
}

#[rstest]
#[case("", r#"{"Signal":11}"#, true)]
#[case(", { wait-program = true }", r#"{"Code":1}"#, true)]
#[case(", { wait-program = true, exit-code = 1 }", r#"{"Code":1}"#, false)]
#[case("", r#"{"Code":0}"#, false)]
fn a_launched_program_must_end_well_unless_a_step_says_otherwise(
    #[case] more: &str,
    #[case] status: &str,
    #[case] fails: bool,
) {
    let exit = format!(r#"# {{"Exited":["Program",{status}]}}"#);
    let script = [r#"# {"Started":["Program",7]}"#, "| hello", &exit];
    let seen = on_host(&format!("{{ launch = true, output = 'hello' }}{more}"), &script);
    assert_eq!(seen.failed_checks, ["unexpected stop"][..usize::from(fails)]);
}

#[rstest]
#[case::local(ON_DEVICE, "n", "", None)]
#[case::in_device_memory(ON_DEVICE, "other", "@global int", None)]
#[case::host_global(ON_DEVICE, "other", "int", Some("no variable of the device in `n`"))]
#[case::function(ON_DEVICE, "other", "void (@generic int *)", Some("no variable of the device"))]
#[case::focus_on_the_host(r#"msg="none""#, "n", "", Some("the focus on the host"))]
fn the_proof_is_a_value_that_came_from_the_device(
    #[case] focus: &str,
    #[case] local: &str,
    #[case] type_name: &str,
    #[case] flaw: Option<&str>,
) {
    let answers = format!(
        r#"< *stopped,{ON_DEVICE}
        > 2-data-evaluate-expression n
        < 2^done,value="1"
        > 3-cuda-focus-query kernel block thread
        < 3^done,{focus}
        > 4-stack-list-variables --no-values
        < 4^done,variables=[{{name="{local}"}}]
        > 5-interpreter-exec console "whatis n"
        < ~"type = {type_name}\n"
        < 5^done"#
    );
    let steps = "{ run = true, stops = { on = 'device' } }, { print = 'n', is = 1 }";
    let seen = session("", steps, &[RUNNING, &answers]);
    match (seen.reason(), flaw) {
        (Some(reason), Some(flaw)) => assert!(reason.contains(flaw), "{reason}"),
        (reason, flaw) => assert_eq!(reason.as_deref(), flaw),
    }
}

#[rstest]
#[case::after_an_exception("CUDA_EXCEPTION_14", true)]
#[case::from_outside("SIGUSR1", false)]
fn only_an_exception_makes_the_debugger_kill_its_program(#[case] signal: &str, #[case] ok: bool) {
    let steps = format!(
        "{{ run = true, stops = {{ signal = '{signal}' }} }},
        {{ continue = true, stops = {{ signal = 'SIGKILL' }} }}"
    );
    let killed = r#"> 2-exec-continue
        < 2^running
        < *stopped,reason="exited-signalled",signal-name="SIGKILL""#;
    let seen = on_host(&steps, &[RUNNING, &SIGSEGV.replace("SIGSEGV", signal), killed]);
    assert_eq!(matches!(seen.ending, Ending::Passed), ok);
    assert_eq!(matches!(seen.ending, Ending::Disturbed(_)), !ok);
}

/// A program that maps libcudadebugger only at the third look.
struct LateBackend {
    looks: usize,
    events: Vec<Event>,
    now: Duration,
}

impl Wire for LateBackend {
    fn send(&mut self, request: Request) -> Result<()> {
        let event = match request {
            Request::Spawn(Role::Debugger, _) => Event::Line(Channel::Records, "(gdb)".into()),
            Request::Spawn(role, _) => Event::Started(role, 7),
            Request::Maps(_) => {
                self.looks += 1;
                let paths = ["/libcuda.so.1", "/libcudadebugger.so.1"].map(Into::into);
                Event::Mapped(paths.into_iter().take(self.looks - 1).collect())
            }
            Request::Hash(path) => {
                Event::Hashed(Library { real: path.clone(), path, sha256: None })
            }
            Request::NoteCode => return Ok(()),
            Request::End => Event::Ended(Vec::new()),
            Request::Send(_) => Event::Exited(Role::Debugger, Status::Code(0)),
            _ => Event::Exited(Role::Program, Status::Code(0)),
        };
        self.events.push(event);
        Ok(())
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Event>> {
        self.now += if self.events.is_empty() { wait } else { Duration::ZERO };
        Ok(self.events.pop())
    }

    fn now(&self) -> Duration {
        self.now
    }
}

#[test]
fn the_libraries_of_a_launched_program_include_a_back_end_that_comes_late() {
    let steps = [Action::Launch, Action::WaitProgram { exit_code: None }];
    let steps = steps.map(|action| Step::new("", action, None));
    let mut wire = LateBackend { looks: 0, events: Vec::new(), now: Duration::ZERO };
    let seen = run(&mut wire, &Launch::default(), &steps, Limits::default()).unwrap();
    assert_eq!((seen.loaded.len(), wire.looks), (2, 3));
}

#[rstest]
#[case::its_own_code(r#"{func="sleep",from="/libc.so.6"}"#, Some("main at a.cu:9"))]
#[case::a_cuda_call(r#"{func="??",from="/lib/libcuda.so.1"}"#, None)]
fn a_hang_says_whether_the_program_was_busy_on_the_host(
    #[case] innermost: &str,
    #[case] expected: Option<&str>,
) {
    let frames = format!(
        r#"# {{"Processes":[]}}
        < *stopped,reason="signal-received",signal-name="SIGINT"
        > 2-stack-list-frames
        < 2^done,stack=[frame={innermost},frame={{func="main",file="a.cu",line="9"}}]"#
    );
    let script = [r#"< =thread-group-started,pid="7""#, RUNNING, &frames];
    let seen = on_host("{ run = true, stops = { in = 'f' } }", &script);
    assert!(matches!(seen.ending, Ending::Hung(_)));
    assert_eq!(seen.busy_on_host.map(|frame| frame.to_string()).as_deref(), expected);
}

#[rstest]
#[case::lacking("Python scripting is not supported in this copy of GDB.", true)]
#[case::broken("Python not initialized", false)]
fn only_a_debugger_with_no_python_is_excused(#[case] error: &str, #[case] is_unsupported: bool) {
    let ask = r#"> 1-interpreter-exec console "python print(6 * 7)""#;
    let refusal = format!(r#"< 1^error,msg="{error}""#);
    let seen = session("needs = { gpu = false, python = true }", HELLO, &[ask, &refusal]);
    assert_eq!(matches!(seen.ending, Ending::Unsupported(_)), is_unsupported);
    assert_eq!(seen.failed_checks.is_empty(), is_unsupported);
}

#[rstest]
#[case(r#"< 1^error,msg="not allowed""#, &[])]
#[case("< 1^done", &["set a on: refused"])]
fn a_command_that_must_be_refused_fails_if_accepted(#[case] answer: &str, #[case] failed: &[&str]) {
    let script = [r#"> 1-interpreter-exec console "set a on""#, answer];
    assert_eq!(on_host("{ set = 'a on', refused = 'allowed' }", &script).failed_checks, failed);
}

/// The first answer is that of Debian 12's cuda-gdb 11.8.
#[rstest]
#[case(r#"error,msg="A Unwinder should return gdb.UnwindInfo instance.""#, &[Cause::DebuggerPython])]
#[case(r#"error,msg="No stack.""#, &[])]
#[case(r#"done,frame={func="main"}"#, &[])]
fn a_stop_with_no_frame_fails_and_the_debugger_is_asked_why(
    #[case] answer: &str,
    #[case] causes: &[Cause],
) {
    let stop = r#"< *stopped,reason="breakpoint-hit",bkptno="1""#;
    let question = format!("> 2-stack-info-frame\n< 2^{answer}");
    let seen = on_host("{ run = true, stops = { in = 'main' } }", &[RUNNING, stop, &question]);
    assert_eq!(seen.failed_checks, ["run: stop"]);
    let said = logs::messages(seen.messages.iter().map(String::as_str), Distro::Other);
    assert_eq!(said.findings.iter().map(|it| it.cause).collect_vec(), causes);
}

#[test]
fn an_interrupt_of_a_program_that_has_stopped_is_no_hang() {
    let script = [RUNNING, r#"< *stopped,reason="breakpoint-hit""#, "| hello"];
    let seen = on_host(&format!("{HELLO}, {{ interrupt = true }}"), &script);
    assert!(matches!(seen.ending, Ending::WrongStop), "{:?}", seen.reason());
}

#[rstest]
#[case("export WORD=set", Some(0), "set")]
#[case("echo noise; false; export WORD=set", Some(SETUP_FAILED), "")]
#[case("exit 0", Some(SETUP_FAILED), "")]
fn a_setup_runs_in_the_debuggers_shell(
    #[case] setup: &str,
    #[case] code: Option<i32>,
    #[case] printed: &str,
) {
    let mut argv = Launch { setup: Some(setup.into()), ..Launch::default() }.debugger().argv;
    argv.splice(4.., ["printenv", "WORD"].map(String::from));
    let ran =
        duct::cmd(&argv[0], &argv[1..]).stdout_capture().stderr_null().unchecked().run().unwrap();
    assert_eq!((ran.status.code(), String::from_utf8_lossy(&ran.stdout).trim()), (code, printed));
}

#[rstest]
#[case(r#"# {"Exited":["Debugger",{"Code":0}]}"#, None)]
#[case(r#"# {"Exited":["Debugger",{"Signal":11}]}"#, Some(FailureKind::Crash))]
#[case(r#"# {"Exited":["Debugger",{"Code":139}]}"#, Some(FailureKind::Crash))]
#[case(r#"# {"Processes":[]}"#, Some(FailureKind::Hang))]
fn a_debugger_must_exit_well(#[case] end: &str, #[case] kind: Option<FailureKind>) {
    let steps = "{ run = true, stops = { reason = 'exited-normally' }, output = 'hello' }";
    let seen = on_host(steps, &[RUNNING, "| hello", EXITED, "> -gdb-exit", end]);
    assert_eq!(seen.failure_kinds(), Vec::from_iter(kind));
    assert_eq!(seen.ending.is_breakdown(), kind.is_some());
}

#[test]
fn a_crash_is_not_taken_for_a_lack_of_python() {
    let script = [
        r#"> 1-interpreter-exec console "python print(6 * 7)""#,
        "! Python integration disabled",
        r#"# {"Exited":["Debugger",{"Signal":11}]}"#,
    ];
    let seen = session("needs = { gpu = false, python = true }", HELLO, &script);
    assert!(matches!(seen.ending, Ending::Died(..)), "{:?}", seen.ending);
}

/// The step must stop on the device at line 5, and there is a breakpoint at line 9.
#[rstest]
#[case::past_the_end(r#"reason="exited-normally""#, FailureKind::LostStop)]
#[case::on_the_host(r#"frame={func="main",file="a.cu",line="20"}"#, FailureKind::LostStop)]
#[case::next_breakpoint(r#"bkptno="1",frame={file="a.cu",line="9"},DEVICE"#, FailureKind::LostStop)]
#[case::fault(r#"signal-name="CUDA_EXCEPTION_14",DEVICE"#, FailureKind::ProgramFailed)]
#[case::wrong_line(r#"frame={file="a.cu",line="6"},DEVICE"#, FailureKind::WrongAnswer)]
#[case::no_breakpoint(
    r#"bkptno="1",frame={file="a.cu",line="3"},DEVICE"#,
    FailureKind::WrongAnswer
)]
fn a_lost_stop_is_told_from_a_wrong_one(#[case] stop: &str, #[case] kind: FailureKind) {
    let steps = "{ break = 'a.cu:9' }, { step = true, stops = { on = 'device', at = 'a.cu:5' } }, \
                 { print = 'n', is = 1 }";
    let commands = format!(
        "> 1-break-insert {}\n< 1^done\n> 2-exec-step\n< 2^running",
        warpcheck_core::mi::quote("a.cu:9")
    );
    let stop = format!("< *stopped,{}", stop.replace("DEVICE", ON_DEVICE));
    let seen = session("", steps, &[&commands, &stop]);
    assert_eq!(seen.failure_kinds(), [kind], "{:?}", seen.reason());
}

#[test]
fn a_wrong_value_is_kept_apart_from_the_hang_that_follows_it() {
    let steps = "{ print = 'g', is = 1 }, { run = true, stops = { in = 'f' } }";
    let print = "> 1-data-evaluate-expression g\n< 1^done,value=\"7\"";
    let mut seen = on_host(steps, &[print, "> 2-exec-run\n< 2^running"]);
    assert_eq!(seen.failure_kinds(), [FailureKind::WrongAnswer, FailureKind::Hang]);
    seen.keep_only_wrong_answers();
    assert!(matches!(seen.ending, Ending::WrongValue));
    assert_eq!(seen.reason().unwrap(), "print g: expected 1, but saw 7");
    assert_eq!(seen.failed_checks, ["print g"]);
}
