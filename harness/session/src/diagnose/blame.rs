//! Whose fault a failed check is, when nothing is wrong with the stack as a whole: the program's,
//! the scenario's or the debugger's.
//!
//! A built-in scenario is known to be right, so its failure is the debugger's. A user's scenario is
//! blamed itself until something shows that its check can pass; see [`super::suspicion`].

use warpcheck_core::catalogue::{Cause, Finding};

use super::Controls;
use super::controls::{describe_run, printed_cause};
use crate::agent::{Ran, Status};
use crate::scenario::{Action, Scenario, Step};
use crate::session::{Ending, Observation};

/// The CUDA errors that one program can get from a stack on which the plain kernel runs.
const MISFITS: [Cause; 5] = [
    Cause::DriverTooOld,
    Cause::WrongArchitecture,
    Cause::StubLibcuda,
    Cause::PackageBroken,
    Cause::DisplayWatchdog,
];

/// The steps of a session, and whose they are.
#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub steps: &'a [Step],
    /// Whether the steps and their program are warpcheck's own, and so known to be right.
    pub is_built_in: bool,
}

impl<'a> Script<'a> {
    pub fn of(scenario: &'a Scenario) -> Self {
        Self { steps: &scenario.steps, is_built_in: scenario.is_built_in() }
    }
}

/// Whether a run of the scenario's program with no debugger can help to explain the failure. It
/// cannot if the session left the program alive at an ordinary stop, or saw it end as it should.
pub fn needs_program_alone(script: Script, seen: &Observation) -> bool {
    let exit = expected_exit(script, seen);
    let is_sound = seen.last_stop.as_ref().is_some_and(|stop| {
        stop.signal.is_none() && (!stop.has_exited() || exit.is_some() && stop.exit_code == exit)
    });
    match seen.ending {
        Ending::Hung(_) => !script.is_built_in && seen.busy_on_host.is_none(),
        Ending::Fatal(..) | Ending::Died(..) | Ending::NotStarted(..) => false,
        _ if script.is_built_in => !is_sound && exit.is_some(),
        _ => !is_sound,
    }
}

/// The exit code that the program should give with no debugger. There is none if the scenario
/// expects a fault, or has changed one of the program's variables.
fn expected_exit(script: Script, seen: &Observation) -> Option<i32> {
    let mut begun = script.steps.iter().take(seen.steps.len());
    let is_steered =
        begun.any(|step| matches!(&step.action, Action::Set(text) if text.starts_with("var")));
    if is_steered || expects_signal(script) {
        return None;
    }
    let stated = script.steps.iter().find_map(|step| match step.action {
        Action::FinishProgram { exit_code } => Some(Some(exit_code)),
        Action::WaitProgram { exit_code } => Some(exit_code),
        _ => None,
    });
    stated.unwrap_or(Some(0))
}

fn expects_signal(script: Script) -> bool {
    script.steps.iter().filter_map(|step| step.stops.as_ref()).any(|stop| stop.signal.is_some())
}

/// A failed session whose cause neither a control of the stack nor a message has named.
pub(super) struct Blame<'a> {
    pub script: Script<'a>,
    pub seen: &'a Observation,
    pub controls: &'a Controls,
}

