//! The one order in which `run`, `doctor` and `explain` give their findings.

use super::{Diagnosis, Finding};

/// How well the evidence supports a finding. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A control or a check has measured it.
    Measured,
    /// A message or a check points to it before any other cause.
    Likely,
    /// Something is certainly wrong, but the evidence fits other causes as well.
    Ambiguous,
    /// It would explain the failure, but is usually harmless or is a message's second meaning.
    Possible,
    /// The failure fits no known cause.
    Unexplained,
    /// It is a fault, but not one that keeps the debugger from working.
    Unrelated,
}

impl Diagnosis {
    /// Adds findings, the best supported first. Those of one rank keep their order, and a cause
    /// that comes twice stands where it ranks best, with the evidence of both.
    pub fn add_ranked(&mut self, mut findings: Vec<(Rank, Finding)>) {
        findings.sort_by_key(|(rank, _)| *rank);
        findings.into_iter().for_each(|(_, finding)| self.add(finding));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::Cause::*;
    use crate::catalogue::Distro;

    #[test]
    fn a_cause_stands_once_at_its_best_rank_and_ties_keep_their_order() {
        let found = [
            (Rank::Possible, NoDevice, "a"),
            (Rank::Likely, StubLibcuda, "b"),
            (Rank::Likely, BackendMissing, "c"),
            (Rank::Measured, NoDevice, "d"),
        ];
        let ranked = found
            .map(|(rank, cause, seen)| (rank, Finding::new(cause, Distro::Other).because(seen)));
        let mut diagnosis = Diagnosis::default();
        diagnosis.add_ranked(ranked.into());
        let causes: Vec<_> = diagnosis.findings.iter().map(|finding| finding.cause).collect();
        assert_eq!(causes, [NoDevice, StubLibcuda, BackendMissing]);
        assert_eq!(diagnosis.findings[0].evidence, ["d", "a"]);
    }
}
