//! Bundles: all that a run needs but the compilers, for a machine with no network.
//!
//! A bundle is a tar archive under zstd. Its first member is the index, in JSON, which describes
//! every tree. Each other member is the content of a file, named by its SHA-256.

mod check;
mod open;
mod pack;

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cache::manifest::Nodes;
use super::conda::same_toolkit;
use super::shelf::{Answered, Artifact, Name, Request};
use super::toolkit::Built;
use super::{
    Component, Debugger, Driver, ProvisionError, ProvisionResult, Tree, Unavailable, absent,
};
use crate::scenario::Recipe;
use crate::support::Version;
pub use open::open;
pub use pack::pack;

const FORMAT: u32 = 1;
const INDEX: &str = "warpcheck-bundle.json";
const CONTENT: &str = "content";

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    platform: String,
    stock: BundleContents,
    /// By digest.
    trees: BTreeMap<String, Nodes>,
}

/// What a bundle answers with.
#[derive(Serialize, Deserialize)]
pub struct BundleContents {
    pub debuggers: Vec<Answered<Debugger>>,
    pub drivers: Vec<Answered<Driver>>,
    pub programs: Vec<Answered<Built>>,
    pub copies: Vec<Answered<Tree>>,
    pub attached: Tree,
}

impl BundleContents {
    pub fn debugger(&self, name: &Name) -> ProvisionResult<Debugger> {
        let mut found = matching(&self.debuggers, name);
        // A toolkit's exact version names its debugger, whose last number differs.
        if let (true, Some(nvcc)) = (found.is_empty(), version_in(name))
            && releases(&self.programs).contains(&nvcc)
        {
            let own = releases(&self.debuggers).into_iter().rfind(|it| same_toolkit(it, &nvcc));
            found = of_release(&self.debuggers, own.as_ref());
        }
        first(&found).unwrap_or_else(|| Err(not_held("debugger", name, &self.debuggers)))
    }

    pub fn driver(&self, name: &Name) -> ProvisionResult<Driver> {
        let found = first(&matching(&self.drivers, name));
        found.unwrap_or_else(|| Err(not_held("driver", name, &self.drivers)))
    }

    pub fn copy(&self, name: &Name) -> ProvisionResult<Tree> {
        let found = first(&matching(&self.copies, name));
        found.unwrap_or_else(|| Err(not_held("copy of", name, &self.copies)))
    }

    pub fn program(&self, request: &Request, recipe: &Recipe) -> ProvisionResult<Built> {
        let mut found = matching(&self.programs, &request.name);
        if found.is_empty() {
            return Err(not_held("toolkit", &request.name, &self.programs));
        }
        found.retain(|held| held.request.recipe == request.recipe);
        let gpus = &request.architectures;
        let runs = |built: &&Built| {
            let mut pairs = built.targets.iter().cartesian_product(gpus);
            gpus.is_empty() || pairs.any(|(target, gpu)| recipe.suits(*target, *gpu))
        };
        if let Some(built) = found.iter().flat_map(|held| &held.answer).find(runs) {
            return Ok(built.clone());
        }
        let program = recipe.program();
        let unsuitable = first(&found).unwrap_or_else(|| {
            Err(absent(format!("the bundle holds no build of {program} from these sources")))
        })?;
        let (has, needs) = (unsuitable.targets.iter().join(", "), gpus.iter().join(", "));
        Err(Unavailable::Architecture(format!("the bundle's {program} is for {has}, not {needs}"))
            .into())
    }

    pub fn toolkit_version(&self, name: &Name) -> Option<Version> {
        matching(&self.programs, name).into_iter().find_map(version_of).cloned()
    }

    pub fn releases(&self, of: Component) -> Vec<Version> {
        match of {
            Component::Driver => releases(&self.drivers),
            Component::Toolkit => releases(&self.programs),
            Component::Debugger => releases(&self.debuggers),
        }
    }

    fn trees(&mut self) -> Vec<&mut Tree> {
        fn of<T: Artifact>(shelf: &mut [Answered<T>]) -> impl Iterator<Item = &mut Tree> {
            shelf.iter_mut().flat_map(|held| &mut held.answer).map(Artifact::tree)
        }
        let tools = of(&mut self.debuggers).chain(of(&mut self.drivers));
        let files = of(&mut self.programs).chain(of(&mut self.copies));
        tools.chain(files).chain([&mut self.attached]).collect()
    }
}

/// The answers that were packed under `name`, and those of the same release under other names.
fn matching<'a, T: Artifact>(shelf: &'a [Answered<T>], name: &Name) -> Vec<&'a Answered<T>> {
    let mut found = shelf.iter().filter(|held| held.request.name == *name).collect_vec();
    if matches!(name, Name::Release(_)) {
        let series = version_in(name);
        let fits = |version: &Version| series.as_ref().is_none_or(|series| version.is_in(series));
        let release = match found[..] {
            [] => releases(shelf).into_iter().rfind(fits),
            _ => found.iter().copied().find_map(version_of).cloned(),
        };
        found.extend(of_release(shelf, release.as_ref()));
    }
    found
}

fn of_release<'a, T: Artifact>(
    shelf: &'a [Answered<T>],
    release: Option<&Version>,
) -> Vec<&'a Answered<T>> {
    shelf.iter().filter(|held| release.is_some() && release_of(held) == release).collect()
}

fn releases<T: Artifact>(shelf: &[Answered<T>]) -> Vec<Version> {
    shelf.iter().filter_map(release_of).cloned().sorted().dedup().collect()
}

/// The user's own files have versions too, but never stand in for a release.
fn release_of<T: Artifact>(held: &Answered<T>) -> Option<&Version> {
    version_of(held).filter(|_| matches!(held.request.name, Name::Release(_)))
}

fn version_of<T: Artifact>(held: &Answered<T>) -> Option<&Version> {
    held.answer.as_ref().ok()?.version()
}

fn version_in(name: &Name) -> Option<Version> {
    match name {
        Name::Release(wanted) => wanted.parse().ok(),
        _ => None,
    }
}

fn first<T: Artifact>(found: &[&Answered<T>]) -> Option<ProvisionResult<T>> {
    Some(found.first()?.answer.clone().map_err(ProvisionError::from))
}

fn not_held<T: Artifact>(kind: &str, name: &Name, shelf: &[Answered<T>]) -> ProvisionError {
    let held = shelf.iter().filter(|held| held.answer.is_ok());
    let names = held.map(|held| &held.request.name).dedup().join(", ");
    let names = if names.is_empty() { "none" } else { &names };
    absent(format!("the bundle holds no {kind} {name}; it holds {names}"))
}
