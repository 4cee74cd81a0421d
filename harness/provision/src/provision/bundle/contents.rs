//! Finds the answer to a request among those that a bundle holds.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::config::{ReleaseName, Repository};
use warpcheck_core::support::Version;
use warpcheck_core::support::redact::{self, Redactor};
use warpcheck_session::scenario::Recipe;

use crate::provision::fetch::same_toolkit;
use crate::provision::memo::{Answered, Artifact, Name, Request};
use crate::provision::programs::Built;
use crate::provision::{Component, Debugger, Driver, Sanitizer, Tree, Unavailable};
use crate::provision::{ProvisionError, ProvisionResult, absent};

/// The requests that a bundle can answer.
#[derive(Serialize, Deserialize)]
pub struct BundleContents {
    pub debuggers: Vec<Answered<Debugger>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sanitizers: Vec<Answered<Sanitizer>>,
    pub drivers: Vec<Answered<Driver>>,
    pub programs: Vec<Answered<Built>>,
    pub copies: Vec<Answered<Tree>>,
    pub attached: Tree,
}

impl BundleContents {
    pub fn debugger(&self, name: &Name) -> ProvisionResult<Debugger> {
        let mut found = matching(&self.debuggers, name);
        // A toolkit's exact version also selects its debugger, although their last numbers differ.
        if let (true, Some(ReleaseName { repository, wanted })) = (found.is_empty(), parsed(name))
            && let Some(nvcc) = wanted.series()
            && releases(&self.programs, repository).contains(nvcc)
        {
            let debuggers = releases(&self.debuggers, repository);
            let own = debuggers.into_iter().rfind(|it| same_toolkit(it, nvcc));
            found = of_release(&self.debuggers, repository, own.as_ref());
        }
        first(&found).unwrap_or_else(|| Err(not_in_bundle("debugger", name, &self.debuggers)))
    }

    pub fn sanitizer(&self, name: &Name) -> ProvisionResult<Sanitizer> {
        let found = first(&matching(&self.sanitizers, name));
        found.unwrap_or_else(|| Err(not_in_bundle("sanitizer", name, &self.sanitizers)))
    }

    pub fn driver(&self, name: &Name) -> ProvisionResult<Driver> {
        let found = first(&matching(&self.drivers, name));
        found.unwrap_or_else(|| Err(not_in_bundle("driver", name, &self.drivers)))
    }

    pub fn copy(&self, name: &Name) -> ProvisionResult<Tree> {
        let found = first(&matching(&self.copies, name));
        found.unwrap_or_else(|| Err(not_in_bundle("copy of", name, &self.copies)))
    }

    pub fn program(&self, request: &Request, recipe: &Recipe) -> ProvisionResult<Built> {
        self.build(request, recipe.program(), |target, gpu| recipe.suits(target, gpu))
    }

