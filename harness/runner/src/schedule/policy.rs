//! The runner's decisions, as pure functions: what is tried again, what blocks a stack, and what
//! several tries come to.

use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, CellKey, CellResult, Observed, Outcome, Trouble, Verdict};
use warpcheck_core::support::Error;
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::verdict;

use crate::cell::cell_try::CellTry;

/// Causes that no scenario of a stack gets past, so that running the others only costs GPU time.
const STACK_WIDE: [Cause; 9] = [
    Cause::BackendMissing,
    Cause::DriverMismatch,
    Cause::DriverTooOld,
    Cause::StubLibcuda,
    Cause::NoDevice,
    Cause::LegacyBackendUnsupported,
    Cause::DebuggerNotFound,
    Cause::DebuggerMissingLibrary,
    Cause::TmpdirUnusable,
];

/// A cell with its verdict, after its last try.
pub struct Finished {
    pub cell: Cell,
    /// The text of each transcript, with its path in the run's folder.
    pub transcripts: Vec<(String, String)>,
    pub error: Option<Error>,
    /// Whether the cell is the result of an earlier run, and was not run again.
    pub is_taken_over: bool,
}

/// Whether a try that has been judged is worth repeating. That is so if its session differs from
/// the baseline, or if trouble with the sandbox kept it from a result.
pub fn deserves_another_try(tried: &CellTry) -> bool {
    match tried.cell.verdict() {
        Verdict::New | Verdict::Regressed | Verdict::Changed | Verdict::Fixed => {
            tried.transcript.is_some()
        }
        _ => tried.spoils_sandbox && tried.cell.outcome() == Outcome::Error,
    }
}

/// Whether `cell` failed for a cause that could hold for its whole stack.
pub fn may_block_stack(cell: &Cell, keeps_going: bool) -> bool {
    let is_stack_wide = cell.cause().is_some_and(|cause| STACK_WIDE.contains(&cause));
    is_stack_wide && cell.needs_gpu && cell.verdict() != Verdict::Flaky && !keeps_going
}

/// Whether such a failure keeps the stack's other GPU scenarios from being run. A scenario may have
/// brought it on itself, so `control`, the cell of the plain kernel, must have failed alike.
pub fn blocks_stack(cell: &Cell, control: &Cell) -> bool {
    control.outcome().is_failure() && control.cause() == cell.cause()
}

/// Whether the result of another run holds for a cell that now has this `fingerprint`.
pub fn still_holds(earlier: &Cell, fingerprint: &str) -> bool {
    earlier.outcome().is_tested() && earlier.fingerprint.as_deref() == Some(fingerprint)
}

/// The cell of a scenario that is not run, because the failure of `blocker` holds for it too.
pub fn blocked(blocker: &Cell, scenario: &Scenario) -> Cell {
    let key = CellKey { stack: blocker.stack.clone(), scenario: scenario.name.clone() };
    let trouble = Trouble {
        reason: Some(format!("not run: blocked by the failure of {}", blocker.scenario)),
        findings: blocker.result.findings().to_vec(),
        failed_checks: Vec::new(),
    };
    let result = match CellResult::new(blocker.outcome(), trouble) {
        CellResult::Failed { kind, trouble, .. } => {
            CellResult::Failed { kind, trouble, blocked_by: Some(blocker.scenario.clone()) }
        }
        other => other,
    };
    Observed { facts: blocker.facts.clone(), ..Observed::new(key, true, result) }.into()
}

