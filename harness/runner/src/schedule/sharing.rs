//! What counts of a try on a shared GPU. Everything here is pure.

use warpcheck_core::model::{Outcome, Proven, Verdict};
use warpcheck_session::session::FailedCheck;

use super::policy::{self, Finished};
use crate::cell::cell_try::CellTry;

/// Fewer hangs than this can be chance, however few tries there were.
pub const FEW: usize = 3;

/// Whether a try, which has been judged, counts as it is. Sharing can cause a hang, a lost stop or a
/// lack of memory, so a try with one of these counts only if that very failure is known.
pub fn counts(tried: &CellTry) -> bool {
    let is_in_cell = |failed: &FailedCheck| tried.cell.failed_checks().contains(&failed.id);
    let is_known = tried.cell.verdict() == Verdict::Known;
    let stands = |failed: &FailedCheck| {
        !failed.failure.kind.may_come_from_sharing() || is_known && is_in_cell(failed)
    };
    // A control that needs a session of its own waits until the GPU is not shared.
    let mismatches = tried.cell.steps.iter().filter_map(|step| step.failure.as_ref());
    let lacks_control =
        mismatches.flat_map(|it| &it.suspects).any(|it| it.proven == Proven::NoControl);
    match tried.cell.outcome() {
        Outcome::Fail if lacks_control => false,
        Outcome::Hang | Outcome::Error => false,
        Outcome::Fail => tried.failures.iter().all(stands),
        _ => true,
    }
}

/// The cell of a `shared` try that did not count, from its tries `alone`. A wrong answer that those
/// did not give again still counts.
pub fn conclude(shared: CellTry, mut alone: Vec<CellTry>) -> Finished {
    let is_repeated = |wrong: &FailedCheck| {
        alone.iter().any(|tried| tried.cell.failed_checks().contains(&wrong.id))
    };
    let has_own_answer = shared.cell.outcome().is_failure()
        && !FailedCheck::wrong_answers(&shared.failures).all(is_repeated);
    let fails_alone = alone.iter().any(|tried| tried.cell.outcome().is_failure());
    match (has_own_answer, shared.cell.verdict()) {
        // A known failure is not tried again with one job either, so it does not become flaky.
        (true, Verdict::Known) if !fails_alone => policy::combine(vec![shared]),
        (false, _) | (true, Verdict::Known) => policy::combine(alone).after_shared_try(shared),
        (true, _) => {
            alone.insert(0, shared);
            policy::combine(alone)
        }
    }
}

/// Whether so many shared `tries` did not count that the stack is quicker one cell at a time. With four
/// jobs and cells of a second, the hangs and their second tries use up the gain at about a third.
pub fn is_futile(set_aside: usize, tries: usize) -> bool {
    set_aside >= FEW && set_aside * 3 > tries
}

