//! A cause in full, for `explain CAUSE-ID`.

use itertools::{Itertools, chain};
use strum::IntoEnumIterator;

use super::codes::{CudaError, DebuggerError};
use super::messages::{self, CodeForm, Meaning, Message};
use super::{Cause, Detail, Distro, Finding};
use crate::support::text::wrap;

impl Cause {
    /// For a terminal: its check and its fix, and what points to it.
    pub fn in_full(self) -> String {
        let pointing = messages::all().filter(|message| likeliest(message) == Some(self));
        // A phrase with a guard says little by itself.
        let phrases = pointing.filter(|it| it.guards.is_empty()).map(|it| it.phrases[0].to_owned());
        let cuda = CudaError::all().iter().filter(|error| error.causes.contains(&self));
        let cuda = cuda.map(|error| format!("{} ({1}, {1:#x})", error.texts[0], error.code));
        let debugger = (1..).map_while(DebuggerError::from_number);
        let debugger = debugger.filter(|it| it.causes().contains(&self) && self != Self::Unknown);
        let details = Detail::iter().filter(|_| self == Self::BackendMissing);
        let lines = chain!(
            details.map(|detail| wrap("  detail ", &format!("{detail}: {}", detail.summary()))),
            phrases.map(|phrase| wrap("  says   ", &phrase)),
            cuda.chain(debugger.map(|error| error.to_string())).map(|it| wrap("  code   ", &it)),
        );
        format!("{}{}", Finding::new(self, Distro::Other).among_others(), lines.format(""))
    }
}

fn likeliest(message: &Message) -> Option<Cause> {
    match message.meaning {
        Meaning::PointsTo(_, causes) => causes.first().copied(),
        Meaning::DebuggerError(CodeForm::Text(code)) => {
            DebuggerError(code).causes().first().copied()
        }
        _ => None,
    }
}