/// One cell from its tries. If any try failed the cell has failed, and if they disagree it is
/// flaky. A try that was an error says nothing about the stack.
pub fn combine(mut tries: Vec<CellTry>) -> Finished {
    let mut transcripts = Vec::new();
    let mut summaries = Vec::new();
    for (tried, number) in tries.iter_mut().zip(1..) {
        let mut summary = tried.cell.to_try();
        if let Some(text) = tried.transcript.take() {
            let path = transcript_path(&tried.cell.key(), number);
            summary.transcript = Some(path.clone());
            transcripts.push((path, text));
        }
        summaries.push(summary);
    }
    let tries_disagree = verdict::is_flaky(tries.iter().map(|tried| &tried.cell));

    let rank = |one: &CellTry| (!one.cell.outcome().is_failure(), !one.cell.outcome().is_tested());
    let (place, CellTry { cell, error, .. }) =
        tries.into_iter().enumerate().min_by_key(|(_, one)| rank(one)).expect("a cell has a try");
    let transcript = summaries[place].transcript.clone();
    let tries = if summaries.len() > 1 { summaries } else { Vec::new() };
    let cell = cell.map_observed(|it| Observed { transcript, tries, tries_disagree, ..it });
    Finished { cell, transcripts, error, is_taken_over: false }
}

impl Finished {
    /// Keeps a try on a shared GPU that did not count, unless it got no further than a try alone would.
    pub fn after_shared_try(mut self, mut shared: CellTry) -> Self {
        let mut summary = shared.cell.to_try();
        if let Some(text) = shared.transcript.take() {
            let path = format!("transcripts/{}.shared.mi", shared.cell.key().id());
            summary.transcript = Some(path.clone());
            self.transcripts.push((path, text));
        }
        let is_of_note = summary.transcript.is_some() || summary.outcome != self.cell.outcome();
        let shared_try = is_of_note.then_some(summary);
        self.cell = self.cell.map_observed(|it| Observed { shared_try, ..it });
        self
    }
}

