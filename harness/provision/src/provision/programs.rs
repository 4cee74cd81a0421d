//! Builds programs, and keeps each in the cache under a key of all that its build read.

use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, digest, files};
use warpcheck_session::scenario::Recipe;

use super::cache::{Cache, Kind};
use super::conda::Conda;
use super::once::OncePerKey;
use super::toolkit::{Compilers, Toolkit};
use super::{Program, ProvisionError, ProvisionResult, Tree, Unavailable, layout};
use crate::build::{FailedBuild, Inputs, SourceFolder};

/// A program, and the architectures that it has code for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Built {
    pub program: Program,
    pub targets: Vec<Arch>,
}

/// What is to be built.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub toolkit: &'a Toolkit,
    pub recipe: &'a Recipe,
    pub folder: Option<&'a SourceFolder>,
    pub wanted: &'a [Arch],
}

/// What the cache keeps beside a program.
#[derive(Clone, Serialize, Deserialize)]
struct Record {
    host_compiler: String,
    targets: Vec<Arch>,
}

/// Builds programs, and gets each toolkit ready when the first program needs it.
#[derive(Default)]
pub struct Builder {
    ready: OncePerKey<String, ProvisionResult<Compilers>>,
    /// Most programs read the same few hundred headers, so each is looked at once in a run.
    hashes: OncePerKey<Utf8PathBuf, Option<String>>,
}

/// Why a lookup in the cache ends with no entry.
enum Miss {
    /// The build read other files than the last one did, so its entry has another key.
    OtherInputs,
    Failed(ProvisionError),
}

impl<E: Into<ProvisionError>> From<E> for Miss {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Builder {
    /// Which files a build reads is known only after it. So a note in the cache lists what the last
    /// build of this job read, and the content of those files completes the key.
    pub fn build(&self, cache: &Cache, conda: &Conda, job: Job) -> ProvisionResult<Built> {
        check_names(job)?;
        let Job { toolkit, recipe, folder, wanted } = job;
        let title = format!("{} by {}", recipe.program(), toolkit.name());
        let request = digest::of_value(&(&toolkit.key, recipe, wanted, recipe.nvcc_arguments(&[])));
        let note = ("inputs", &request, folder);
        let key_of = |inputs: &Inputs| (&note, self.content(cache, inputs), inputs.rivals());
        for _ in 0..4 {
            let listed = cache.recall::<Inputs>(&note);
            let key = listed.as_ref().map(key_of).ok_or(&note);
            let make = |root: &Utf8Path| {
                // Another process may have built it while this one waited.
                if cache.recall(&note) != listed {
                    return Err(Miss::OtherInputs);
                }
                let _task = progress::task(format!("Building {title}"));
                let (scratch, start) = (cache.scratch()?, SystemTime::now());
                let (inputs, record) = self.compile(cache, conda, job, &scratch.path)?;
                refuse_changes(&inputs, start)?;
                let keep = |root: &Utf8Path| keep(recipe, &scratch.path, root).map(|()| record);
                if listed.as_ref() == Some(&inputs) {
                    return Ok(keep(root)?);
                }
                cache.entry(Kind::Program, &Ok::<_, ()>(key_of(&inputs)), &title, keep)?;
                cache.remember(&note, &inputs)?;
                Err(Miss::OtherInputs)
            };
            let (tree, record): (Tree, Record) =
                match cache.entry(Kind::Program, &key, &title, make) {
                    Err(Miss::OtherInputs) => continue,
                    Err(Miss::Failed(error)) => return Err(error),
                    Ok(entry) => entry,
                };
            // Paths are left out, so that a checkout in another folder has the same digest.
            let hashes = key.iter().flat_map(|(_, content, _)| content).map(|(_, hash)| hash);
            let inputs = Some(digest::of_value(&(&request, hashes.sorted().collect_vec())));
            let own_files = listed.as_ref().and_then(|it| self.own_headers(cache, recipe, it));
            let Record { host_compiler, targets } = record;
            let program = Program {
                tree,
                origin: toolkit.origin.clone(),
                host_compiler,
                inputs,
                own_files,
                built_in: None,
            };
            return Ok(Built { program, targets });
        }
        let advice = "Check that its flags name no file that each build writes anew.";
        Err(Error::trouble(format!("each build of {title} reads other files"), advice).into())
    }

    /// A file that has gone has no hash, and so gives another key.
    fn content(&self, cache: &Cache, inputs: &Inputs) -> Vec<(Utf8PathBuf, Option<String>)> {
        let hash = |file: &Utf8PathBuf| self.hashes.get_or_make(file, || cache.hash(file).ok());
        inputs.files.iter().map(|file| (file.clone(), hash(file))).collect()
    }

