//! Whether a cell passes. The runner and the replay tests both decide it here.

use super::{Controls, failure};
use crate::agent::Role;
use crate::binary::driver::is_libcuda;
use crate::catalogue::Finding;
use crate::model::Outcome;
use crate::scenario::{Action, Scenario};
use crate::session::{Ending, Observation};
use crate::support::Error;

/// What one session comes to.
#[derive(Clone, Debug)]
pub struct Conclusion {
    pub outcome: Outcome,
    /// The likeliest cause first.
    pub findings: Vec<Finding>,
    /// One line on why the outcome is not a pass.
    pub reason: Option<String>,
    /// What got in the way, if it was the machine and not the stack.
    pub error: Option<Error>,
}

impl Conclusion {
    pub fn new(outcome: Outcome, reason: Option<String>) -> Self {
        Self { outcome, findings: Vec::new(), reason, error: None }
    }
}

impl From<Error> for Conclusion {
    fn from(error: Error) -> Self {
        let reason = error.to_string().replace('\n', ". ");
        Self { error: Some(error), ..Self::new(Outcome::Error, Some(reason)) }
    }
}

/// Whether the session failed in a way that the controls have to explain. Otherwise [`conclude`]
/// reads only their `distro` and `under_test`.
pub fn needs_controls(seen: &Observation) -> bool {
    !matches!(seen.ending, Ending::Passed) && untested(seen).is_none()
}

/// This is the only place where a cell can come to pass.
pub fn conclude(scenario: &Scenario, seen: &Observation, controls: &Controls) -> Conclusion {
    if let Some(conclusion) = untested(seen) {
        return conclusion;
    }
    if !matches!(seen.ending, Ending::Passed) {
        let (outcome, findings) = failure(seen, controls);
        return Conclusion { findings, ..Conclusion::new(outcome, seen.reason()) };
    }
    let refusal = scenario.needs_gpu.then(|| driver_unproven(scenario, seen, controls));
    refusal.flatten().unwrap_or(Conclusion::new(Outcome::Pass, None))
}

/// The conclusion of a session that says nothing about the stack.
fn untested(seen: &Observation) -> Option<Conclusion> {
    let is_full = seen.messages.iter().any(|line| line.contains("No space left on device"));
    match &seen.ending {
        Ending::Disturbed(error) => Some(error.clone().into()),
        Ending::NotStarted(Role::Server, _) => {
            let reason = "this debugger comes with no cuda-gdbserver";
            Some(Conclusion::new(Outcome::Skipped, Some(reason.into())))
        }
        Ending::Passed => None,
        _ => {
            is_full.then(|| Error::trouble("the sandbox's disk is full", "Free some space.").into())
        }
    }
}

/// Steps that passed count only if the program ran on the driver that the stack's label names.
fn driver_unproven(
    scenario: &Scenario,
    seen: &Observation,
    controls: &Controls,
) -> Option<Conclusion> {
    if let Some(finding) = controls.under_test.foreign(&seen.loaded, controls.distro) {
        let reason = "every step passed, but not on the driver under test";
        let failed = Conclusion::new(Outcome::Fail, Some(reason.into()));
        return Some(Conclusion { findings: vec![finding], ..failed });
    }
    let mut actions = scenario.steps.iter().map(|step| &step.action);
    let starts_program =
        actions.any(|action| matches!(action, Action::Resume(_) | Action::Launch | Action::Serve));
    let what = "the steps passed, but no libcuda was seen to be loaded";
    let has_libcuda =
        seen.loaded.iter().any(|one| is_libcuda(one.path.as_str()) && one.sha256.is_some());
    (starts_program && !has_libcuda)
        .then(|| Error::trouble(what, "Check that the sandbox can read /proc.").into())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rstest::rstest;

    use super::*;
    use crate::agent::{Event, Library, Request, Wire};
    use crate::catalogue::Cause;
    use crate::diagnose::UnderTest;
    use crate::session::{self, Launch, Limits};
    use crate::support::{Document, Result};

    /// A session with it ends before it has observed anything.
    struct NoAgent;

    impl Wire for NoAgent {
        fn send(&mut self, _: Request) -> Result<()> {
            Err(Error::trouble("there is no agent", ""))
        }

        fn receive(&mut self, _: Duration) -> Result<Option<Event>> {
            Err(Error::trouble("there is no agent", ""))
        }

        fn now(&self) -> Duration {
            Duration::ZERO
        }
    }

    fn scenario(needs_gpu: bool) -> Scenario {
        let steps = "[{ run = true, stops = { on = 'device' } }, { print = 'i', is = 1 }]";
        let text = format!("kernel = 'k.cu'\nneeds.gpu = {needs_gpu}\nsteps = {steps}");
        Scenario::parse(Document { name: "s.toml".into(), text }, &|_| Ok(String::new())).unwrap()
    }

    /// A session that ended so, and whose program loaded libraries with these hashes.
    fn session(ending: Ending, hashes: &[&str]) -> Observation {
        let library = |(name, hash): (&str, &&str)| Library {
            path: name.into(),
            real: name.into(),
            sha256: Some((*hash).into()),
        };
        let blank = session::run(&mut NoAgent, &Launch::default(), &[], Limits::default());
        let names = ["libcuda.so.1", "libcudadebugger.so.1"].into_iter();
        Observation { ending, loaded: names.zip(hashes).map(library).collect(), ..blank.unwrap() }
    }

    fn controls() -> Controls {
        let under_test = UnderTest { libcuda: Some("a".into()), backend: Some("b".into()) };
        Controls { under_test, ..Controls::default() }
    }

    #[rstest]
    #[case::on_the_driver_under_test(true, &["a", "b"], Outcome::Pass, None)]
    #[case::on_another_libcuda(true, &["x", "b"], Outcome::Fail, Some(Cause::GpuInjection))]
    #[case::on_another_back_end(true, &["a", "x"], Outcome::Fail, Some(Cause::GpuInjection))]
    #[case::on_no_driver_that_was_seen(true, &[], Outcome::Error, None)]
    #[case::with_no_need_of_a_driver(false, &[], Outcome::Pass, None)]
    fn steps_that_passed_count_only_on_the_driver_under_test(
        #[case] needs_gpu: bool,
        #[case] hashes: &[&str],
        #[case] outcome: Outcome,
        #[case] cause: Option<Cause>,
    ) {
        let concluded =
            conclude(&scenario(needs_gpu), &session(Ending::Passed, hashes), &controls());
        let first_cause = concluded.findings.first().map(|finding| finding.cause);
        assert_eq!((concluded.outcome, first_cause), (outcome, cause));
    }

    #[rstest]
    #[case(Ending::WrongValue, "", Outcome::Fail)]
    #[case(Ending::Hung(Vec::new()), "", Outcome::Hang)]
    #[case(Ending::Mismatch, "write: No space left on device", Outcome::Error)]
    #[case(Ending::Disturbed(Error::trouble("lost", "")), "", Outcome::Error)]
    #[case(Ending::NotStarted(Role::Server, String::new()), "", Outcome::Skipped)]
    fn trouble_with_the_machine_is_not_held_against_the_stack(
        #[case] ending: Ending,
        #[case] message: &str,
        #[case] outcome: Outcome,
    ) {
        let seen = Observation { messages: vec![message.into()], ..session(ending, &["a", "b"]) };
        assert_eq!(conclude(&scenario(true), &seen, &controls()).outcome, outcome);
        assert_eq!(needs_controls(&seen), outcome.is_failure());
    }
}