/// Where the run's folder keeps the transcript of a cell's try, counted from 1.
pub fn transcript_path(cell: &CellKey, number: usize) -> String {
    let suffix = if number == 1 { String::new() } else { format!(".{number}") };
    format!("transcripts/{}{suffix}.mi", cell.id())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::catalogue::{Distro, Finding};
    use warpcheck_core::model::Outcome::{Error, Fail, Hang, Pass};
    use warpcheck_core::model::{StackKey, StoredCell};
    use warpcheck_core::support::Document;

    use super::*;

    fn cell(outcome: Outcome, verdict: Verdict) -> Cell {
        let key = CellKey { stack: StackKey::default(), scenario: "first".into() };
        Cell::from(StoredCell { verdict, ..StoredCell::new(key, outcome, true) })
    }

    fn scenario() -> Scenario {
        let steps = "[{ run = true, stops = { on = 'device' } }, { print = 'i', is = 1 }]";
        let text = format!("kernel = 'k.cu'\nsteps = {steps}");
        Scenario::parse(Document { name: "second.toml".into(), text }, &|_| Ok(String::new()))
            .unwrap()
    }

    #[rstest]
    #[case(Pass, Verdict::Ok, true, false, false)]
    #[case(Hang, Verdict::Known, true, true, false)]
    #[case(Fail, Verdict::New, true, false, true)]
    #[case(Fail, Verdict::Regressed, true, false, true)]
    #[case(Pass, Verdict::Changed, true, false, true)]
    #[case(Pass, Verdict::Fixed, true, false, true)]
    #[case::failed_with_no_session(Fail, Verdict::New, false, false, false)]
    #[case::lost_its_sandbox(Error, Verdict::Untested, false, true, true)]
    #[case::bad_input(Error, Verdict::Untested, false, false, false)]
    fn only_a_difference_or_trouble_is_tried_again(
        #[case] outcome: Outcome,
        #[case] verdict: Verdict,
        #[case] had_session: bool,
        #[case] spoils_sandbox: bool,
        #[case] is_repeated: bool,
    ) {
        let transcript = had_session.then(String::new);
        let tried = CellTry { transcript, spoils_sandbox, ..cell(outcome, verdict).into() };
        assert_eq!(deserves_another_try(&tried), is_repeated);
    }

    fn failing(cause: Cause, verdict: Verdict) -> Cell {
        Cell::from(StoredCell {
            findings: vec![Finding::new(cause, Distro::Other)],
            ..cell(Fail, verdict).into()
        })
    }

    #[rstest]
    #[case(Cause::BackendMissing, Verdict::New, true)]
    #[case(Cause::BackendMissing, Verdict::Known, true)]
    #[case(Cause::BackendMissing, Verdict::Flaky, false)]
    #[case(Cause::WrongValue, Verdict::New, false)]
    fn only_a_steady_failure_of_a_whole_stack_may_block_it(
        #[case] cause: Cause,
        #[case] verdict: Verdict,
        #[case] may_block: bool,
    ) {
        let failed = failing(cause, verdict);
        assert_eq!(may_block_stack(&failed, false), may_block);
        assert!(!may_block_stack(&failed, true), "--keep-going runs every cell");
        assert!(!may_block_stack(
            &Cell::from(StoredCell { needs_gpu: false, ..failed.into() }),
            false
        ));
    }

    #[rstest]
    #[case::only_the_scenarios_ptx_is_too_new(cell(Pass, Verdict::Ok), false)]
    #[case::the_control_could_not_run(cell(Error, Verdict::Untested), false)]
    #[case::it_fails_otherwise(failing(Cause::WrongValue, Verdict::New), false)]
    #[case::it_fails_alike(failing(Cause::DriverTooOld, Verdict::New), true)]
    fn a_failure_blocks_its_stack_only_if_the_plain_kernel_shares_it(
        #[case] control: Cell,
        #[case] blocks: bool,
    ) {
        assert_eq!(blocks_stack(&failing(Cause::DriverTooOld, Verdict::New), &control), blocks);
    }

    #[rstest]
    #[case(Pass, Some("a"), true)]
    #[case(Hang, Some("a"), true)]
    #[case(Pass, Some("b"), false)]
    #[case::from_the_first_release(Pass, None, false)]
    #[case(Error, Some("a"), false)]
    fn a_result_holds_only_for_its_own_fingerprint(
        #[case] outcome: Outcome,
        #[case] fingerprint: Option<&str>,
        #[case] holds: bool,
    ) {
        let earlier = Cell::from(StoredCell {
            fingerprint: fingerprint.map(Into::into),
            ..cell(outcome, Verdict::Ok).into()
        });
        assert_eq!(still_holds(&earlier, "a"), holds);
    }

    #[test]
    fn a_blocked_cell_fails_as_its_blocker_did_and_says_that_it_never_ran() {
        let findings = vec![Finding::new(Cause::NoDevice, Distro::Other)];
        let blocked = blocked(
            &Cell::from(StoredCell { findings, ..cell(Hang, Verdict::New).into() }),
            &scenario(),
        );
        assert_eq!((blocked.outcome(), blocked.cause()), (Hang, Some(Cause::NoDevice)));
        assert_eq!((&*blocked.scenario, blocked.blocked_by()), ("second", Some("first")));
    }

    #[rstest]
    #[case(&[Hang, Pass], Hang, true)]
    #[case(&[Pass, Fail], Fail, true)]
    #[case(&[Fail, Fail], Fail, false)]
    #[case(&[Error, Pass], Pass, false)]
    #[case(&[Fail, Error], Fail, false)]
    fn a_failed_try_is_never_lost(
        #[case] tries: &[Outcome],
        #[case] outcome: Outcome,
        #[case] is_flaky: bool,
    ) {
        let tried = |outcome: &Outcome| CellTry {
            transcript: Some(outcome.to_string()),
            ..cell(*outcome, Verdict::Untested).into()
        };
        let done = combine(tries.iter().map(tried).collect());
        assert_eq!(
            (done.cell.outcome(), done.cell.verdict() == Verdict::Flaky),
            (outcome, is_flaky)
        );
        assert_eq!((done.cell.tries.len(), done.transcripts.len()), (2, 2));
    }
}