    /// A digest of the files that the build found in the user's folders, beside the recipe's own.
    fn own_headers(&self, cache: &Cache, recipe: &Recipe, inputs: &Inputs) -> Option<String> {
        let is_own = |file: &Utf8Path| {
            inputs.searched.iter().any(|folder| file.starts_with(folder))
                && !recipe.files().any(|source| file.file_name() == Some(&source.name))
        };
        let own = self.content(cache, inputs).into_iter().filter(|(file, _)| is_own(file));
        let hashes = own.map(|(_, hash)| hash).sorted().collect_vec();
        (!hashes.is_empty()).then(|| digest::of_value(&hashes))
    }

    pub fn compilers(
        &self,
        cache: &Cache,
        conda: &Conda,
        toolkit: &Toolkit,
    ) -> ProvisionResult<Compilers> {
        self.ready.get_or_make(&toolkit.key, || toolkit.get_ready(cache, conda))
    }

    fn compile(
        &self,
        cache: &Cache,
        conda: &Conda,
        Job { toolkit, recipe, folder, wanted }: Job,
        out: &Utf8Path,
    ) -> ProvisionResult<(Inputs, Record)> {
        let Compilers { nvcc, host, knows } = self.compilers(cache, conda, toolkit)?;
        let targets = recipe.targets(wanted, &knows);
        if targets.is_empty() {
            let (wanted, knows) = (wanted.iter().join(", "), knows.iter().join(", "));
            let why = format!("{} cannot build for {wanted}; it knows {knows}", toolkit.name());
            return Err(Unavailable::Architecture(why).into());
        }
        let inputs = match nvcc.build(&host, recipe, folder, &targets, out)? {
            Ok(inputs) => inputs,
            Err(output) => {
                let (plain, other) =
                    (Recipe { device_debug: false, ..recipe.clone() }, cache.scratch()?);
                let builds_without_device_debug = folder.is_some()
                    && recipe.device_debug
                    && nvcc.build(&host, &plain, folder, &targets, &other.path)?.is_ok();
                return Err(match builds_without_device_debug {
                    true => Unavailable::Build(FailedBuild { output, builds_without_device_debug }),
                    false => Unavailable::Compiler(output),
                }
                .into());
            }
        };
        let is_current =
            |file| self.hashes.get(file).is_none_or(|known| known == cache.hash(file).ok());
        match inputs.files.iter().find(|file| !is_current(file)) {
            Some(file) => Err(changed(file).into()),
            None => Ok((inputs, Record { host_compiler: host.name, targets })),
        }
    }
}

fn changed(file: &Utf8Path) -> Error {
    let advice = "Run again once nothing writes to the scenario's sources.";
    Error::trouble(format!("{file} changed while programs were being built"), advice)
}

/// A program must never be stored under the key of a header that was saved during its build.
fn refuse_changes(inputs: &Inputs, start: SystemTime) -> Result<()> {
    let during = start..SystemTime::now();
    for file in &inputs.files {
        let metadata = fs_err::metadata(file).map_err(|error| changed(file).caused_by(error))?;
        let nanoseconds = Duration::from_nanos(metadata.ctime_nsec().unsigned_abs());
        let time = UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs()) + nanoseconds;
        if during.contains(&time) {
            return Err(changed(file));
        }
    }
    Ok(())
}

/// nvcc passes names through a shell.
fn check_names(Job { recipe, folder, .. }: Job) -> Result<()> {
    let is_safe = |path: &str| {
        path.chars().all(|c| c.is_alphanumeric() || "._-+ /".contains(c)) && !path.starts_with('-')
    };
    let is_plain = |name: &str| {
        is_safe(name) && name.contains('.') && !name.starts_with('.') && !name.contains('/')
    };
    let names = recipe.files().map(|source| &source.name).filter(|name| !is_plain(name));
    let written = folder.iter().flat_map(|folder| folder.written.iter().flatten());
    match names.chain(written.filter(|path| !is_safe(path))).next() {
        None => Ok(()),
        Some(name) => Err(Error::input(format!(
            "`{name}` cannot be built: a source needs a plain name with an extension, such as saxpy.cu"
        ))),
    }
}

/// Puts the program into its entry, with its sources beside it for the debugger to list.
fn keep(recipe: &Recipe, out: &Utf8Path, root: &Utf8Path) -> ProvisionResult<()> {
    for name in recipe.outputs() {
        if !out.join(&name).is_file() {
            return Err(
                Unavailable::Compiler(format!("nvcc made no {name}; check the flags")).into()
            );
        }
        layout::copy_for_all(&out.join(&name), &root.join(&name))?;
    }
    for source in recipe.files() {
        files::replace(&out.join(&source.name), &source.text)?;
        layout::copy_for_all(&out.join(&source.name), &root.join(&source.name))?;
    }
    Ok(())
}
