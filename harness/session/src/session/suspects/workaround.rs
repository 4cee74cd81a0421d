//! The workarounds that warpcheck can apply by itself. A defect's trigger lists those that cure it.

use regex::Regex;
use serde::{Deserialize, Serialize};
use warpcheck_core::model::Circumstances;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Workaround {
    #[strum(to_string = "reading it by another expression")]
    ReadAs(Rewrite),
    #[strum(to_string = "demangling the answer")]
    Demangle,
    #[strum(to_string = "reading the text as an array")]
    TextAsArray,
    #[strum(to_string = "naming the base class")]
    ThroughBase,
    #[strum(to_string = "reading it through its pointer")]
    ThroughPointer,
    #[strum(to_string = "evaluating the expression that it was made from")]
    EvaluateDefinition,

    #[strum(to_string = "running `finish` up to that frame")]
    Finish,
    #[strum(to_string = "stepping through the line")]
    StepThroughLine,

    #[strum(to_string = "reading it before the call")]
    ReadBeforeCall,
    #[strum(to_string = "reading it before the branch")]
    ReadBeforeBranch,

    #[strum(to_string = "choosing the thread again after each step")]
    KeepFocus,
    #[strum(to_string = "running on to the call that was meant")]
    KeepDepth,
    #[strum(to_string = "setting the breakpoints anew at each launch")]
    BreakAtEachLaunch,
    #[strum(to_string = "continuing from the stop on the host")]
    PassHostStop,
    #[strum(to_string = "assigning by another expression")]
    AssignAs(Rewrite),
    #[strum(to_string = "naming the kernel too")]
    NameKernel,
}

/// What a workaround takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It only reads, so it spoils nothing, and works on a core dump too.
    InPlace,
    /// It disables the breakpoints, and lets the program run on a little.
    MovesProgram,
    /// It reads at an earlier moment, so the program must be run again.
    EarlierRead,
    /// It changes how the steps are taken, so the whole session must be run again.
    OtherSteps,
}

impl Workaround {
    pub fn reach(&self) -> Reach {
        match self {
            Self::ReadAs(_) | Self::Demangle | Self::TextAsArray => Reach::InPlace,
            Self::ThroughBase | Self::ThroughPointer | Self::EvaluateDefinition => Reach::InPlace,
            Self::Finish | Self::StepThroughLine => Reach::MovesProgram,
            Self::ReadBeforeCall | Self::ReadBeforeBranch => Reach::EarlierRead,
            Self::KeepFocus | Self::KeepDepth | Self::BreakAtEachLaunch => Reach::OtherSteps,
            Self::PassHostStop | Self::AssignAs(_) | Self::NameKernel => Reach::OtherSteps,
        }
    }
}

/// Each match of the pattern `find` gives way to `put`, in which `${1}` is its first group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    pub find: String,
    pub put: String,
}

impl Rewrite {
    /// `None` if the pattern is not in `text`.
    pub fn apply(&self, text: &str) -> Option<String> {
        let find = Regex::new(&self.find).expect("the patterns are tested");
        find.is_match(text).then(|| find.replace_all(text, &self.put).into_owned())
    }
}

/// A known defect whose trigger fits.
#[derive(Clone, Debug)]
pub struct Suspicion {
    pub defect: String,
    /// Whether every condition of the trigger is known to hold, or the answer gives the defect away.
    pub is_firm: bool,
    /// The surest control first.
    pub workarounds: Vec<Workaround>,
}

/// The known defects of one stack. Their list is in a crate above this one.
pub trait Triggers {
    /// The likeliest first.
    fn suspicions(&self, circumstances: &Circumstances) -> Vec<Suspicion>;
}