/// The place of the waiting scenario that `job` takes next. Only the first job takes those that step
/// much, so that no two of them run at once. It begins with them, since they take longest.
pub fn next_for_job(
    job: usize,
    mut steps_much: impl ExactSizeIterator<Item = bool>,
) -> Option<usize> {
    let any = (job == 0 && steps_much.len() > 0).then_some(0);
    steps_much.position(|steps_much| steps_much == (job == 0)).or(any)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::{Cell, CellKey, Judgement, StackKey, StoredCell};
    use warpcheck_session::session::Failure;
    use warpcheck_session::session::FailureKind::{self, *};

    use super::*;

    /// A try whose session failed at these checks. The cell lists the first `listed` of them.
    fn tried(outcome: Outcome, failures: &[(&str, FailureKind)], listed: usize) -> CellTry {
        let key = CellKey { stack: StackKey::default(), scenario: "any".into() };
        let mut cell = StoredCell::new(key, outcome, true);
        cell.failed_checks = failures[..listed].iter().map(|(id, _)| id.to_string()).collect();
        cell.verdict = if outcome == Outcome::Pass { Verdict::Ok } else { Verdict::New };
        let failed = |&(id, kind)| FailedCheck::new(id, "", *Failure::mismatch("").of_kind(kind));
        CellTry { failures: failures.iter().map(failed).collect(), ..Cell::from(cell).into() }
    }

    fn known(tried: CellTry) -> CellTry {
        let judgement = Judgement { verdict: Verdict::Known, ..Judgement::default() };
        CellTry { cell: tried.cell.with_judgement(judgement), ..tried }
    }

    #[rstest]
    #[case(Outcome::Fail, WrongAnswer, true)]
    #[case(Outcome::Fail, Crash, true)]
    #[case(Outcome::Crash, Crash, true)]
    #[case(Outcome::Fail, LostStop, false)]
    #[case::out_of_gpu_memory(Outcome::Fail, ProgramFailed, false)]
    #[case(Outcome::Fail, Aborted, false)]
    #[case(Outcome::Hang, Hang, false)]
    #[case(Outcome::Error, Aborted, false)]
    fn what_sharing_could_explain_does_not_count(
        #[case] outcome: Outcome,
        #[case] kind: FailureKind,
        #[case] expected: bool,
    ) {
        let shared = tried(outcome, &[("check", kind)], 1);
        assert_eq!(counts(&shared), expected);
        let shared = known(shared);
        assert_eq!(counts(&shared), expected || outcome == Outcome::Fail);
    }

    #[test]
    fn a_known_wrong_answer_does_not_excuse_the_steps_that_a_hang_cut_off() {
        let shared = tried(Outcome::Fail, &[("a", WrongAnswer), ("stop", Hang)], 1);
        let shared = known(shared);
        assert!(!counts(&shared));
    }

    #[rstest]
    #[case::only_a_lost_stop(&[("stop", LostStop)], &[], Verdict::Ok)]
    #[case::right_alone(&[("a", WrongAnswer), ("stop", Hang)], &[], Verdict::Flaky)]
    #[case::the_same_alone(&[("a", WrongAnswer), ("stop", Hang)], &[("a", WrongAnswer)], Verdict::New)]
    #[case::another_alone(&[("a", WrongAnswer), ("stop", Hang)], &[("b", WrongAnswer)], Verdict::Flaky)]
    #[case::of_a_dead_program(&[("output", ProgramFailed), ("a", WrongAnswer)], &[], Verdict::Ok)]
    fn a_wrong_answer_is_never_lost_to_the_try_alone(
        #[case] shared: &[(&str, FailureKind)],
        #[case] alone: &[(&str, FailureKind)],
        #[case] verdict: Verdict,
    ) {
        let outcome = if alone.is_empty() { Outcome::Pass } else { Outcome::Fail };
        let done =
            conclude(tried(Outcome::Fail, shared, 1), vec![tried(outcome, alone, alone.len())]);
        assert_eq!(done.cell.verdict(), verdict);
    }

    #[rstest]
    #[case(0, &[false, true, true], Some(1))]
    #[case(0, &[false, false], Some(0))]
    #[case(0, &[], None)]
    #[case(1, &[true, false], Some(1))]
    #[case(3, &[true, true], None)]
    fn one_job_takes_all_scenarios_that_step_much(
        #[case] job: usize,
        #[case] steps_much: &[bool],
        #[case] expected: Option<usize>,
    ) {
        assert_eq!(next_for_job(job, steps_much.iter().copied()), expected);
    }

    #[rstest]
    #[case(2, 2, false)]
    #[case(3, 4, true)]
    #[case(10, 29, true)]
    #[case(3, 18, false)]
    #[case(3, 150, false)]
    fn a_stack_that_keeps_hanging_is_no_longer_shared(
        #[case] set_aside: usize,
        #[case] tries: usize,
        #[case] expected: bool,
    ) {
        assert_eq!(is_futile(set_aside, tries), expected);
    }
}
