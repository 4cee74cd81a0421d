//! Scripted cuda-gdb sessions, with the values that they must see.

mod file;
mod library;
mod load;
mod markers;
mod recipe;
mod script;
mod step;
mod steps;

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use file::schema;
pub use library::{built_in, built_in_source, from_paths, shipped_snapshots, template};
pub use recipe::{Code, Recipe, Source};
pub use step::{Action, Coordinates, ExpectedStop, FrameSpec, Place, Resume, Side, Step};

use crate::binary::Arch;
use crate::support::Document;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub about: String,
    pub tags: Vec<String>,
    pub needs_gpu: bool,
    /// The oldest architecture that it can run on.
    pub needs_arch: Option<Arch>,
    pub target: Target,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub unprivileged: bool,
    pub steps: Vec<Step>,
    pub files: Files,
}

/// The program that a scenario debugs.
#[derive(Clone, Debug)]
pub enum Target {
    Compiled(Recipe),
    /// `copy` is the program or a folder that holds it; `program` is its path in the copy.
    Prebuilt {
        copy: Utf8PathBuf,
        program: Utf8PathBuf,
    },
}

/// A scenario as it was written, which is how a bundle holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Files {
    pub document: Document,
    /// The text of each source file, by its name as written.
    pub sources: BTreeMap<String, String>,
}

impl Scenario {
    /// Whether its program should end with exit code 0 when it runs alone.
    pub fn ends_soundly(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::FinishProgram { exit_code: 0 }))
    }
}
