//! Whether a cell passes. The runner and the replay tests both decide it here.

use warpcheck_core::catalogue::Finding;
use warpcheck_core::model::{CellResult, Outcome, Trouble};
use warpcheck_core::support::Error;

use super::{Controls, Script, failure, front_end, identity};
use crate::agent::Role;
use crate::scenario::Scenario;
use crate::session::{Ending, Observation};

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

    /// The result of a cell that has no snapshot.
    pub fn result(&self, failed_checks: Vec<String>) -> CellResult {
        let (reason, findings) = (self.reason.clone(), self.findings.clone());
        CellResult::new(self.outcome, Trouble { reason, findings, failed_checks })
    }
}

impl From<Error> for Conclusion {
    fn from(error: Error) -> Self {
        let reason = error.to_string().replace('\n', ". ");
        Self { error: Some(error), ..Self::new(Outcome::Error, Some(reason)) }
    }
}

/// Whether the session failed in a way that the controls have to explain. Otherwise [`conclude`]
/// reads only what they say of the driver under test and of the legacy back end.
pub fn needs_controls(scenario: &Scenario, seen: &Observation) -> bool {
    !matches!(seen.ending, Ending::Passed) && untested(scenario, seen).is_none()
}

/// This is the only place where a cell can come to pass.
pub fn conclude(scenario: &Scenario, seen: &Observation, controls: &Controls) -> Conclusion {
    if let Some(conclusion) = untested(scenario, seen) {
        return conclusion;
    }
    if !matches!(seen.ending, Ending::Passed) {
        let (outcome, mut findings) = failure(Script::of(scenario), seen, controls);
        front_end::fit(&mut findings, scenario, seen, controls);
        return Conclusion { findings, ..Conclusion::new(outcome, seen.reason()) };
    }
    let refusal = scenario.needs_gpu.then(|| driver_unproven(scenario, seen, controls));
    refusal.flatten().unwrap_or(Conclusion::new(Outcome::Pass, None))
}

/// The conclusion of a session that says nothing about the stack.
fn untested(scenario: &Scenario, seen: &Observation) -> Option<Conclusion> {
    let unhashed = seen.loaded.iter().find(|one| scenario.needs_gpu && one.sha256.is_none());
    let is_full = seen.messages.iter().any(|line| says_disk_is_full(line));
    match &seen.ending {
        Ending::Disturbed(error) => Some(error.clone().into()),
        Ending::NotStarted(Role::Server, _) => {
            let reason = "this debugger comes with no cuda-gdbserver";
            Some(Conclusion::new(Outcome::Skipped, Some(reason.into())))
        }
        Ending::Unsupported(rule) => {
            Some(Conclusion::new(Outcome::Unsupported, Some(rule.clone())))
        }
        _ if unhashed.is_some() => unhashed.map(|one| identity::unhashable(&one.real).into()),
        // A full disk makes a debugger fail, but not give wrong answers.
        Ending::Passed | Ending::WrongValue | Ending::WrongStack => None,
        _ => {
            is_full.then(|| Error::trouble("the sandbox's disk is full", "Free some space.").into())
        }
    }
}

