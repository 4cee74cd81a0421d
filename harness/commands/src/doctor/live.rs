//! The live stops: in warpcheck's own kernel, and in the first kernel of the user's program.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8Path;
use warpcheck_core::catalogue::{Cause, Finding};
use warpcheck_core::progress;
use warpcheck_core::support::Result;
use warpcheck_session::agent::{self, Ran};
use warpcheck_session::diagnose::{self, Controls, Script};
use warpcheck_session::scenario::{Action, Coordinates, ExpectedStop, Resume, Side, Step};
use warpcheck_session::session::{self, Debugger, Ending, Launch, Limits, Observation, Triggers};

use super::check::{Check, Severity};
use super::first_kernel::Kernel;
use super::frames::{self, Walk};
use super::program::Program;
use super::report::LiveStop;
use super::system::System;
use super::{first_kernel, kernel};

const CONTROL_LIMIT: Duration = Duration::from_secs(30);
/// How many child processes are tried, each in a new run of the program.
const CHILD_LIMIT: usize = 8;

/// A kernel of the user's, and what its frames showed if any of its variables can be read.
type Reached = (Kernel, Option<Walk>);

/// What is needed to try a stop.
pub struct LiveDebugger<'a> {
    pub system: &'a System,
    pub debugger: &'a Utf8Path,
    /// The variables that the debugger needs, and the program must not get.
    pub env: &'a BTreeMap<String, String>,
    pub limits: Limits,
    pub triggers: &'a dyn Triggers,
}

/// `live` is `None` if a check has already found why no session can work.
pub fn own_kernel(system: &System, live: Option<&LiveDebugger>) -> Result<(Check, LiveStop)> {
    let check = Check::new("live stop");
    if !system.has_gpu() {
        return Ok((
            check.note("There is no NVIDIA GPU here, so no kernel was tried."),
            LiveStop::NotTried,
        ));
    }
    let Some(live) = live else { return Ok((check, LiveStop::NotTried)) };
    let launch = live.launch(&own_program()?);
    let steps = proof_steps();
    let seen = live.session(&launch, &steps)?;
    if matches!(seen.ending, Ending::Passed) {
        let detail = format!(
            "thread {} of warpcheck's own kernel read product = {}",
            kernel::THREAD,
            kernel::PRODUCT
        );
        return Ok((check.found(detail).notes(seen.notes), LiveStop::Stopped));
    }
    // If the GPU cannot run the kernel at all, the debugger is not at fault.
    let control = Some(run_without_debugger(system, &launch)?);
    let script = Script { steps: &steps, is_built_in: true };
    let findings = live.causes(script, &seen, Controls { control, ..Controls::default() });
    let findings = findings.into_iter().map(with_machine_advice);
    Ok((
        check.found(seen.reason().unwrap_or_default()).problems(Severity::Blocking, findings),
        LiveStop::Failed,
    ))
}

/// The program uses the GPU, so it takes the GPU's lock as a session does.
pub fn run_without_debugger(system: &System, launch: &Launch) -> Result<Ran> {
    session::local_agent(system.gpus.granted.first())?.run(launch.program(), CONTROL_LIMIT)
}

/// warpcheck itself, as the program that launches the embedded kernel.
pub fn own_program() -> Result<Program> {
    let mut args = agent::own_command()?;
    args.extend(kernel::ARGUMENTS.map(String::from));
    Ok(Program { path: args.remove(0).into(), args })
}

fn proof_steps() -> Vec<Step> {
    let location = format!("doctor.cu:{}", kernel::store_line());
    let set_break = Action::Break { location, condition: None, temporary: false, pending: true };
    let thread = Coordinates([kernel::THREAD, 0, 0]);
    let focus = Action::Focus { kernel: None, block: Coordinates::default(), thread };
    let print =
        Action::Print { expression: "product".into(), is: kernel::PRODUCT.to_string().into() };
    let finish = Step::new("finish the program", Action::FinishProgram { exit_code: 0 }, None);
    vec![
        Step::new("break in the kernel", set_break, None),
        run_to_device(),
        Step::new("switch to a thread", focus, None),
        Step::new("print product", print, None),
        Step { output: Some(kernel::report(kernel::PRODUCT + 1)), ..finish },
    ]
}

fn run_to_device() -> Step {
    let stop = ExpectedStop { side: Some(Side::Device), ..ExpectedStop::default() };
    Step::new("run", Action::Resume(Resume::Run), Some(stop))
}

