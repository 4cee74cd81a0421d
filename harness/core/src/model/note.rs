//! The remarks that are derived for a cell, and their words.

use std::fmt::{self, Display, Formatter};

use itertools::{Itertools, chain};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Mismatch, Outcome, Proven, StackKey, Suspect};
use crate::catalogue::Cause;

/// A note on a cell, or a line of evidence for its first finding.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    Defect {
        id: String,
        /// Such as `cuda-gdb 12.9.79`.
        release: String,
        relation: DefectRelation,
    },
    /// A check that failed in a new way, beside others that known defects explain.
    NewFailure(Mismatch),
    /// What the baseline's known failure says of the cell.
    KnownFailure {
        /// The entry's outcome and cause, if the cell is not as the entry expects.
        expected: Option<(Outcome, Option<Cause>)>,
        unlisted_checks: Vec<String>,
        /// The user's own note and link.
        remarks: Vec<String>,
    },
    WayChanged {
        before: String,
        now: String,
    },
    ShippedSnapshotDiffers,
    Control(Control),
    /// A change of this one label makes the scenario pass.
    Comparison {
        axis: &'static str,
        fails_with: String,
        fails_on_every_stack: bool,
        passes_with: Vec<String>,
    },
    /// A note of a stored run, which keeps only the words.
    Stored {
        source: NoteSource,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum DefectRelation {
    /// The defect covers the release, and explains failed checks.
    Explains { standing: Standing, explains_all: bool, summary: String, workaround: String },
    /// The failure looks like the defect, which does not cover the release.
    Resembles { summary: String },
    /// A check of a user's scenario fits the defect's trigger, and no control was possible.
    Suspected { check: String, summary: String, workaround: String },
    /// Such a check was tried again with the defect's workaround.
    Tested { check: String, suspect: Suspect },
    /// The defect was seen in the release, and the cell passed.
    DidNotShow { is_intermittent: bool },
    /// The release is newer than any in which the defect was seen, and the cell passed.
    NoLongerShows,
}

/// Why a defect covers a release.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Standing {
    #[strum(to_string = "seen in")]
    Seen,
    #[strum(to_string = "inferred for")]
    Inferred,
    /// The release is newer than any that the defect's entry names.
    #[strum(to_string = "which persists in")]
    Persists,
}

/// What shows that a check of a user's scenario can pass.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    AcceptedFailure,
    PassWithOtherTools,
    PassOnStack(Box<StackKey>),
}

/// What a note was derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NoteSource {
    /// The list of known defects.
    Defect,
    /// A failed check that is new beside known defects. Such a line leads the evidence.
    NewFailure,
    /// The baseline or a snapshot.
    Baseline,
    /// A control for a user's scenario.
    Control,
    /// The other stacks of the run.
    Matrix,
}

impl Note {
    pub fn source(&self) -> NoteSource {
        match self {
            Self::Defect { .. } => NoteSource::Defect,
            Self::NewFailure(_) => NoteSource::NewFailure,
            Self::KnownFailure { .. } | Self::WayChanged { .. } | Self::ShippedSnapshotDiffers => {
                NoteSource::Baseline
            }
            Self::Control(_) => NoteSource::Control,
            Self::Comparison { .. } => NoteSource::Matrix,
            Self::Stored { source, .. } => *source,
        }
    }
}

impl Display for Note {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Defect { id, release, relation } => {
                write!(f, "known defect {id}{}", relation.words(release))
            }
            Self::NewFailure(Mismatch { check, expected, seen, .. }) => {
                write!(
                    f,
                    "{check}: expected {expected}, but saw {seen}, which no known defect explains"
                )
            }
            Self::KnownFailure { expected, unlisted_checks, remarks } => {
                let expected = expected.map(|(outcome, cause)| match cause {
                    Some(cause) => format!("it has {outcome} ({cause})"),
                    None => format!("it has {outcome}"),
                });
                let unlisted = (!unlisted_checks.is_empty())
                    .then(|| format!("its `checks` do not list {}", unlisted_checks.join(", ")));
                write!(f, "baseline: {}", chain!(&expected, &unlisted, remarks).join("; "))
            }
            Self::WayChanged { before, now } => {
                write!(f, "the GPU passthrough was {before}, and is now {now}")
            }
            Self::ShippedSnapshotDiffers => {
                f.write_str("the snapshot differs from the one that warpcheck ships")
            }
            Self::Control(Control::AcceptedFailure) => {
                f.write_str("the baseline holds this failure with this cause")
            }
            Self::Control(Control::PassWithOtherTools) => {
                f.write_str("the baseline saw the same scenario pass with other tools")
            }
            Self::Control(Control::PassOnStack(stack)) => {
                write!(f, "the same check passes on {stack}")
            }
            Self::Comparison { axis, fails_with, fails_on_every_stack, passes_with } => {
                let reach = if *fails_on_every_stack { " on every stack" } else { "" };
                let passing = passes_with.join(" and ");
                write!(
                    f,
                    "in this matrix it fails with {axis} {fails_with}{reach}, and passes with \
                     {axis} {passing}"
                )
            }
            Self::Stored { text, .. } => f.write_str(text),
        }
    }
}

impl DefectRelation {
    /// What follows the defect's id in a note.
    fn words(&self, release: &str) -> String {
        match self {
            Self::Explains { standing, explains_all, summary, workaround } => {
                let reach =
                    if *explains_all { "" } else { ", explains only some of the failed checks" };
                format!(", {standing} {release}{reach}: {summary} {workaround}")
            }
            Self::Resembles { summary } => {
                format!(" resembles this, but does not cover {release}: {summary}")
            }
            Self::Suspected { check, summary, workaround } => {
                format!(" of {release} fits `{check}`, with no control: {summary} {workaround}")
            }
            Self::Tested { check, suspect: Suspect { proven, control, seen, .. } } => {
                let control = control.as_deref().unwrap_or("its workaround");
                match (proven, seen) {
                    (Proven::Cured, _) => format!(": `{check}` passes by {control}"),
                    (_, Some(seen)) => {
                        format!(" does not explain `{check}`: {control} gives {seen}")
                    }
                    (_, None) => format!(" does not explain `{check}`"),
                }
            }
            Self::NoLongerShows => format!(" is fixed in {release}, as far as this scenario shows"),
            Self::DidNotShow { is_intermittent } => {
                let why = if *is_intermittent { "; it comes and goes" } else { "" };
                format!(" was seen in {release}, but did not show here{why}")
            }
        }
    }
}