/// The debugger also shows the program's own text: a source line after its number, and a string
/// in quotes.
fn says_disk_is_full(line: &str) -> bool {
    let is_source = line.split_once('\t').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let is_unquoted = |(before, _): (&str, _)| before.matches('"').count().is_multiple_of(2);
    !is_source && line.split_once("No space left on device").is_some_and(is_unquoted)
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
    identity::missing_proof(scenario, seen, controls).map(Conclusion::from)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::catalogue::Cause;
    use warpcheck_core::support::Document;

    use super::*;
    use crate::agent::Library;
    use crate::diagnose::UnderTest;

    const UNREADABLE: &str = "";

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
            sha256: (*hash != UNREADABLE).then(|| (*hash).into()),
        };
        let names = ["libcuda.so.575.57.08", "libcudadebugger.so.1"].into_iter();
        Observation { loaded: names.zip(hashes).map(library).collect(), ..Observation::new(ending) }
    }

    fn controls() -> Controls {
        let (libcuda, backend) = (Some("a".into()), Some("b".into()));
        let under_test = UnderTest { libcuda, backend, ..UnderTest::default() };
        Controls { under_test, ..Controls::default() }
    }

    #[rstest]
    #[case::on_the_driver_under_test(true, &["a", "b"], Outcome::Pass, None)]
    #[case::on_another_libcuda(true, &["x", "b"], Outcome::Fail, Some(Cause::GpuInjection))]
    #[case::on_another_back_end(true, &["a", "x"], Outcome::Fail, Some(Cause::GpuInjection))]
    #[case::on_no_driver_that_was_seen(true, &[], Outcome::Error, None)]
    #[case::on_no_back_end_that_was_seen(true, &["a"], Outcome::Error, None)]
    #[case::on_an_unreadable_libcuda(true, &[UNREADABLE, "b"], Outcome::Error, None)]
    #[case::on_an_unreadable_back_end(true, &["a", UNREADABLE], Outcome::Error, None)]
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
    #[case::nothing_to_compare_with(|it: &mut Controls| it.under_test.libcuda = None, &["a", "b"], Outcome::Error)]
    #[case::the_images(|it: &mut Controls| it.under_test = of_image(), &["x", "y"], Outcome::Pass)]
    #[case::the_images_back_end(|it: &mut Controls| it.under_test = of_image(), &["x"], Outcome::Error)]
    #[case::a_driver_with_no_back_end(|it: &mut Controls| it.under_test.backend = None, &["a"], Outcome::Pass)]
    #[case::legacy_by_request(|it: &mut Controls| it.asks_for_legacy = true, &["a"], Outcome::Pass)]
    #[case::legacy_debugger(|it: &mut Controls| it.has_legacy_debugger = true, &["a"], Outcome::Pass)]
    fn a_pass_needs_the_hash_of_each_library_that_the_session_must_have_used(
        #[case] change: fn(&mut Controls),
        #[case] hashes: &[&str],
        #[case] outcome: Outcome,
    ) {
        let (mut controls, seen) = (controls(), session(Ending::Passed, hashes));
        change(&mut controls);
        assert_eq!(conclude(&scenario(true), &seen, &controls).outcome, outcome);
    }

    fn of_image() -> UnderTest {
        UnderTest { is_the_images: true, ..UnderTest::default() }
    }

    #[test]
    fn a_failure_on_an_unreadable_library_accuses_nobody() {
        let seen = session(Ending::WrongValue, &[UNREADABLE, "b"]);
        let concluded = conclude(&scenario(true), &seen, &controls());
        assert_eq!((concluded.outcome, concluded.findings), (Outcome::Error, Vec::new()));
    }

    #[rstest]
    #[case(Ending::WrongValue, "", Outcome::Fail)]
    #[case(Ending::Hung(Vec::new()), "", Outcome::Hang)]
    #[case(Ending::Mismatch, "write: No space left on device", Outcome::Error)]
    #[case(Ending::Mismatch, "$1 = 0x4006 \"write: No space left on device\"", Outcome::Fail)]
    #[case(Ending::WrongStop, "12\t  return 28;  // No space left on device", Outcome::Fail)]
    #[case(Ending::WrongValue, "write: No space left on device", Outcome::Fail)]
    #[case(Ending::Disturbed(Error::trouble("lost", "")), "", Outcome::Error)]
    #[case(Ending::NotStarted(Role::Server, String::new()), "", Outcome::Skipped)]
    fn trouble_with_the_machine_is_not_held_against_the_stack(
        #[case] ending: Ending,
        #[case] message: &str,
        #[case] outcome: Outcome,
    ) {
        let seen = Observation { messages: vec![message.into()], ..session(ending, &["a", "b"]) };
        assert_eq!(conclude(&scenario(true), &seen, &controls()).outcome, outcome);
        assert_eq!(needs_controls(&scenario(true), &seen), outcome.is_failure());
    }
}
