//! The verdicts of one session.

use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Approach, Circumstances, Explored, Fact, Fault, Means, Moment};
use warpcheck_verdict::defects;

use super::judge::Verdict;

const IN_CORE_DUMP: &str = " in core dump";
const AFTER_STEPPING: &str = " after stepping";

/// The signature that a fault would have at a plain stop, if it was not met at one.
pub fn at_plain_stop(signature: &str) -> Option<&str> {
    signature.strip_suffix(IN_CORE_DUMP).or(signature.strip_suffix(AFTER_STEPPING))
}

#[derive(Default)]
pub struct Findings {
    pub explored: Explored,
    /// How many threads were in the right place.
    pub right_stops: usize,
    /// What the session has done since its last plain stop. Each fault gets it.
    pub approach: Option<Approach>,
}

/// An answer that differs from the truth.
pub struct Difference {
    pub expected: String,
    pub seen: String,
}

impl Findings {
    pub fn has(&self, signature: &str) -> bool {
        self.explored.faults.iter().any(|fault| fault.signature == signature)
    }

    /// Counts a verdict under `kind`, and returns the cause of a fault.
    pub fn count(&mut self, kind: String, verdict: Verdict) -> Option<Cause> {
        let tally = self.explored.values.entry(kind).or_default();
        let (count, cause) = match verdict {
            Verdict::Right => (&mut tally.right, None),
            Verdict::Unavailable => (&mut tally.unavailable, Some(Cause::ValueUnavailable)),
            Verdict::Wrong => (&mut tally.wrong, Some(Cause::WrongValue)),
        };
        *count += 1;
        cause
    }

    /// Keeps one fault of each signature: the first, unless a known defect could explain that one and
    /// not a later one.
    pub fn note(&mut self, fault: Fault) {
        let means = self.approach.as_ref().map(|approach| &approach.means);
        let is_in_core = matches!(means, Some(Means::CoreDump));
        let is_of_value = fault.expression.is_some() && fault.circumstances.command.is_none();
        let suffix = match means {
            Some(Means::CoreDump) => IN_CORE_DUMP,
            Some(Means::Steps { .. }) if is_of_value => AFTER_STEPPING,
            _ => "",
        };
        // What shows at a plain stop is no fault of stepping or of core dumps.
        if !suffix.is_empty() && self.has(&fault.signature) {
            return;
        }
        let answer = fault.circumstances.answer.clone().or(Some(fault.seen.clone()));
        let circumstances = Circumstances { answer, ..fault.circumstances };
        let fault = Fault {
            signature: fault.signature + suffix,
            approach: self.approach.clone(),
            circumstances: circumstances.with(Fact::CoreDump, is_in_core),
            ..fault
        };
        let is_known = |it: &Fault| defects::all().iter().any(|defect| defect.shows_in(it));
        let faults = &mut self.explored.faults;
        match faults.iter_mut().find(|it| it.signature == fault.signature) {
            Some(first) if !is_known(&fault) && is_known(first) => *first = fault,
            Some(_) => {}
            None => faults.push(fault),
        }
    }
}

impl Difference {
    /// A fault that is about no variable.
    pub fn fault(
        self,
        (signature, kind): (impl Into<String>, Cause),
        at: Moment,
        circumstances: Circumstances,
    ) -> Fault {
        Fault {
            signature: signature.into(),
            kind,
            at,
            expression: None,
            wrong_lines: Vec::new(),
            expected: self.expected,
            seen: self.seen,
            approach: None,
            circumstances,
        }
    }
}
