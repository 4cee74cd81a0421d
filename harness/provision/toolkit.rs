//! Finds or installs toolkits, and keeps what they build.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Kind};
use super::conda::{Conda, Release};
use super::once::OncePerKey;
use super::{Component, Origin, Program, ProvisionResult, Unavailable, absent, layout};
use crate::binary::Arch;
use crate::build::{HostCompiler, Nvcc, installed_host_compilers};
use crate::config::Wanted;
use crate::probe::find_tool;
use crate::progress;
use crate::scenario::Recipe;
use crate::support::{Error, Result, digest};

/// What shapes a program besides nvcc itself, relative to a toolkit's folder.
const PARTS: [&str; 6] = [
    "bin/ptxas",
    "bin/nvlink",
    "bin/cudafe++",
    "bin/nvcc.profile",
    "nvvm/bin/cicc",
    "lib64/libcudart_static.a",
];

/// Files of conda's toolkit that are left out. `specs` would give each program a run path into
/// the folder where gcc was built. The others are large, and no build reads them.
const UNWANTED: [&str; 4] = ["specs", "locale-archive.tmpl", "cc1obj", "cc1objplus"];

/// A toolkit that is known exactly, but perhaps not installed: cached programs do not need it.
#[derive(Clone)]
pub struct Toolkit {
    /// Of everything in it that decides what a program is.
    key: String,
    pub origin: Origin,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Channel(Release),
    Installed(Nvcc),
}

#[derive(Clone)]
struct Compilers {
    nvcc: Nvcc,
    host: HostCompiler,
    knows: Vec<Arch>,
}

/// A program, and the architectures that it has code for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Built {
    pub program: Program,
    pub targets: Vec<Arch>,
}

impl Toolkit {
    pub fn released(cache: &Cache, conda: &Conda, wanted: &Wanted) -> ProvisionResult<Self> {
        let release = conda.resolve(cache, Component::Toolkit, wanted)?;
        let key = digest::of_value(&release.packages);
        Ok(Self { key, origin: conda.origin(&release), place: Place::Channel(release) })
    }

    /// The one in `folder`, or else the host's.
    pub fn installed(cache: &Cache, folder: Option<&Utf8Path>) -> ProvisionResult<Self> {
        let nvcc = installed_nvcc(folder)?;
        let no_answer = || absent(format!("{} does not answer --version as nvcc does", nvcc.path));
        let version = nvcc.version()?.ok_or_else(no_answer)?;
        let home = nvcc.path.with_file_name("..");
        let parts = PARTS.map(|part| home.join(part)).into_iter().filter(|part| part.is_file());
        let files = parts.chain(installed_host_compilers(&nvcc.path)).chain([nvcc.path.clone()]);
        let hashes: Vec<_> = files.map(|file| cache.hash(&file)).try_collect()?;
        let source = if folder.is_some() { "folder" } else { "host" }.to_owned();
        Ok(Self {
            key: digest::of_value(&(&version, hashes)),
            origin: Origin { version: Some(version), source },
            place: Place::Installed(nvcc),
        })
    }

    fn name(&self) -> String {
        format!("nvcc {}", self.origin.version.iter().format(""))
    }
}

/// The nvcc in `folder`, or else the host's.
pub fn installed_nvcc(folder: Option<&Utf8Path>) -> ProvisionResult<Nvcc> {
    let found = match folder {
        Some(folder) => {
            let mut places = ["bin/nvcc", "nvcc"].into_iter().map(|name| folder.join(name));
            places.find(|it| it.is_file()).ok_or_else(|| format!("{folder} has no bin/nvcc"))
        }
        None => find_tool("nvcc").ok_or_else(|| {
            "this host has no nvcc on PATH, in CUDA_HOME or in /usr/local/cuda".into()
        }),
    };
    // Started through a link, nvcc looks for its parts beside the link. But a link to a program of
    // another name, such as ccache, must stay.
    let named = camino::absolute_utf8(found.map_err(absent)?)?;
    let real = named.canonicalize_utf8()?;
    Ok(Nvcc { path: if real.ends_with("nvcc") { real } else { named }, cached_in: None })
}

/// Builds programs, and gets each toolkit ready when the first needs it.
#[derive(Default)]
pub struct Workshop {
    ready: OncePerKey<String, ProvisionResult<Compilers>>,
}

