//! What one place in the matrix says, in every format.

use super::summary::is_news;
use crate::model::{Cell, Outcome, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub word: &'static str,
    /// For where there is no room for the word.
    pub sign: char,
    /// Whether it turns the run red.
    pub news: bool,
}

impl Mark {
    /// A scenario that was not planned on this stack.
    pub const UNPLANNED: Self = Self { word: "-", sign: '-', news: false };

    /// `None` is a cell that is missing.
    pub fn of(slot: Option<&Cell>) -> Self {
        let (word, sign) = match slot.map(|cell| (cell.outcome, cell.verdict)) {
            None => ("missing", '?'),
            Some((_, Verdict::Fixed)) => ("fixed", '+'),
            Some((_, Verdict::Flaky)) => ("flaky", 'k'),
            Some((Outcome::Pass, Verdict::Changed)) => ("changed", 'd'),
            Some((Outcome::Pass, _)) => ("pass", '.'),
            Some((Outcome::Fail, _)) => ("fail", 'f'),
            Some((Outcome::Hang, _)) => ("hang", 'h'),
            Some((Outcome::Crash, _)) => ("crash", 'c'),
            Some((Outcome::Unsupported, _)) => ("unsupported", 'u'),
            Some((Outcome::Skipped, _)) => ("skipped", 's'),
            Some((Outcome::Error, _)) => ("error", 'e'),
        };
        Self { word, sign, news: slot.is_some_and(is_news) }
    }

    pub fn differs_from_baseline(self) -> bool {
        self.news || self.word == "fixed"
    }

    /// The word, in capitals where the cell differs from the baseline.
    pub fn text(self) -> String {
        if self.differs_from_baseline() { self.word.to_uppercase() } else { self.word.to_owned() }
    }

    pub fn letter(self) -> char {
        if self.news { self.sign.to_ascii_uppercase() } else { self.sign }
    }
}