    /// `suits` says whether code for an architecture is what is wanted on a GPU.
    pub fn build(
        &self,
        request: &Request,
        program: &str,
        suits: impl Fn(Arch, Arch) -> bool,
    ) -> ProvisionResult<Built> {
        let mut found = matching(&self.programs, &request.name);
        if found.is_empty() {
            return Err(not_in_bundle("toolkit", &request.name, &self.programs));
        }
        found.retain(|packed| packed.request.recipe == request.recipe);
        // Equal sources in two folders can include different headers.
        if !found.iter().map(|packed| &packed.request.folder).all_equal() {
            found.retain(|packed| packed.request.folder == request.folder);
        }
        let gpus = &request.architectures;
        let runs = |built: &&Built| {
            let mut pairs = built.targets.iter().cartesian_product(gpus);
            gpus.is_empty() || pairs.any(|(target, gpu)| suits(*target, *gpu))
        };
        if let Some(built) = found.iter().flat_map(|packed| &packed.answer).find(runs) {
            return Ok(built.clone());
        }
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

    pub fn releases(&self, repository: Repository, of: Component) -> Vec<Version> {
        match of {
            Component::Driver => releases(&self.drivers, repository),
            Component::Toolkit => releases(&self.programs, repository),
            Component::Debugger => releases(&self.debuggers, repository),
            Component::Sanitizer => releases(&self.sanitizers, repository),
        }
    }

    /// Takes the home folder and any credentials out of the names, and out of the stored refusals.
    pub(super) fn redact(&mut self) {
        fn each<T>(answers: &mut [Answered<T>], redactor: &Redactor) {
            for Answered { request, answer } in answers {
                request.name = portable(&request.name);
                let text = match answer {
                    Ok(_) => continue,
                    Err(Unavailable::Build(failed)) => &mut failed.output,
                    Err(
                        Unavailable::Absent(text)
                        | Unavailable::Architecture(text)
                        | Unavailable::Compiler(text),
                    ) => text,
                };
                *text = redactor.text(text);
            }
        }
        let redactor = Redactor::of_this_process();
        each(&mut self.debuggers, &redactor);
        each(&mut self.sanitizers, &redactor);
        each(&mut self.drivers, &redactor);
        each(&mut self.programs, &redactor);
        each(&mut self.copies, &redactor);
    }

    pub(super) fn trees(&mut self) -> Vec<&mut Tree> {
        fn of<T: Artifact>(answers: &mut [Answered<T>]) -> impl Iterator<Item = &mut Tree> {
            answers.iter_mut().flat_map(|packed| &mut packed.answer).map(Artifact::tree)
        }
        let tools = of(&mut self.debuggers).chain(of(&mut self.drivers));
        let files = of(&mut self.programs).chain(of(&mut self.copies));
        tools.chain(of(&mut self.sanitizers)).chain(files).chain([&mut self.attached]).collect()
    }
}

/// `name` with `~` for the home folder. A bundle of an earlier release has it spelled out.
fn portable(name: &Name) -> Name {
    match name {
        Name::Own(text) => Name::Own(redact::label(text)),
        other => other.clone(),
    }
}

/// The answers that were packed under `name`, and those for the same release under other names.
fn matching<'a, T: Artifact>(answers: &'a [Answered<T>], name: &Name) -> Vec<&'a Answered<T>> {
    let wanted = portable(name);
    let is_wanted = |packed: &&Answered<T>| portable(&packed.request.name) == wanted;
    let mut found = answers.iter().filter(is_wanted).collect_vec();
    if let Some(ReleaseName { repository, wanted }) = parsed(name) {
        let release = match found[..] {
            [] => releases(answers, repository).into_iter().rfind(|it| wanted.admits(it)),
            _ => found.iter().copied().find_map(version_of).cloned(),
        };
        found.extend(of_release(answers, repository, release.as_ref()));
    }
    found
}

fn of_release<'a, T: Artifact>(
    answers: &'a [Answered<T>],
    repository: Repository,
    release: Option<&Version>,
) -> Vec<&'a Answered<T>> {
    let is_it = |packed: &&Answered<T>| release_of(packed, repository) == release;
    answers.iter().filter(|_| release.is_some()).filter(is_it).collect()
}

fn releases<T: Artifact>(answers: &[Answered<T>], repository: Repository) -> Vec<Version> {
    let versions = answers.iter().filter_map(|packed| release_of(packed, repository));
    versions.cloned().sorted().dedup().collect()
}

/// The version of an answer that is a release from `repository`. The user's own files and the
/// builds of another repository have versions too, but they never substitute for it.
fn release_of<T: Artifact>(packed: &Answered<T>, repository: Repository) -> Option<&Version> {
    let name = parsed(&packed.request.name)?;
    version_of(packed).filter(|_| name.repository == repository)
}

fn version_of<T: Artifact>(packed: &Answered<T>) -> Option<&Version> {
    packed.answer.as_ref().ok()?.version()
}

fn parsed(name: &Name) -> Option<ReleaseName> {
    match name {
        Name::Release(label) => label.parse().ok(),
        _ => None,
    }
}

fn first<T: Artifact>(found: &[&Answered<T>]) -> Option<ProvisionResult<T>> {
    Some(found.first()?.answer.clone().map_err(ProvisionError::from))
}

fn not_in_bundle<T: Artifact>(kind: &str, name: &Name, answers: &[Answered<T>]) -> ProvisionError {
    let packed = answers.iter().filter(|packed| packed.answer.is_ok());
    let names = packed.map(|packed| &packed.request.name).dedup().join(", ");
    let names = if names.is_empty() { "none" } else { &names };
    absent(format!("the bundle holds no {kind} {name}; it holds {names}"))
}
