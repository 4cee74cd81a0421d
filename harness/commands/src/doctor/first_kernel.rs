//! Runs the user's program to a kernel, in whichever of its processes that is, and sees what the
//! debugger knows of that kernel.

use std::time::Duration;

use warpcheck_core::catalogue::{Cause, Distro, Finding, Place, Setting};
use warpcheck_core::support::text::{count, some_of};
use warpcheck_session::scenario::{Frame, Resume};
use warpcheck_session::session::{Debugger, Ending, Failure, Observation, SessionResult, Stop};

use super::check::{Check, Severity};

/// How many lines of a kernel with -G are run in search of its first value.
const LINES_TO_A_VARIABLE: usize = 5;

pub const GOAL: &str = "a stop on the device";

/// The way to a process: at each level, the number of the child to follow, from 1.
pub type Route = Vec<usize>;

pub struct Kernel {
    pub frame: Frame,
    /// The variables that could be read.
    pub readable: Vec<String>,
    pub has_variables: bool,
    front_end: Option<Place>,
    /// How many launches of kernels with no variables came before it.
    passed: usize,
    /// How the search for a kernel with variables has failed.
    search: Option<String>,
}

/// Stops at the kernel with this `name`, or else at the first that has variables, in the process that
/// `route` leads to. The program then stands in that kernel.
///
/// A framework launches its own kernels first. If none with variables follows within `patience`, the
/// result is the one that came nearest, and the program is past it.
pub fn reach(
    debugger: &mut Debugger,
    seen: &mut Observation,
    (name, route): (Option<&str>, &[usize]),
    patience: Duration,
) -> SessionResult<Kernel> {
    let stop = first_launch(debugger, name, route)?;
    seen.last_stop = Some(stop.clone());
    let mut best = Kernel::at(debugger, stop)?;
    let end = debugger.connection.now() + patience;
    let (mut passed, mut search_end) =
        (0, format!("the search ended after {} s", patience.as_secs()));
    while name.is_none() && !best.has_variables && debugger.connection.now() < end {
        passed += 1;
        debugger.connection.begin_step("run to the next kernel", Some(patience));
        let resumed = debugger.resume(Resume::Continue).and_then(|()| debugger.wait_for_stop());
        match resumed.and_then(|stop| Kernel::at(debugger, stop)) {
            Ok(next) if next.has_variables => best = Kernel { passed, ..next },
            Ok(next) if next.frame.at.is_some() && best.frame.at.is_none() => {
                best = Kernel { passed, ..next }
            }
            Ok(_) => {}
            Err(failure) if matches!(failure.ending, Ending::Disturbed(_)) => return Err(failure),
            Err(failure) => {
                search_end = format!("the search ended with {}", failure.seen);
                break;
            }
        }
    }
    best.search = (!best.has_variables && passed > 0)
        .then(|| format!("No kernel had variables among the first {passed}, and {search_end}."));
    best.front_end = Place::of_libraries(&Vec::from_iter(&debugger.connection.state.libraries));
    Ok(best)
}

fn first_launch(
    debugger: &mut Debugger,
    name: Option<&str>,
    route: &[usize],
) -> SessionResult<Stop> {
    match name {
        Some(name) => debugger.insert_breakpoint(name, None, false, true)?,
        None => {
            debugger.console("set cuda break_on_launch application")?;
            // cuda-gdb 13.0 gave up with "Invalid grid status" at a launch that was queued behind another.
            debugger.console("set environment CUDA_LAUNCH_BLOCKING=1")?;
        }
    }
    for kind in ["fork", "vfork"].iter().filter(|_| !route.is_empty()) {
        debugger.console(&format!("catch {kind}"))?;
    }
    debugger.resume(Resume::Run)?;
    let (mut level, mut forks) = (0, 0);
    let stop = loop {
        let stop = debugger.wait_for_stop()?;
        match stop.reason.as_deref() {
            Some("fork" | "vfork") => {
                forks += 1;
                let follows = route.get(level) == Some(&forks);
                let side = if follows { "child" } else { "parent" };
                debugger.console(&format!("set follow-fork-mode {side}"))?;
                if follows {
                    (level, forks) = (level + 1, 0);
                    debugger.connection.state.messages.clear();
                }
            }
            // The host has a stub of the kernel's name.
            Some("breakpoint-hit") if stop.focus.is_none() => {}
            _ => break stop,
        }
        debugger.resume(Resume::Continue)?;
    };
    if stop.focus.is_some() && !route.is_empty() {
        debugger.console("set follow-fork-mode parent")?;
        debugger.delete_breakpoints()?;
    }
    Ok(stop)
}

