//! Builds a recipe: a kernel and its sources, with warpcheck's own nvcc line.

use camino::Utf8Path;
use serde_json::{Value, json};
use warpcheck_core::binary::Arch;
use warpcheck_core::support::{Error, Result, files};
use warpcheck_session::scenario::Recipe;

use super::programs::{Job, Product, Setup};
use super::toolkit::Compilers;
use super::{ProvisionResult, Unavailable, layout};
use crate::build::{FailedBuild, Inputs, SourceFolder};

#[derive(Clone, Copy)]
pub struct RecipeJob<'a> {
    recipe: &'a Recipe,
    folder: Option<&'a SourceFolder>,
}

impl<'a> RecipeJob<'a> {
    pub fn new(recipe: &'a Recipe, folder: Option<&'a SourceFolder>) -> Result<Self> {
        check_names(recipe, folder)?;
        Ok(Self { recipe, folder })
    }

    /// The failure that nvcc's `output` comes to. A user's kernel is also tried without `-G`.
    fn failure(&self, setup: &Setup, output: String) -> Result<Unavailable> {
        let (Self { recipe, folder }, Compilers { nvcc, host, .. }) = (*self, &setup.compilers);
        let plain = Recipe { device_debug: false, ..recipe.clone() };
        let out = setup.cache.scratch()?;
        let builds_without_device_debug = folder.is_some()
            && recipe.device_debug
            && nvcc.build(host, &plain, folder, &setup.targets, &out.path)?.is_ok();
        Ok(if builds_without_device_debug {
            Unavailable::Build(FailedBuild { output, builds_without_device_debug, log: None })
        } else {
            Unavailable::Compiler(output)
        })
    }
}

impl Job for RecipeJob<'_> {
    const LISTS_ALL_INPUTS: bool = true;

    fn name(&self) -> String {
        self.recipe.program().to_owned()
    }

    fn key(&self) -> Value {
        json!([self.recipe, self.recipe.nvcc_arguments(&[])])
    }

    fn folder(&self) -> Option<&SourceFolder> {
        self.folder
    }

    fn targets(&self, wanted: &[Arch], known: &[Arch]) -> Vec<Arch> {
        self.recipe.targets(wanted, known)
    }

    fn run(&self, setup: &Setup, root: &Utf8Path) -> ProvisionResult<(Inputs, Product)> {
        let (Self { recipe, folder }, Compilers { nvcc, host, .. }) = (*self, &setup.compilers);
        let out = setup.cache.scratch()?;
        // A bundle overwrites the home folder in the paths of a user's headers, which it could not
        // do in compressed device code.
        let mut uncompressed = recipe.clone();
        uncompressed.flags.extend(folder.map(|_| "--no-compress".to_owned()));
        let inputs = match nvcc.build(host, &uncompressed, folder, &setup.targets, &out.path)? {
            Ok(inputs) => inputs,
            Err(output) => return Err(self.failure(setup, output)?.into()),
        };
        keep(recipe, &out.path, root)?;
        let is_in_recipe =
            |file: &Utf8Path| recipe.files().any(|source| file.file_name() == Some(&source.name));
        let own_files = setup.builds.digest_of_own_files(setup.cache, &inputs, is_in_recipe);
        Ok((inputs, Product { used_toolkit: true, own_files, ..Product::default() }))
    }
}

/// nvcc passes names through a shell.
fn check_names(recipe: &Recipe, folder: Option<&SourceFolder>) -> Result<()> {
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
