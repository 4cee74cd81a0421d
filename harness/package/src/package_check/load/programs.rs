//! Has the set's debugger, its Python and its server stop a host program, and starts its sanitizer.
//! This runs the packages' code.

use std::time::Duration;

use itertools::Itertools;
use warpcheck_core::catalogue::{Cause, Distro};
use warpcheck_core::logs;
use warpcheck_core::support::{Result, text};

use super::child::{ENDED, SERVER_ENDED, SOCKET, TARGET};
use super::process::{LoadProcess, is_for_a_newer_system};
use super::stage::Stage;
use crate::package::installation::{Follow, Installation};
use crate::package::programs::{Program, Tool};
use crate::package::set::PackageSet;
use crate::package_check::report::{CheckedProgram, Report};
use crate::package_check::rules::programs::Examined;

/// A real system's shell and address layout are not part of what is checked.
const SETTINGS: [&str; 3] =
    ["set startup-with-shell off", "set disable-randomization off", "set breakpoint pending on"];
const PYTHON: &str = "python import gdb; print('Python sees', len(gdb.breakpoints()))";
const PYTHON_ANSWER: &str = "Python sees 1";
/// How a build says that it has no Python at all.
const WITHOUT_PYTHON: [&str; 2] = ["Python scripting is not supported", "Scripting in the Python"];
/// Up to 12.4, cuda-gdb asks the `python3` on `PATH` which libpython to open.
const PYTHON_NOT_FOUND: [&str; 2] = ["Python integration disabled", "Unable to locate"];

struct Trial<'a> {
    set: &'a PackageSet,
    program: &'a Program,
    deadline: Duration,
    report: &'a mut Report,
}

/// `binaries` has its debuggers first. With no `deadline`, nothing is run.
pub fn check(
    set: &PackageSet,
    binaries: &[Examined],
    deadline: Option<Duration>,
    report: &mut Report,
) -> Result<()> {
    let mut debuggers = Vec::new();
    for Examined { tool, program, is_sound } in binaries {
        let mut trial = Trial { set, program, deadline: deadline.unwrap_or_default(), report };
        let works = match tool {
            _ if !is_sound => trial.skip("it has other faults"),
            _ if deadline.is_none() => trial.skip("--no-load was given"),
            Tool::Debugger => trial.debugger()?,
            Tool::Sanitizer => trial.banner("Compute Sanitizer", Cause::SanitizerBroken)?,
            Tool::Server => {
                let is_beside =
                    |it: &&&Program| it.binary.node.folder() == program.binary.node.folder();
                trial.server(debuggers.iter().find(is_beside).copied())?
            }
        };
        debuggers.extend((works && *tool == Tool::Debugger).then_some(program));
        report.programs.push(CheckedProgram { path: program.path().to_owned(), works });
    }
    Ok(())
}