/// The routes to the children of the process that a session followed to its end. The last child
/// comes last, and so is tried first: a program's helpers mostly start before its workers.
pub fn children(route: &[usize], seen: &Observation) -> Vec<Route> {
    let is_child = |line: &&String| line.contains("fork from child process");
    let count = seen.messages.iter().filter(is_child).count();
    (1..=count).map(|number| [route, &[number]].concat()).collect()
}

impl Kernel {
    /// Fails if `stop` is not a quiet one in a kernel.
    fn at(debugger: &mut Debugger, stop: Stop) -> SessionResult<Self> {
        let mut kernel = Self::read(debugger, stop)?;
        // A kernel that begins with an inlined call shows none of its locals until it has left that
        // call, and one with no parameter has no value until it has assigned one. Only a build with
        // -G names this producer of its debug information.
        let may_show_later = kernel.readable.is_empty()
            && kernel.frame.at.is_some()
            && debugger.console("info source").is_ok_and(|it| it.contains("Producer is lgenfe"));
        for _ in (0..LINES_TO_A_VARIABLE).filter(|_| may_show_later) {
            debugger.resume(Resume::Next)?;
            let stop = debugger.wait_for_stop()?;
            let Ok(later) = Self::read(debugger, stop) else { break };
            if later.has_variables {
                kernel = later;
            }
            if !kernel.readable.is_empty() {
                break;
            }
        }
        Ok(kernel)
    }

    fn read(debugger: &mut Debugger, stop: Stop) -> SessionResult<Self> {
        let Some(frame) =
            stop.frame.clone().filter(|_| stop.focus.is_some() && stop.signal.is_none())
        else {
            return Err(Failure::new(Ending::WrongStop, stop));
        };
        debugger.connection.begin_step("read the kernel's variables", None);
        let variables = debugger.variables().or_else(|failure| match failure.ending {
            Ending::Mismatch => Ok(Vec::new()),
            _ => Err(failure),
        })?;
        let readable = variables.iter().filter(|variable| variable.value.is_available());
        let readable = readable.map(|variable| variable.name.clone()).collect();
        Ok(Self {
            frame,
            readable,
            has_variables: !variables.is_empty(),
            front_end: None,
            passed: 0,
            search: None,
        })
    }