impl Blame<'_> {
    /// `by_ending` is the finding that holds if the program and the scenario are both right.
    pub fn findings(&self, by_ending: Finding) -> Vec<Finding> {
        let Self { script, seen, .. } = self;
        match (&seen.ending, self.program_failure(by_ending.cause)) {
            (Ending::Fatal(..) | Ending::Died(..) | Ending::NotStarted(..), _) => vec![by_ending],
            (Ending::Hung(_), _) if script.is_built_in => vec![by_ending],
            (Ending::Hung(_), _) => vec![self.slow_program(&by_ending).unwrap_or(by_ending)],
            (Ending::FaultReported, _) if !script.is_built_in => {
                vec![self.reported_fault(by_ending)]
            }
            // The program's later failure does not explain a value that was read before it.
            (Ending::WrongValue | Ending::ValueUnavailable, later) => {
                [self.unless_unproven(by_ending)].into_iter().chain(later).collect()
            }
            (_, Some(failure)) => vec![failure.because_of_all(by_ending.evidence)],
            (_, None) => vec![self.unless_unproven(by_ending)],
        }
    }

    fn finding(&self, cause: Cause) -> Finding {
        Finding::new(cause, self.controls.distro)
    }

    fn unless_unproven(&self, finding: Finding) -> Finding {
        let is_refused_attach = self.seen.ended_in_attach()
            && matches!(self.seen.ending, Ending::Mismatch)
            && self.controls.program_alone.as_ref().is_none_or(|ran| ran.status.is_none());
        if self.script.is_built_in || is_refused_attach || finding.cause == Cause::PtraceDenied {
            return finding;
        }
        let mismatch = self.finding(Cause::ScenarioMismatch).because_of_all(finding.evidence);
        Finding { suspected: Some(finding.cause), ..mismatch }
    }

    fn program_failure(&self, suspected: Cause) -> Option<Finding> {
        let ran = self.controls.program_alone.as_ref()?;
        let evidence = format!("with no debugger the program fails too {}", describe_run(ran));
        let has_control = self.controls.control.is_some();
        let misfit = printed_cause(ran, self.controls).filter(|cause| {
            !ran.succeeded()
                && (MISFITS.contains(cause) || !has_control && *cause != Cause::GpuUnusable)
        });
        let cause = match misfit {
            Some(cause) => cause,
            None if !self.is_unexpected(ran) => return self.unchecked_fault(suspected),
            // The debugger has no part in it, and nothing tells the compiler from the driver.
            None if self.script.is_built_in => Cause::Unknown,
            None => Cause::ProgramFailed,
        };
        Some(self.finding(cause).because(evidence))
    }

    fn is_unexpected(&self, ran: &Ran) -> bool {
        let Some(status) = ran.status.filter(|_| !ran.succeeded()) else { return false };
        match expected_exit(self.script, self.seen) {
            Some(code) => status != Status::Code(code),
            None => ran.did_not_load(),
        }
    }

    /// A kernel's fault ends no program that ignores CUDA's errors, so no control can show it.
    fn unchecked_fault(&self, suspected: Cause) -> Option<Finding> {
        let signal = self.seen.last_stop.as_ref()?.signal.as_ref()?;
        let is_its_own = !self.script.is_built_in && !expects_signal(self.script);
        (is_its_own && signal.starts_with("CUDA_EXCEPTION")).then(|| {
            let finding = self.finding(Cause::ProgramFailed).because(format_args!(
                "a kernel of the program faults with {signal}, which goes unnoticed with no \
                 debugger if the program does not check CUDA's errors"
            ));
            Finding { suspected: Some(suspected), ..finding }
        })
    }

    /// The faults that the sanitizer is for end no program, so no control can show them.
    fn reported_fault(&self, by_ending: Finding) -> Finding {
        let finding = self.finding(Cause::ProgramFailed).because_of_all(by_ending.evidence);
        Finding {
            summary: "compute-sanitizer reports a fault in your program.".to_owned(),
            ..finding.fixed_by("Fix the fault. The cell's transcript has the whole report.")
        }
    }

    fn slow_program(&self, by_ending: &Finding) -> Option<Finding> {
        let (evidence, suspected) = match &self.seen.busy_on_host {
            Some(frame) => (format!("the program was still working on the host, in {frame}"), None),
            None => {
                self.controls.program_alone.as_ref().filter(|ran| ran.status.is_none())?;
                let evidence = "with no debugger the program does not end in that time either";
                (evidence.to_owned(), Some(by_ending.cause))
            }
        };
        let finding = self.finding(Cause::ScenarioMismatch).because(evidence).fixed_by(
            "Give the step more time with its `seconds` key, or raise `step` under [limits]. Or \
             give the program less work.",
        );
        let summary = "Your program needs more time than the step's limit allows.".to_owned();
        Some(Finding { summary, suspected, ..finding.because_of_all(&by_ending.evidence) })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::catalogue::Cause::*;
    use warpcheck_core::model::StepResult;
    use warpcheck_core::support::Document;

    use super::*;
    use crate::diagnose::conclude;
    use crate::scenario::Frame;
    use crate::session::Stop;

    const PLAIN: &str = "{ finish-program = true }";
    const EXITS_3: &str = "{ finish-program = true, exit-code = 3 }";
    const FAULTS: &str = "{ continue = true, stops = { signal = 'CUDA_EXCEPTION_14' } }";
    const NO_INPUT: Option<(i32, &str)> = Some((1, "cannot open input.dat"));
    const SOUND: Option<(i32, &str)> = Some((0, "done"));

    fn scenario(last_step: &str) -> Scenario {
        let text = format!(
            "kernel = 'k.cu'\nsteps = [{{ run = true, stops = {{ on = 'device' }} }}, \
             {{ print = 'i', is = 1 }}, {last_step}]"
        );
        Scenario::parse(Document { name: "s.toml".into(), text }, &|_| Ok(String::new())).unwrap()
    }

    /// `None` is a run that did not end in time.
    fn ran(end: Option<(i32, &str)>) -> Ran {
        let output = end.iter().map(|(_, line)| line.to_string()).collect();
        Ran { status: end.map(|(code, _)| Status::Code(code)), output }
    }

    fn controls(alone: Option<(i32, &str)>) -> Controls {
        let (control, program_alone) = (Some(ran(SOUND)), Some(ran(alone)));
        Controls { control, program_alone, ..Controls::default() }
    }

    fn causes(scenario: &Scenario, seen: &Observation, controls: &Controls) -> Vec<Cause> {
        conclude(scenario, seen, controls).findings.iter().map(|found| found.cause).collect()
    }

    #[rstest]
    #[case(Ending::WrongStop, PLAIN, NO_INPUT, &[ProgramFailed])]
    #[case(Ending::Mismatch, PLAIN, NO_INPUT, &[ProgramFailed])]
    #[case(Ending::WrongValue, PLAIN, NO_INPUT, &[ScenarioMismatch, ProgramFailed])]
    #[case(Ending::WrongStop, PLAIN, SOUND, &[ScenarioMismatch])]
    #[case::runs_for_long(Ending::WrongStop, PLAIN, None, &[ScenarioMismatch])]
    #[case::meant_to_fail(Ending::WrongStop, EXITS_3, Some((3, "")), &[ScenarioMismatch])]
    #[case::meant_to_fault(Ending::WrongStop, FAULTS, NO_INPUT, &[ScenarioMismatch])]
    #[case::no_library(Ending::Mismatch, FAULTS, Some((127, "libm2.so")), &[ProgramFailed])]
    #[case::its_ptx(Ending::WrongStop, PLAIN, Some((2, "CUDA error 222, x")), &[DriverTooOld])]
    #[case::refuted(Ending::WrongStop, PLAIN, Some((2, "CUDA error 999, x")), &[ProgramFailed])]
    #[case::slow_alone_too(Ending::Hung(Vec::new()), PLAIN, None, &[ScenarioMismatch])]
    #[case::quick_alone(Ending::Hung(Vec::new()), PLAIN, SOUND, &[Unknown])]
    fn a_users_failure_is_not_held_against_a_stack_that_runs_the_plain_kernel(
        #[case] ending: Ending,
        #[case] last_step: &str,
        #[case] alone: Option<(i32, &str)>,
        #[case] expected: &[Cause],
    ) {
        let seen = Observation::new(ending);
        assert_eq!(causes(&scenario(last_step), &seen, &controls(alone)), expected);
    }

    #[rstest]
    #[case(Ending::WrongValue, WrongValue)]
    #[case(Ending::ValueUnavailable, ValueUnavailable)]
    #[case(Ending::WrongStop, WrongStop)]
    #[case(Ending::Mismatch, Unknown)]
    fn a_built_in_scenario_blames_the_debugger_and_a_users_only_suspects_it(
        #[case] ending: Ending,
        #[case] cause: Cause,
    ) {
        let (seen, users) = (Observation::new(ending), scenario(PLAIN));
        let built_in = Scenario { area: Some("values".into()), ..users.clone() };
        assert_eq!(causes(&built_in, &seen, &controls(SOUND)), [cause]);
        let finding = &conclude(&users, &seen, &controls(SOUND)).findings[0];
        assert_eq!((finding.cause, finding.suspected), (ScenarioMismatch, Some(cause)));
    }

    #[rstest]
    #[case(Some((2, "CUDA error 999, x")), GpuUnusable)]
    #[case(Some((2, "CUDA error 100, x")), NoDevice)]
    #[case::never_ends(None, GpuUnusable)]
    #[case::never_reached_the_gpu(Some((127, "GLIBC_2.38 not found")), Unknown)]
    fn only_the_plain_kernel_can_put_the_blame_on_the_gpu(
        #[case] control: Option<(i32, &str)>,
        #[case] cause: Cause,
    ) {
        let controls = Controls { control: Some(ran(control)), ..controls(NO_INPUT) };
        let seen = Observation::new(Ending::WrongStop);
        assert_eq!(causes(&scenario(PLAIN), &seen, &controls), [cause]);
    }

    #[rstest]
    #[case::checks_its_errors(Some((2, "CUDA error 700, x")), None)]
    #[case::ignores_them(SOUND, Some(WrongStop))]
    fn a_fault_in_a_users_kernel_is_the_programs(
        #[case] alone: Option<(i32, &str)>,
        #[case] suspected: Option<Cause>,
    ) {
        let last_stop = Some(Stop { signal: Some("CUDA_EXCEPTION_14".into()), ..Stop::default() });
        let seen = Observation { last_stop, ..Observation::new(Ending::WrongStop) };
        assert!(needs_program_alone(Script::of(&scenario(PLAIN)), &seen));
        let finding = &conclude(&scenario(PLAIN), &seen, &controls(alone)).findings[0];
        assert_eq!((finding.cause, finding.suspected), (ProgramFailed, suspected));
    }

    #[test]
    fn a_program_at_work_on_the_host_is_told_which_limit_to_raise() {
        let busy_on_host = Some(Frame { function: "prepare".into(), at: None, path: None });
        let seen = Observation { busy_on_host, ..Observation::new(Ending::Hung(Vec::new())) };
        assert!(!needs_program_alone(Script::of(&scenario(PLAIN)), &seen));
        let finding = &conclude(&scenario(PLAIN), &seen, &Controls::default()).findings[0];
        assert_eq!((finding.cause, finding.suspected), (ScenarioMismatch, None));
        assert!(finding.evidence[0].ends_with("in prepare") && finding.fix.contains("[limits]"));
    }

    #[rstest]
    #[case::before_the_assignment(1, ProgramFailed)]
    #[case::after_it(3, ScenarioMismatch)]
    fn a_program_that_the_scenario_has_changed_may_end_otherwise_alone(
        #[case] steps_begun: usize,
        #[case] cause: Cause,
    ) {
        let step = StepResult { step: String::new(), seconds: 0.0, failure: None };
        let seen =
            Observation { steps: vec![step; steps_begun], ..Observation::new(Ending::WrongStop) };
        let steers = scenario("{ set = 'variable i = 2' }");
        assert_eq!(causes(&steers, &seen, &controls(NO_INPUT)), [cause]);
    }
}
