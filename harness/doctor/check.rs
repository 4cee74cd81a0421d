//! What one check comes to, before the live stop has had its say.

use std::fmt::Display;

use crate::catalogue::Finding;

/// How much a flaw counts. The live stop is the proof, so it overrules all but the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// No session can work, so none is tried.
    Blocks,
    /// A finding even though a session works, such as a compiler that cannot build one's program.
    Stands,
    UnlessProven,
    /// Mostly harmless, but a possible cause if the live stop fails.
    IfStopFails,
}

#[derive(Debug)]
pub struct Check {
    pub name: &'static str,
    /// What was found, in a few words. `None` if there was nothing to check on this machine.
    pub fact: Option<String>,
    pub flaws: Vec<(Weight, Finding)>,
    pub notes: Vec<String>,
}

impl Check {
    pub fn new(name: &'static str) -> Self {
        Self { name, fact: None, flaws: Vec::new(), notes: Vec::new() }
    }

    pub fn saw(self, fact: impl Display) -> Self {
        Self { fact: Some(fact.to_string()), ..self }
    }

    pub fn flaw(mut self, weight: Weight, finding: Finding) -> Self {
        self.flaws.push((weight, finding));
        self
    }

    pub fn flaws(mut self, weight: Weight, findings: impl IntoIterator<Item = Finding>) -> Self {
        self.flaws.extend(findings.into_iter().map(|finding| (weight, finding)));
        self
    }

    pub fn note(self, note: impl Display) -> Self {
        self.notes([note])
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = impl Display>) -> Self {
        self.notes.extend(notes.into_iter().map(|note| note.to_string()));
        self
    }

    pub fn blocks(&self) -> bool {
        self.flaws.iter().any(|(weight, _)| *weight == Weight::Blocks)
    }
}