/// Each method returns whether the program was seen to work.
impl Trial<'_> {
    fn skip(&mut self, why: &str) -> bool {
        self.report.skip(format!("whether {} runs: {why}", self.program.path()));
        false
    }

    fn fault(&mut self, cause: Cause, what: &str) -> bool {
        let distro = self.set.owner(&self.program.binary.node.entry).distro();
        let evidence = format!("{} {}", self.program.path(), text::clip(&text::line(what), 400));
        self.report.fault(cause, distro, evidence);
        false
    }

    fn debugger(&mut self) -> Result<bool> {
        let commands = ["break _exit", "run", "backtrace 1", PYTHON, "continue"];
        let Some(process) = self.run(&[self.program], &session(&commands))? else {
            return Ok(false);
        };
        let is_about_python = |line: &&str| {
            !WITHOUT_PYTHON.iter().chain(&PYTHON_NOT_FOUND).any(|it| line.contains(it))
                && (line.contains("Python Exception")
                    || logs::messages([*line], Distro::Other).has(Cause::DebuggerPython))
        };
        let says = |texts: &[&str]| texts.iter().any(|it| process.output.contains(it));
        match process.output.lines().find(is_about_python) {
            Some(line) => self.python_fails(line),
            None if !has_stopped(&process) => {
                return Ok(self.failed(&process, ENDED, Cause::DebuggerCrash));
            }
            None if says(&[PYTHON_ANSWER]) || says(&WITHOUT_PYTHON) && !says(&PYTHON_NOT_FOUND) => {
            }
            None if says(&PYTHON_NOT_FOUND) => {
                self.skip_python("it looks for the machine's Python when it starts")
            }
            None => self.python_fails(&last_lines(&process)),
        }
        Ok(has_stopped(&process))
    }

    fn skip_python(&mut self, why: &str) {
        self.report.skip(format!("the Python of {}: {why}", self.program.path()));
    }

    fn python_fails(&mut self, said: &str) {
        let package = self.program.binary.node.entry.package.unwrap_or_default();
        let external = Installation::of(self.set, package, Follow::Required).external;
        match external.iter().find(|name| name.contains("gdb") && !name.contains("gdbm")) {
            Some(name) => {
                self.skip_python(&format!("{name} may have its modules, and is not in the set"))
            }
            None if said.contains("_placehold") => {
                self.skip_python("conda fills in its paths on installation")
            }
            None => _ = self.fault(Cause::DebuggerPython, &format!("says: {said}")),
        }
    }

    fn server(&mut self, debugger: Option<&Program>) -> Result<bool> {
        let Some(debugger) = debugger else {
            let starts = self.banner("gdbserver", Cause::DebuggerCrash)?;
            return Ok(starts && self.skip("it starts, but no cuda-gdb beside it works here"));
        };
        let connect = format!("target remote {SOCKET}");
        let commands = ["set sysroot /", &connect, "break _exit", "continue", "continue"];
        let Some(process) = self.run(&[debugger, self.program], &session(&commands))? else {
            return Ok(false);
        };
        Ok(has_stopped(&process) || self.failed(&process, SERVER_ENDED, Cause::DebuggerCrash))
    }

    fn banner(&mut self, name: &str, cause: Cause) -> Result<bool> {
        let Some(process) = self.run(&[self.program], &["--version"])? else { return Ok(false) };
        let has_banner =
            process.output.lines().any(|line| line.contains(name) && !line.starts_with(['.', '/']));
        Ok(has_banner && process.last_line_after(ENDED) == Some("exit code 0")
            || self.failed(&process, ENDED, cause))
    }

    /// Runs the first of `programs`. If there is a second, that is its server.
    fn run(&mut self, programs: &[&Program], arguments: &[&str]) -> Result<Option<LoadProcess>> {
        let stage = match Stage::new(self.set, programs)? {
            Ok(stage) => stage,
            Err(why) => {
                self.skip(&why);
                return Ok(None);
            }
        };
        let flags = ["--program", "--server"].into_iter().zip(&stage.programs);
        let flags = flags.flat_map(|(flag, path)| [flag, path]).chain(["--"]);
        let arguments = flags.chain(arguments.iter().copied()).collect_vec();
        let what = "the programs were run";
        LoadProcess::run(stage.folder.path(), &arguments, self.deadline, what, self.report)
            .map(Some)
    }

    /// Reports a failure, unless this machine is its cause. `ended` starts the line on how it ended.
    fn failed(&mut self, process: &LoadProcess, ended: &str, cause: Cause) -> bool {
        if let Some(line) = process.output.lines().find(|line| is_for_a_newer_system(line)) {
            return self.skip(&format!("this machine is too old ({line})"));
        }
        if process.output.contains("ptrace")
            || logs::messages(process.output.lines(), Distro::Other).has(Cause::PtraceDenied)
        {
            return self.skip("this machine does not allow ptrace");
        }
        let ending = match process.last_line_after(ended) {
            Some(status) => format!("ended with {status}"),
            None => format!("did not end within {}", humantime::format_duration(self.deadline)),
        };
        let said = Some(last_lines(process))
            .filter(|it| !it.is_empty())
            .map(|it| format!("; the last lines were: {it}"));
        self.fault(
            cause,
            &format!("{ending} before it had done its job{}", said.unwrap_or_default()),
        )
    }
}

fn session<'a>(commands: &[&'a str]) -> Vec<&'a str> {
    let commands = SETTINGS.iter().chain(commands).flat_map(|command| ["-ex", command]);
    ["--nx", "--batch"].into_iter().chain(commands).chain([TARGET]).collect()
}

/// cuda-gdb's exit code says little, so the stop and the program's end must both have been seen.
fn has_stopped(process: &LoadProcess) -> bool {
    let stop =
        ["Breakpoint 1, ", "Breakpoint 1."].iter().find_map(|it| process.output.split_once(it));
    stop.is_some_and(|(_, after)| after.contains("exited normally"))
        && process.last_line_after(ENDED) == Some("exit code 0")
}

fn last_lines(process: &LoadProcess) -> String {
    let is_theirs = |line: &&str| !line.is_empty() && !line.starts_with("warpcheck ");
    process.output.lines().filter(is_theirs).dedup().tail(4).join(" / ")
}
