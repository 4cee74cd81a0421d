//! Has the set's debugger, its Python and its server stop a host program, and starts its sanitizer.
//! This runs the packages' code.

use std::time::Duration;

use itertools::{Itertools, chain};
use warpcheck_core::catalogue::{Cause, Distro, version_in_banner};
use warpcheck_core::logs;
use warpcheck_core::support::{Result, Version, text};
use warpcheck_session::agent::{Ran, Request, Role, Status};
use warpcheck_session::scenario::Resume;
use warpcheck_session::session::{self, Debugger, Ending, Failure, Limits, SessionResult};

use super::runner::{Runner, is_ptrace_denied};
use super::stage::{Stage, place};
use super::{stored_stop, wrappers};
use crate::package::installation::{Follow, Installation};
use crate::package::programs::{Program, Tool};
use crate::package::set::PackageSet;
use crate::package::tree::Node;
use crate::package::wrapper::has_placeholder;
use crate::package_check::report::{CheckedProgram, Report};
use crate::package_check::rules::programs::{Examined, Programs};

const PYTHON: &str = "python import gdb; print('Python sees', len(gdb.breakpoints()))";
const PYTHON_ANSWER: &str = "Python sees 1";
/// How a build says that it has no Python at all.
const WITHOUT_PYTHON: [&str; 2] = ["Python scripting is not supported", "Scripting in the Python"];
/// Up to 12.4, cuda-gdb asks the `python3` on `PATH` which libpython to open.
const PYTHON_NOT_FOUND: [&str; 2] = ["Python integration disabled", "Unable to locate"];

/// The runs of one program or wrapper.
pub struct Trial<'a> {
    pub set: &'a PackageSet,
    pub file: &'a Node,
    pub deadline: Duration,
    pub report: &'a mut Report,
}

/// How a run went.
#[derive(Default)]
pub struct Seen {
    /// What went wrong, in words that can follow the program's name.
    pub failure: Option<String>,
    /// Whether the debugger or its server ended by itself, which no lack of ptrace explains.
    has_died: bool,
    messages: Vec<String>,
    has_python_answered: bool,
    version: Option<Version>,
}

/// With no `deadline`, nothing is run.
pub fn check(
    set: &PackageSet,
    programs: &Programs,
    deadline: Option<Duration>,
    report: &mut Report,
) -> Result<()> {
    // The debuggers come first, so a server finds those that work.
    let mut working: Vec<(Tool, &Program)> = Vec::new();
    for Examined { tool, program, is_sound } in &programs.binaries {
        let file = &program.binary.node;
        let mut trial = Trial { set, file, deadline: deadline.unwrap_or_default(), report };
        let mut checked = CheckedProgram { path: file.path.clone(), ..CheckedProgram::default() };
        let works = match tool {
            _ if !is_sound => trial.skip("it has other faults"),
            _ if deadline.is_none() => trial.skip("--no-load was given"),
            Tool::Debugger => trial.debugger(program, &mut checked)?,
            Tool::Sanitizer => trial.starts(Tool::Sanitizer, program)?,
            Tool::Server => {
                let beside = working.iter().find(|(tool, it)| {
                    *tool == Tool::Debugger && it.binary.node.folder() == file.folder()
                });
                trial.server(program, beside.map(|(_, debugger)| *debugger))?
            }
        };
        working.extend(works.then_some((*tool, program)));
        report.programs.push(CheckedProgram { works, ..checked });
    }
    for wrapper in &programs.wrappers {
        let file = &wrapper.node;
        let mut trial = Trial { set, file, deadline: deadline.unwrap_or_default(), report };
        match deadline {
            Some(_) => wrappers::check(&mut trial, wrapper, &programs.binaries, &working)?,
            None => _ = trial.skip("--no-load was given"),
        }
    }
    Ok(())
}