    /// A variable of the kernel that was read is the proof.
    pub fn judge(&self, check: Check, distro: Distro) -> Check {
        // A template's arguments can fill the screen.
        let function = self.frame.function.split('<').next().unwrap_or_default().into();
        let frame = &Frame { function, ..self.frame.clone() };
        if !self.readable.is_empty() {
            let names = some_of(&self.readable, 2);
            let passed = count(self.passed, "other kernel");
            let after = if self.passed > 0 { format!(" (after {passed})") } else { String::new() };
            return check.found(format!("{frame} has variables{after}: read {names}"));
        }
        let (cause, has) = match (self.has_variables, &frame.at) {
            (true, _) => (Cause::ValueUnavailable, "variables, but none can be read at its start"),
            (false, Some(_)) => (Cause::NoDeviceDebugInfo, "lines only, and no variables"),
            (false, None) => (Cause::NoDeviceDebugInfo, "no debug information"),
        };
        let mut finding = Finding::new(cause, distro)
            .because(format_args!("{frame} has {has}"))
            .because_of_all(&self.search);
        Setting { distro, places: Vec::from_iter(self.front_end), tried: Vec::new() }
            .fit(&mut finding);
        finding.fix += " If this is not your kernel, name yours with --kernel.";
        check.found(format!("{frame} has {has}")).problem(Severity::Always, finding)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::mi::console;
    use warpcheck_session::scenario::SourceLine;
    use warpcheck_session::session::replay::Replay;
    use warpcheck_session::session::{Launch, Limits, converse};

    use super::*;

    /// What cuda-gdb 13.2 answers for a kernel with no parameter that begins with an inlined call.
    /// Each of `variables` is the list at one stop.
    fn session(variables: &[&str]) -> String {
        let stop = r#"< *stopped,CudaFocus={device="0",sm="0",warp="0",lane="0",kernel="0",grid="1",blockIdx="(0,0,0)",threadIdx="(0,0,0)"},reason="end-stepping-range",frame={addr="0x10",func="rank",args=[],file="k.cu",line="7"}"#;
        let (mut lines, mut token) = (vec!["< (gdb)".to_owned()], 0);
        let mut ask = |command: &str, before: Option<&str>, result: &str| {
            token += 1;
            lines.push(format!("> {token}{command}"));
            lines.extend(before.map(String::from));
            lines.push(format!("< {token}^{result}"));
            lines.extend((result == "running").then(|| stop.to_owned()));
        };
        ask(&console("set cuda break_on_launch application"), None, "done");
        ask(&console("set environment CUDA_LAUNCH_BLOCKING=1"), None, "done");
        for (index, list) in variables.iter().enumerate() {
            ask(if index == 0 { "-exec-run" } else { "-exec-next" }, None, "running");
            ask("-stack-list-variables --all-values", None, &format!("done,variables=[{list}]"));
            if index == 0 {
                ask(
                    &console("info source"),
                    Some(r#"< ~"Producer is lgenfe: EDG 6.7.\n""#),
                    "done",
                );
            }
        }
        lines.iter().map(|line| format!("0.0 {line}\n")).collect()
    }

    #[test]
    fn a_kernel_is_run_on_to_its_first_value() {
        let mut wire = Replay::new(&session(&[
            "",
            r#"{name="block",value="{type = 0, <error reading variable>"},{name="own",value="<optimized out>"}"#,
            r#"{name="block",value="{type = 0, <error reading variable>"},{name="own",value="0"}"#,
        ]));
        let talk = |debugger: &mut Debugger, seen: &mut Observation| {
            reach(debugger, seen, (None, &[]), Duration::from_secs(1))
        };
        let (kernel, seen) =
            converse(&mut wire, (&Launch::default(), Limits::default()), GOAL, talk).unwrap();
        assert_eq!(kernel.map(|it| it.readable), Some(vec!["own".into()]), "{:?}", seen.ending);
    }

    #[rstest]
    #[case::variables(true, true, None, None)]
    #[case::lines(true, false, None, Some("-dopt"))]
    #[case::nothing(false, false, None, Some("nvcc -g -G"))]
    #[case::cupy(false, false, Some(Place::CuPy), Some("CUPY_CUDA_COMPILE_WITH_DEBUG"))]
    #[case::triton(true, false, Some(Place::Triton), Some("LLVM_EXTRACT_DI_LOCAL_VARIABLES"))]
    fn only_a_variable_of_the_users_kernel_is_a_proof(
        #[case] has_line: bool,
        #[case] has_variables: bool,
        #[case] front_end: Option<Place>,
        #[case] advice: Option<&str>,
    ) {
        let at = has_line.then(|| SourceLine { file: "k.cu".into(), line: 3 });
        let readable = Vec::from_iter(has_variables.then(|| "n".to_owned()));
        let frame = Frame { function: "scale".into(), at, path: None };
        let kernel = Kernel { frame, readable, has_variables, front_end, passed: 0, search: None };
        let check = kernel.judge(Check::new("first kernel"), Distro::Other);
        assert!(check.detail.unwrap().starts_with("scale "));
        assert_eq!(check.problems.is_empty(), advice.is_none());
        assert!(advice.is_none_or(|advice| check.problems[0].1.fix.contains(advice)));
    }
}