/// Ends the program at its first kernel, or at the one with this `name`. If a variable of that
/// kernel was read, it also returns what the kernel's frames showed.
pub fn first_kernel(
    live: Option<&LiveDebugger>,
    program: &Program,
    name: Option<&str>,
    has_code: bool,
) -> Result<(Check, Option<Walk>)> {
    let check = Check::new("first kernel");
    let Some(live) = live else { return Ok((check, None)) };
    let (launch, steps) = (live.launch(program), [run_to_device()]);
    let (kernel, seen) = live.reach_kernel(&launch, name, &[])?;
    if let Some((kernel, walk)) = kernel {
        return Ok((kernel.judge(check.notes(seen.notes), live.system.distro()), walk));
    }
    let has_ended = |seen: &Observation| seen.last_stop.as_ref().is_some_and(|it| it.has_exited());
    let mut routes = if has_ended(&seen) { first_kernel::children(&[], &seen) } else { Vec::new() };
    for _ in 0..CHILD_LIMIT {
        let Some(route) = routes.pop() else { break };
        let (kernel, seen) = live.reach_kernel(&launch, name, &route)?;
        if let Some((kernel, walk)) = kernel {
            let way = route.iter().map(|number| format!("child {number}")).collect::<Vec<_>>();
            let check = check.note(format_args!(
                "The kernel runs in another process: {}. In cuda-gdb, use `catch fork` and `catch \
                 vfork`, and `set follow-fork-mode child` at that child's start.",
                way.join(", and then its ")
            ));
            return Ok((kernel.judge(check, live.system.distro()), walk));
        }
        routes.extend(first_kernel::children(&route, &seen));
    }
    let untried =
        "The program has more child processes than were tried. Start its worker directly.";
    let check = check.notes((!routes.is_empty()).then_some(untried));
    let check = check.found(seen.reason().unwrap_or_default());
    let script = Script { steps: &steps, is_built_in: false };
    // A program that hung is not run again, because that would double the wait.
    let has_hung = matches!(seen.ending, Ending::Hung(_));
    let program_alone = (!has_hung && diagnose::needs_program_alone(script, &seen))
        .then(|| run_without_debugger(live.system, &launch))
        .transpose()?;
    let findings = live.causes(script, &seen, Controls { program_alone, ..Controls::default() });
    let may_have_no_kernel = (!has_code || name.is_some())
        && matches!(seen.ending, Ending::Mismatch | Ending::WrongStop);
    if may_have_no_kernel && findings.iter().all(|finding| finding.cause == Cause::Unknown) {
        let named = name.map(|name| format!(" `{name}`")).unwrap_or_default();
        return Ok((
            check.note(format_args!(
                "The program seems to launch no kernel{named} with these arguments."
            )),
            None,
        ));
    }
    Ok((
        check.problems(
            Severity::Always,
            findings.into_iter().map(|f| with_program_advice(f, &seen)),
        ),
        None,
    ))
}

/// Replaces the catalogue's advice for an unknown cause, which is to run `doctor`.
fn with_machine_advice(finding: Finding) -> Finding {
    match finding.cause {
        Cause::Unknown => finding.fixed_by(
            "Try the cuda-gdb of another toolkit, and the driver from NVIDIA's own installer. \
             `warpcheck run` tries several debuggers and keeps their transcripts.",
        ),
        _ => finding,
    }
}

/// Replaces the advice for an unknown cause when warpcheck's own kernel could be debugged.
fn with_program_advice(finding: Finding, seen: &Observation) -> Finding {
    match (finding.cause, &seen.ending) {
        (Cause::ProgramFailed, _) => finding.fixed_by(
            "Fix the failure that the evidence shows. The program ran in the current folder, with \
             these arguments and no input.",
        ),
        (Cause::Unknown, Ending::Hung(_)) if seen.busy_on_host.is_some() => {
            let summary = "The program was still working when the time limit ran out.".to_owned();
            Finding { summary, ..finding.fixed_by("Raise --timeout, or give it less work.") }
        }
        (Cause::Unknown, Ending::Hung(_)) => finding.fixed_by(
            "If the program works for a long time before its first kernel, raise --timeout. If it \
             is stuck where the evidence shows, try the cuda-gdb of a newer toolkit.",
        ),
        (Cause::Unknown, _) => finding.fixed_by(
            "This machine can debug a kernel, so check that the program launches one when it is \
             given these arguments and no input.",
        ),
        _ => finding,
    }
}

impl LiveDebugger<'_> {
    fn launch(&self, program: &Program) -> Launch {
        let as_it_was = |name: &String| (name.clone(), std::env::var(name).unwrap_or_default());
        // The GPU that is debugged must be the one that was judged, and whose lock is held.
        let pinned = self.system.gpus.pinned().map(|gpus| ("CUDA_VISIBLE_DEVICES".into(), gpus));
        Launch {
            debugger: self.debugger.to_string(),
            debugger_env: self.env.clone(),
            program_env: self.env.keys().map(as_it_was).chain(pinned).collect(),
            program: program.path.clone(),
            args: program.args.clone(),
            folder: camino::absolute_utf8(".").ok(),
            ..Launch::default()
        }
    }

    fn reach_kernel(
        &self,
        launch: &Launch,
        name: Option<&str>,
        route: &[usize],
    ) -> Result<(Option<Reached>, Observation)> {
        let _task = progress::task("Waiting for a stop in the program's kernel");
        let mut agent = session::local_agent(self.system.gpus.granted.first())?;
        let reach = |debugger: &mut Debugger, seen: &mut _| {
            let kernel = first_kernel::reach(debugger, seen, (name, route), self.limits.step)?;
            let walk = (!kernel.readable.is_empty()).then(|| frames::walk(debugger, self.triggers));
            Ok((kernel, walk.transpose()?))
        };
        let (kernel, seen) =
            session::converse(&mut agent, (launch, self.limits), first_kernel::GOAL, reach)?;
        // A debugger that then crashes as it exits has proven nothing.
        let kernel = kernel.filter(|_| matches!(seen.ending, Ending::Passed));
        Ok((kernel, seen.undisturbed()?))
    }

    fn session(&self, launch: &Launch, steps: &[Step]) -> Result<Observation> {
        let _task = progress::task("Waiting for a stop in a kernel");
        session::local(self.system.gpus.granted.first(), launch, steps, self.limits)?.undisturbed()
    }

    /// doctor has no scenario to blame, and a first stop that never comes can have any cause.
    fn causes(&self, script: Script, seen: &Observation, controls: Controls) -> Vec<Finding> {
        let distro = self.system.distro();
        let without_scenario = |finding: Finding| match finding.cause {
            Cause::ScenarioMismatch | Cause::WrongStop => {
                Finding::new(Cause::Unknown, distro).because_of_all(finding.evidence)
            }
            _ => finding,
        };
        let (_, findings) = diagnose::failure(script, seen, &Controls { distro, ..controls });
        findings.into_iter().map(without_scenario).collect()
    }
}
