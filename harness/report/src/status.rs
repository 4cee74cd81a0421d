//! The one word or symbol that stands for a cell in the matrix, in every format.

use warpcheck_core::model::{Cell, Outcome, Verdict};

use super::cell::{is_prebuilt, is_unexpected};

/// In alphabetical order, which is the order in which a row's cells are counted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Word {
    /// The scenario was not planned on this stack.
    #[strum(serialize = "-")]
    Unplanned,
    Changed,
    Crash,
    Error,
    Fail,
    Fixed,
    Flaky,
    Hang,
    Missing,
    Pass,
    /// A pass of a prebuilt program, which the stack's toolkit had no part in.
    #[strum(serialize = "pass*")]
    Prebuilt,
    Skipped,
    /// A pass on stored stops, which says nothing about a live program.
    Stored,
    Unsupported,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Status {
    pub word: Word,
    /// Whether the cell turns the run red.
    pub unexpected: bool,
    /// Whether the result was taken over from an earlier run.
    pub reused: bool,
}

impl Status {
    pub const UNPLANNED: Self = Self { word: Word::Unplanned, unexpected: false, reused: false };

    /// `None` stands for a cell that was planned and has no result.
    pub fn of(slot: Option<&Cell>) -> Self {
        let word = match slot.map(|cell| (cell.outcome(), cell.verdict())) {
            None => Word::Missing,
            Some((_, Verdict::Fixed)) => Word::Fixed,
            Some((_, Verdict::Flaky)) => Word::Flaky,
            Some((Outcome::Pass, Verdict::Changed)) => Word::Changed,
            Some((Outcome::Pass, _)) if slot.is_some_and(|it| it.stack.is_stored()) => Word::Stored,
            Some((Outcome::Pass, _)) if slot.is_some_and(is_prebuilt) => Word::Prebuilt,
            Some((Outcome::Pass, _)) => Word::Pass,
            Some((Outcome::Fail, _)) => Word::Fail,
            Some((Outcome::Hang, _)) => Word::Hang,
            Some((Outcome::Crash, _)) => Word::Crash,
            Some((Outcome::Unsupported, _)) => Word::Unsupported,
            Some((Outcome::Skipped, _)) => Word::Skipped,
            Some((Outcome::Error, _)) => Word::Error,
        };
        Self {
            word,
            unexpected: slot.is_some_and(is_unexpected),
            reused: slot.is_some_and(|cell| cell.reused.is_some()),
        }
    }

    pub fn differs_from_baseline(self) -> bool {
        self.unexpected || self.word == Word::Fixed
    }

    /// Whether a reader must see the cell even if every stack has the same status.
    pub fn needs_attention(self) -> bool {
        self.differs_from_baseline() || matches!(self.word, Word::Missing | Word::Error)
    }

    /// The word, in capitals if the cell differs from the baseline, and with `^` if it is reused.
    pub fn text(self) -> String {
        let word = format!("{}{}", self.word, if self.reused { "^" } else { "" });
        if self.differs_from_baseline() { word.to_uppercase() } else { word }
    }

    /// One character, for a matrix that has no room for words.
    pub fn symbol(self) -> char {
        let symbol = match self.word {
            Word::Missing => '?',
            Word::Fixed => '+',
            Word::Flaky => 'k',
            Word::Changed => 'd',
            Word::Pass if self.reused => '^',
            Word::Pass => '.',
            Word::Prebuilt => '*',
            Word::Stored => 'o',
            other => other.to_string().remove(0),
        };
        if self.unexpected { symbol.to_ascii_uppercase() } else { symbol }
    }
}
