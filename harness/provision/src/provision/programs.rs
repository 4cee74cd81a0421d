//! Builds a recipe's program with a toolkit of this machine.

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::support::{Error, Result, digest, files};
use warpcheck_session::scenario::Recipe;

use super::build_cache::{BuildCache, Cached};
use super::cache::Cache;
use super::conda::Conda;
use super::once::OncePerKey;
use super::toolkit::{Compilers, Toolkit};
use super::{Program, ProvisionResult, Unavailable, layout};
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
    own_files: Option<String>,
}

/// Builds programs, and gets each toolkit ready when the first program needs it.
#[derive(Default)]
pub struct Builder {
    ready: OncePerKey<String, ProvisionResult<Compilers>>,
    pub builds: BuildCache,
}

impl Builder {
    pub fn build(&self, cache: &Cache, conda: &Conda, job: Job) -> ProvisionResult<Built> {
        check_names(job)?;
        let Job { toolkit, recipe, folder, wanted } = job;
        let title = format!("{} by {}", recipe.program(), toolkit.name());
        let request = digest::of_value(&(&toolkit.key, recipe, wanted, recipe.nvcc_arguments(&[])));
        let build = |root: &Utf8Path| {
            let scratch = cache.scratch()?;
            let compiled = self.compile(cache, conda, job, &scratch.path)?;
            keep(recipe, &scratch.path, root).map(|()| compiled)
        };
        let Cached { tree, record, content } =
            self.builds.get_or_build(cache, &(&request, folder), &title, build)?;
        let Record { host_compiler, targets, own_files } = record;
        let program = Program {
            tree,
            origin: toolkit.origin.clone(),
            host_compiler,
            inputs: Some(digest::of_value(&(&request, content))),
            own_files,
            built_in: None,
        };
        Ok(Built { program, targets })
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
                    true => Unavailable::Build(FailedBuild {
                        output,
                        builds_without_device_debug,
                        log: None,
                    }),
                    false => Unavailable::Compiler(output),
                }
                .into());
            }
        };
        let is_in_recipe =
            |file: &Utf8Path| recipe.files().any(|source| file.file_name() == Some(&source.name));
        let own_files = self.builds.digest_of_own_files(cache, &inputs, is_in_recipe);
        Ok((inputs, Record { host_compiler: host.name, targets, own_files }))
    }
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
