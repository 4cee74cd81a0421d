//! A scenario that has been loaded and can run.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::support::Document;

use super::{Action, BUILT_IN, OwnCode, Proof, Recipe, Releases, Step, names_read, proof};
use crate::session::SessionKind;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    /// The folder of `scenarios/` that holds a built-in scenario. A user's scenario has none.
    pub area: Option<String>,
    pub about: String,
    pub tags: Vec<String>,
    pub needs_gpu: bool,
    /// The oldest architecture that the scenario can run on.
    pub needs_arch: Option<Arch>,
    /// The oldest releases that have what the scenario tries.
    pub needs_releases: Releases,
    /// A library that the program opens, and that only the sandbox can bring.
    pub needs_library: Option<String>,
    /// Only a scenario that needs a GPU has one.
    pub proof: Option<Proof>,
    /// Shell commands that run before the debugger, in the shell that starts it.
    pub setup: Option<String>,
    pub target: Target,
    /// A shell command that writes the sources. A run holds it in place of their text.
    pub source_command: Option<String>,
    /// The version of the generator that made the program, if one did.
    pub generator: Option<u32>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub unprivileged: bool,
    /// Whether no other session may use the GPU while this one runs.
    pub is_exclusive: bool,
    pub session: Arc<dyn SessionKind>,
    pub steps: Vec<Step>,
    pub files: Arc<Files>,
}

/// The program that a scenario debugs.
#[derive(Clone, Debug)]
pub enum Target {
    Compiled(Recipe),
    /// `copy` is what goes into the sandbox: the program, or a folder that holds it. `program` is
    /// the program's path within the copy.
    Prebuilt {
        copy: Utf8PathBuf,
        program: Utf8PathBuf,
    },
    Project(Box<OwnCode>),
}

/// A scenario's files as they were written. A bundle holds a scenario in this form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Files {
    pub document: Document,
    /// The text of each source file, by the name that the scenario gives it.
    pub sources: BTreeMap<String, String>,
}

impl Scenario {
    /// The area of the programs that `explore` makes.
    pub const GENERATED: &str = "explore";

    /// A generated program, with a kind of `session` that needs no steps.
    pub fn generated(name: &str, recipe: Recipe, session: Arc<dyn SessionKind>) -> Self {
        let sources = recipe.sources.iter().map(|it| (it.name.clone(), it.text.clone())).collect();
        let document = Document { name: name.to_owned(), text: String::new() };
        Self {
            name: name.to_owned(),
            area: Some(Self::GENERATED.into()),
            about: String::new(),
            tags: Vec::new(),
            needs_gpu: true,
            needs_arch: None,
            needs_releases: Releases::default(),
            needs_library: None,
            proof: None,
            setup: None,
            target: Target::Compiled(recipe),
            source_command: None,
            generator: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            unprivileged: false,
            is_exclusive: false,
            session,
            steps: Vec::new(),
            files: Files { document, sources }.into(),
        }
    }

    /// Whether this is one of warpcheck's own scenarios, from the binary or from a bundle. A user's
    /// file is not, even if it takes the place of a built-in scenario.
    pub fn is_built_in(&self) -> bool {
        self.area.is_some()
    }

    /// Whether the stack's toolkit builds its program.
    pub fn is_built_by_toolkit(&self) -> bool {
        match &self.target {
            Target::Compiled(_) => true,
            Target::Prebuilt { .. } => false,
            Target::Project(own) => own.build.is_some(),
        }
    }

    pub fn needs_sanitizer(&self) -> bool {
        self.steps.iter().any(|step| step.action.as_sanitize().is_some())
    }

    /// Whether it asks for nothing that `-G` would add, so that the lack of `-G` explains no failure.
    pub fn needs_only_lines(&self) -> bool {
        let is_optimised = match &self.target {
            Target::Compiled(recipe) => !recipe.device_debug,
            Target::Project(own) => own.build.as_ref().is_some_and(|build| !build.device_debug),
            Target::Prebuilt { .. } => false,
        };
        let needs_debug_info = |step: &Step| match &step.action {
            Action::DeviceDebugInfo => true,
            _ if step.proves.is_none() => false,
            Action::Print { expression, .. } => {
                names_read(expression).iter().any(|name| !BUILT_IN.contains(name))
            }
            _ => true,
        };
        self.proof == Some(Proof::Lines)
            || super::sanitize::is_only_clean_runs(&self.steps)
            || is_optimised && !self.steps.iter().any(needs_debug_info)
    }

    /// The scenario with only the steps that are stated for `stack`, or why it cannot run there.
    pub fn for_releases(&self, stack: &Releases) -> Result<Self, String> {
        Ok(Self { steps: self.steps_for(stack)?, ..self.clone() })
    }

    /// The steps of [`Self::for_releases`].
    pub fn steps_for(&self, stack: &Releases) -> Result<Vec<Step>, String> {
        let mut steps = Vec::new();
        for step in &self.steps {
            steps.extend(step.releases.contains(stack)?.then(|| step.clone()));
        }
        if !self.steps.is_empty() {
            proof::mark(&mut steps, self.proof).map_err(|why| format!("with {stack}, {why}"))?;
        }
        Ok(steps)
    }

    /// The program's path within its folder.
    pub fn program_name(&self) -> &str {
        match &self.target {
            Target::Compiled(recipe) => recipe.program(),
            Target::Prebuilt { program, .. } => program.as_str(),
            Target::Project(own) => own.entry.get_ref().as_str(),
        }
    }
}