/// A method that returns a `bool` says whether the program was seen to work.
impl Trial<'_> {
    pub fn skip(&mut self, why: &str) -> bool {
        self.report.skip(format!("whether {} runs: {why}", self.file.path));
        false
    }

    pub fn fault(&mut self, cause: Cause, what: &str) -> bool {
        let distro = self.set.owner(&self.file.entry).distro();
        let evidence = format!("{} {}", self.file.path, text::clip(&text::line(what), 400));
        self.report.fault(cause, distro, evidence);
        false
    }

    /// `None` if this machine cannot run the stage, which is then listed as not checked.
    pub fn runner(&mut self, stage: Result<Stage, String>) -> Result<Option<Runner>> {
        match stage {
            Ok(stage) => Runner::start(stage, self.report).map(Some),
            Err(why) => {
                self.skip(&why);
                Ok(None)
            }
        }
    }

    fn debugger(&mut self, program: &Program, checked: &mut CheckedProgram) -> Result<bool> {
        let tools = stored_stop::disassemblers(self.set, self.file);
        let staged = chain([program], &tools).collect_vec();
        let Some(mut runner) = self.runner(Stage::new(self.set, &staged, None)?)? else {
            return Ok(false);
        };
        let seen = self.stop_a_program(&mut runner, self.file, None)?;
        let works = self.judge_debugger(&seen);
        // A core is read with no ptrace, so a machine that denies that can still show this much.
        if works || !seen.has_died && is_ptrace_denied() {
            let version = seen.version.as_ref();
            checked.reads_device_code = self.reads_stored_stop(&mut runner, &tools, version)?;
        }
        checked.version = seen.version;
        Ok(works)
    }

    fn judge_debugger(&mut self, seen: &Seen) -> bool {
        let is_about_python = |line: &&String| {
            !WITHOUT_PYTHON.iter().chain(&PYTHON_NOT_FOUND).any(|it| line.contains(it))
                && (line.contains("Python Exception")
                    || logs::messages([line.as_str()], Distro::Other).has(Cause::DebuggerPython))
        };
        let says = |texts: &[&str]| {
            seen.messages.iter().any(|line| texts.iter().any(|it| line.contains(it)))
        };
        let is_pythons_fault = match seen.messages.iter().find(is_about_python) {
            Some(line) => self.python_fails(line),
            None if seen.failure.is_some() || seen.has_python_answered => false,
            None if says(&PYTHON_NOT_FOUND) => {
                self.skip_python("it looks for the machine's Python when it starts");
                false
            }
            None if says(&WITHOUT_PYTHON) => false,
            None => self.python_fails(&last_lines(&seen.messages)),
        };
        if is_pythons_fault { seen.failure.is_none() } else { self.judge_session(seen) }
    }

    fn skip_python(&mut self, why: &str) {
        self.report.skip(format!("the Python of {}: {why}", self.file.path));
    }

    /// Returns whether the failure is a finding.
    fn python_fails(&mut self, said: &str) -> bool {
        let package = self.file.entry.package.unwrap_or_default();
        let external = Installation::of(self.set, package, Follow::Required).external;
        match external.iter().find(|name| name.contains("gdb") && !name.contains("gdbm")) {
            Some(name) => {
                self.skip_python(&format!("{name} may have its modules, and is not in the set"))
            }
            None if has_placeholder(said) => {
                self.skip_python("conda fills in its paths on installation")
            }
            None => {
                self.fault(Cause::DebuggerPython, &format!("says: {said}"));
                return true;
            }
        }
        false
    }

    fn server(&mut self, server: &Program, debugger: Option<&Program>) -> Result<bool> {
        let Some(debugger) = debugger else {
            let starts = self.starts(Tool::Server, server)?;
            return Ok(starts && self.skip("it starts, but no cuda-gdb beside it works here"));
        };
        let Some(mut runner) = self.runner(Stage::new(self.set, &[debugger, server], None)?)?
        else {
            return Ok(false);
        };
        let seen = self.stop_a_program(&mut runner, &debugger.binary.node, Some(self.file))?;
        Ok(self.judge_session(&seen))
    }

    fn starts(&mut self, tool: Tool, program: &Program) -> Result<bool> {
        let Some(mut runner) = self.runner(Stage::new(self.set, &[program], None)?)? else {
            return Ok(false);
        };
        let cause =
            if tool == Tool::Sanitizer { Cause::SanitizerBroken } else { Cause::DebuggerCrash };
        let failure = self.print_version(&mut runner, tool)?.failure;
        Ok(failure.is_none_or(|failure| self.fault(cause, &failure)))
    }

    /// Reports a session's failure, unless this machine is its cause.
    fn judge_session(&mut self, seen: &Seen) -> bool {
        match &seen.failure {
            None => true,
            Some(_) if !seen.has_died && is_ptrace_denied() => {
                self.skip("this machine does not allow ptrace")
            }
            Some(failure) => self.fault(Cause::DebuggerCrash, failure),
        }
    }

    pub fn print_version(&self, runner: &mut Runner, tool: Tool) -> Result<Seen> {
        let ran = runner.run(&self.place(self.file), &["--version"], self.deadline)?;
        let banner = if tool == Tool::Sanitizer { "Compute Sanitizer" } else { "gdbserver" };
        let is_banner = |line: &String| line.contains(banner) && !line.starts_with(['.', '/']);
        let works = ran.succeeded() && ran.output.iter().any(is_banner);
        Ok(Seen { failure: (!works).then(|| self.failure_of(&ran)), ..Seen::default() })
    }

    pub fn failure_of(&self, ran: &Ran) -> String {
        let ending = ran.status.map_or_else(|| self.did_not_end(), ended_with);
        unfinished(&ending, &ran.output)
    }

    pub fn stop_a_program(
        &self,
        runner: &mut Runner,
        debugger: &Node,
        server: Option<&Node>,
    ) -> Result<Seen> {
        let launch = runner.launch(&self.place(debugger), &self.place(server.unwrap_or(debugger)));
        let limits = Limits { step: self.deadline, hard: self.deadline };
        let (mut has_python_answered, mut version) = (false, None);
        let (_, observed) =
            session::converse(&mut runner.agent, (&launch, limits), "a stop", |debugger, _| {
                version = version_in_banner(&debugger.console("show version")?);
                stop_at_exit(debugger, server.is_some())?;
                // A broken Python shows in the messages when its unwinders and filters are called.
                ask(debugger, "backtrace 1")?;
                has_python_answered = ask(debugger, PYTHON)?.contains(PYTHON_ANSWER);
                finish(debugger)
            })?;
        let mismatch = observed.steps.first().and_then(|step| step.failure.as_ref());
        let ending = mismatch.map(|mismatch| match &observed.ending {
            Ending::Died(_, status) => ended_with(*status),
            Ending::Hung(_) => self.did_not_end(),
            _ => format!("gave {}", mismatch.seen),
        });
        // A server exits when it may not trace its program.
        let has_died = matches!(
            observed.ending,
            Ending::Died(Role::Debugger, _)
                | Ending::Died(_, Status::Signal(_))
                | Ending::NotStarted(..)
        );
        let failure = ending.map(|ending| unfinished(&ending, &observed.messages));
        Ok(Seen { failure, has_died, messages: observed.messages, has_python_answered, version })
    }

    fn place(&self, file: &Node) -> String {
        place(self.set, file, &file.path)
    }

    fn did_not_end(&self) -> String {
        format!("did not end within {}", humantime::format_duration(self.deadline))
    }
}

