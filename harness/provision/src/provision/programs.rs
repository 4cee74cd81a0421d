//! Builds a recipe or a project with a toolkit of this machine, unless the cache has the result.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warpcheck_core::binary::Arch;
use warpcheck_core::support::digest;

use super::build_cache::{BuildCache, Cached};
use super::cache::Cache;
use super::fetch::Fetcher;
use super::once::OncePerKey;
use super::toolkit::{Compilers, Toolkit};
use super::{Origin, Program, ProvisionResult, Unavailable};
use crate::build::{Inputs, SourceFolder};

/// A program, and the architectures that it has code for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Built {
    pub program: Program,
    pub targets: Vec<Arch>,
    /// As [`Product::linked`].
    #[serde(skip)]
    pub linked: Vec<Utf8PathBuf>,
}

/// What differs between the build of a recipe and that of a project.
pub trait Job {
    /// Whether the inputs that the tools list decide the program. Otherwise only its files do.
    const LISTS_ALL_INPUTS: bool;

    /// What messages call the program.
    fn name(&self) -> String;

    /// All that shapes the build and is known before it, but for the toolkit and any path.
    fn key(&self) -> Value;

    /// The user's folder that the compiler runs in, if it does.
    fn folder(&self) -> Option<&SourceFolder> {
        None
    }

    /// The architectures to build for, of those that are `known` to nvcc.
    fn targets(&self, wanted: &[Arch], known: &[Arch]) -> Vec<Arch>;

    /// Builds into the empty folder `root`, and returns what was read.
    fn run(&self, setup: &Setup, root: &Utf8Path) -> ProvisionResult<(Inputs, Product)>;
}

/// What a job runs with.
pub struct Setup<'a> {
    pub cache: &'a Cache,
    pub fetcher: &'a Fetcher,
    pub builds: &'a BuildCache,
    pub compilers: Compilers,
    pub targets: Vec<Arch>,
    /// Where to keep the log if the build fails.
    pub log: Utf8PathBuf,
}

/// What a job has learnt about the program that it made.
#[derive(Default, Serialize, Deserialize)]
pub struct Product {
    pub used_toolkit: bool,
    /// As [`Program::own_files`].
    pub own_files: Option<String>,
    /// As [`Program::built_in`].
    pub built_in: Option<Utf8PathBuf>,
    /// The links that the build made to files outside it, which were copied in their place.
    pub linked: Vec<Utf8PathBuf>,
}

/// What the cache keeps beside a program.
#[derive(Serialize, Deserialize)]
struct Record {
    host_compiler: String,
    targets: Vec<Arch>,
    product: Product,
}

/// Builds programs, and gets each toolkit ready when the first program needs it.
#[derive(Default)]
pub struct Builder {
    ready: OncePerKey<String, ProvisionResult<Compilers>>,
    pub builds: BuildCache,
}

impl Builder {
    pub fn build<J: Job>(
        &self,
        cache: &Cache,
        fetcher: &Fetcher,
        toolkit: &Toolkit,
        wanted: &[Arch],
        job: &J,
    ) -> ProvisionResult<Built> {
        let request = digest::of_value(&(&toolkit.key, wanted, job.key()));
        let build = |root: &Utf8Path| {
            let compilers =
                self.ready.get_or_make(&toolkit.key, || toolkit.get_ready(cache, fetcher))?;
            let targets = job.targets(wanted, &compilers.knows);
            if targets.is_empty() {
                let (wanted, known) = (wanted.iter().join(", "), compilers.knows.iter().join(", "));
                let why = format!("{} cannot build for {wanted}; it knows {known}", toolkit.name());
                return Err(Unavailable::Architecture(why).into());
            }
            let log = cache.log_file(&request);
            let setup = Setup { cache, fetcher, builds: &self.builds, compilers, targets, log };
            let (inputs, product) = job.run(&setup, root)?;
            let host_compiler = setup.compilers.host.name;
            Ok((inputs, Record { host_compiler, targets: setup.targets, product }))
        };
        let title = format!("{} by {}", job.name(), toolkit.name());
        let Cached { tree, record, content } =
            self.builds.get_or_build(cache, &(&request, job.folder()), &title, build)?;
        let Record { host_compiler, targets, product } = record;
        let Product { used_toolkit, own_files, built_in, linked } = product;
        let origin = if used_toolkit {
            toolkit.origin.clone()
        } else {
            Origin { version: None, source: "a build that ran no nvcc of the stack".into() }
        };
        let inputs = J::LISTS_ALL_INPUTS.then(|| digest::of_value(&(&request, content)));
        let program = Program { tree, origin, host_compiler, inputs, own_files, built_in };
        Ok(Built { program, targets, linked })
    }
}