impl Workshop {
    pub fn build(
        &self,
        cache: &Cache,
        conda: &Conda,
        toolkit: &Toolkit,
        recipe: &Recipe,
        wanted: &[Arch],
    ) -> ProvisionResult<Built> {
        check_names(recipe)?;
        let title = format!("{} by {}", recipe.program(), toolkit.name());
        let make = |root: &Utf8Path| -> ProvisionResult<_> {
            let compilers =
                self.ready.get_or_make(&toolkit.key, || get_ready(cache, conda, toolkit))?;
            let targets = recipe.targets(wanted, &compilers.knows);
            if targets.is_empty() {
                let (wanted, knows) = (wanted.iter().join(", "), compilers.knows.iter().join(", "));
                let why = format!("{} cannot build for {wanted}; it knows {knows}", toolkit.name());
                return Err(Unavailable::Architecture(why).into());
            }
            let _task = progress::task(format!("Building {title}"));
            let folder = cache.scratch()?;
            let built = compilers.nvcc.build(&compilers.host, recipe, &targets, &folder.path)?;
            built.map_err(Unavailable::Compiler)?;
            keep(recipe, &folder.path, root)?;
            Ok((compilers.host.name, targets))
        };
        let key = (&toolkit.key, recipe, wanted, recipe.nvcc_arguments(&[]));
        let (tree, (host_compiler, targets)) = cache.entry(Kind::Program, &key, &title, make)?;
        Ok(Built {
            program: Program { tree, origin: toolkit.origin.clone(), host_compiler },
            targets,
        })
    }
}

fn check_names(recipe: &Recipe) -> Result<()> {
    let is_plain = |name: &str| {
        // nvcc passes names through a shell.
        let allowed = |c: char| c.is_alphanumeric() || "._-+ ".contains(c);
        name.chars().all(allowed) && name.contains('.') && !name.starts_with(['.', '-'])
    };
    match recipe.files().find(|source| !is_plain(&source.name)) {
        None => Ok(()),
        Some(source) => Err(Error::input(format!(
            "`{}` cannot be built: a source needs a plain name with an extension, such as saxpy.cu",
            source.name
        ))),
    }
}

fn keep(recipe: &Recipe, folder: &Utf8Path, root: &Utf8Path) -> ProvisionResult<()> {
    for name in recipe.outputs() {
        if !folder.join(&name).is_file() {
            return Err(
                Unavailable::Compiler(format!("nvcc made no {name}; check the flags")).into()
            );
        }
        layout::copy_for_all(&folder.join(&name), &root.join(&name))?;
    }
    for source in recipe.files() {
        layout::copy_for_all(&folder.join(&source.name), &root.join(&source.name))?;
    }
    Ok(())
}

fn get_ready(cache: &Cache, conda: &Conda, toolkit: &Toolkit) -> ProvisionResult<Compilers> {
    let nvcc = match &toolkit.place {
        Place::Installed(nvcc) => nvcc.clone(),
        Place::Channel(release) => {
            let root = install(cache, conda, release)?;
            Nvcc { path: root.join("bin/nvcc"), cached_in: Some(root) }
        }
    };
    let mut candidates = installed_host_compilers(&nvcc.path);
    if let Some(root) = &nvcc.cached_in {
        candidates.retain(|compiler| compiler.starts_with(root));
    }
    let host = nvcc.host_compiler(&candidates, &cache.scratch()?.path)?;
    let host =
        host.ok_or_else(|| absent(format!("{} needs g++, and there is none", toolkit.name())))?;
    let knows = nvcc.architectures()?;
    if knows.is_empty() {
        let advice = "Check that programs can run from its disk, and that this machine has glibc.";
        return Err(Error::trouble(format!("{} does not start", nvcc.path), advice).into());
    }
    Ok(Compilers { nvcc, host, knows })
}

pub fn install(cache: &Cache, conda: &Conda, release: &Release) -> Result<Utf8PathBuf> {
    let wanted = |path: &Utf8Path| !UNWANTED.iter().any(|name| path.ends_with(name));
    let make = |root: &Utf8Path| conda.unpack(cache, release, root, wanted);
    let key = digest::of_value(&release.packages);
    Ok(cache.entry(Kind::Toolkit, &key, release.title(), make)?.0.root)
}