fn stop_at_exit(debugger: &mut Debugger, has_server: bool) -> SessionResult<()> {
    if has_server {
        debugger.serve()?;
    }
    debugger.insert_breakpoint("_exit", None, false, true)?;
    debugger.resume(if has_server { Resume::Continue } else { Resume::Run })?;
    expect_stop(debugger, "breakpoint-hit")
}

/// What a command prints. A refusal is no failure of the session, since the build's Python may be
/// absent or broken, which is judged by itself.
fn ask(debugger: &mut Debugger, command: &str) -> SessionResult<String> {
    match debugger.console(command) {
        Err(failure) if matches!(failure.ending, Ending::Mismatch) => Ok(String::new()),
        printed => printed,
    }
}

/// Lets the program end, and then the debugger, which can still crash on its way out.
fn finish(debugger: &mut Debugger) -> SessionResult<()> {
    debugger.resume(Resume::Continue)?;
    expect_stop(debugger, "exited-normally")?;
    debugger.connection.request(Request::Send("-gdb-exit".into()))?;
    match debugger.connection.wait(|_, _| None) {
        Err(end) if matches!(end.ending, Ending::Died(Role::Debugger, Status::Code(0))) => Ok(()),
        other => other,
    }
}

fn expect_stop(debugger: &mut Debugger, reason: &str) -> SessionResult<()> {
    let stop = debugger.wait_for_stop()?;
    match stop.reason.as_deref() {
        Some(seen) if seen == reason => Ok(()),
        other => {
            let seen = stop.signal.as_deref().or(other).unwrap_or("no reason");
            Err(Failure::mismatch(format!("a stop for {seen} in place of {reason}")))
        }
    }
}

fn ended_with(status: Status) -> String {
    format!("ended with {}", status.to_string().replace("signal SIG", "SIG"))
}

fn unfinished(ending: &str, output: &[String]) -> String {
    match last_lines(output).as_str() {
        "" => format!("{ending} before it had done its job"),
        lines => format!("{ending} before it had done its job; the last lines were: {lines}"),
    }
}

fn last_lines(output: &[String]) -> String {
    output.iter().filter(|line| !line.trim().is_empty()).dedup().tail(4).join(" / ")
}
