//! Builds the copy of a user's project with a toolkit and further packages.

use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::project::{Entry, Listing, Omitted};
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Result, digest, tool};
use warpcheck_session::scenario::ProjectBuild;

use super::build_cache::Cached;
use super::cache::Cache;
use super::conda::{Conda, Release};
use super::layout::Layout;
use super::libraries::{self, CARRIED};
use super::programs::{Builder, Built};
use super::toolkit::{self, Compilers, Toolkit};
use super::{Origin, Program, ProvisionResult, Tree, Unavailable};
use crate::build::{BUILT, Inputs, Local, ProjectJob, named_by_command};

pub struct Job<'a> {
    pub name: &'a Utf8Path,
    /// The folder that the sources are a copy of, unless they are built in.
    pub original: Option<&'a Utf8Path>,
    pub sources: &'a Tree,
    pub build: &'a ProjectBuild,
    pub toolkit: &'a Toolkit,
    pub packages: Option<&'a Release>,
    pub wanted: &'a [Arch],
}

/// What the cache keeps beside a built project.
#[derive(Serialize, Deserialize)]
struct Record {
    host_compiler: String,
    targets: Vec<Arch>,
    built_in: Utf8PathBuf,
    used_toolkit: bool,
    /// The links that the build made to files outside it, which were copied in their place.
    linked: Vec<Utf8PathBuf>,
    /// A digest of the user's headers that lie outside the project.
    outside_headers: Option<String>,
}

impl Job<'_> {
    /// Also returns the paths in the built tree whose content came from outside it, through a link.
    pub fn build(
        &self,
        cache: &Cache,
        conda: &Conda,
        builder: &Builder,
    ) -> ProvisionResult<(Built, Vec<Utf8PathBuf>)> {
        // The folder does not exist if the project came in a bundle.
        let folder = self.name.canonicalize_utf8().unwrap_or_else(|_| self.name.to_owned());
        let title =
            format!("{} by {}", folder.file_name().unwrap_or("the project"), self.toolkit.name());
        let packages = self.packages.map(|release| &release.packages);
        let named = named_by_command(self.build.command.get_ref());
        let named = named.iter().map(|file| builder.builds.hash(cache, file)).collect_vec();
        let request =
            (&self.sources.digest, self.build, &self.toolkit.key, packages, self.wanted, named);
        let log = cache.log_file(&request);
        let build = |root: &Utf8Path| self.make(cache, conda, builder, log, root);
        let Cached { tree, record, .. } =
            builder.builds.get_or_build(cache, &request, &title, build)?;
        let Record { host_compiler, targets, built_in, used_toolkit, linked, outside_headers } =
            record;
        let unused =
            Origin { version: None, source: "a build that ran no nvcc of the stack".into() };
        let origin = if used_toolkit { self.toolkit.origin.clone() } else { unused };
        let program = Program {
            tree,
            origin,
            host_compiler,
            inputs: None,
            own_files: Some(digest::of_value(&(self.sources.revision(), outside_headers))),
            built_in: Some(built_in),
        };
        Ok((Built { program, targets }, linked))
    }

    fn make(
        &self,
        cache: &Cache,
        conda: &Conda,
        builder: &Builder,
        log: Utf8PathBuf,
        root: &Utf8Path,
    ) -> ProvisionResult<(Inputs, Record)> {
        let Compilers { nvcc, host, knows } = &builder.compilers(cache, conda, self.toolkit)?;
        let packages = self.packages.map(|it| toolkit::install(cache, conda, it)).transpose()?;
        let targets = Arch::best_targets(self.wanted, knows);
        if targets.is_empty() {
            let (name, wanted) = (self.toolkit.name(), self.wanted.iter().join(", "));
            return Err(
                Unavailable::Architecture(format!("{name} cannot build for {wanted}")).into()
            );
        }
        // Most makefiles break in a folder whose name needs quotes.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
        let in_cache = cache.scratch()?;
        let scratch =
            if in_cache.path.as_str().chars().all(is_plain) { in_cache } else { Scratch::new()? };
        let folder = scratch.path.canonicalize_utf8()?;
        let toolchain = nvcc.toolchain(host, packages.as_deref(), &folder)?;
        let sources = (self.sources.root.as_path(), self.sources.root.as_path());
        let built_in = folder.join(BUILT);
        let job = ProjectJob {
            build: self.build,
            toolchain,
            targets: &targets,
            sources,
            original: self.original,
            warpcheck: tool::own_command()?,
            log,
        };
        let used_toolkit = job.run(&mut Local(&folder))?.map_err(Unavailable::Build)?;

        let inputs = ProjectJob::inputs(&folder, cache.root())?;
        let toolkit_headers = folder.join("cuda/include").canonicalize_utf8().ok();
        let is_of_tools = |file: &Utf8Path| {
            let real = file.canonicalize_utf8().unwrap_or_default();
            toolkit_headers.iter().any(|folder| real.starts_with(folder))
                || file.file_name().is_some_and(|name| name.starts_with("lib"))
                || file.extension() == Some("o")
        };
        let outside_headers = builder.builds.digest_of_own_files(cache, &inputs, is_of_tools);

        let of_packages = packages.map(|prefix| prefix.join("lib"));
        let searched = chain!(of_packages, job.toolchain.runtime, [folder.join("cuda/lib64")]);
        let listing = Listing::of_all(&built_in)?;
        let linked = listing.followed.clone();
        with_libraries(&built_in, listing, &searched.collect_vec())?.copy_to(root)?;
        let host_compiler = host.name.clone();
        Ok((
            inputs,
            Record { host_compiler, targets, built_in, used_toolkit, linked, outside_headers },
        ))
    }
}

/// The files of a built project, and the libraries from outside it that its programs need.
fn with_libraries(
    built: &Utf8Path,
    mut listing: Listing,
    searched: &[Utf8PathBuf],
) -> Result<Layout> {
    let is_executable =
        |path: &Utf8PathBuf| path.metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0);
    let programs = listing.files().map(|(_, file)| file.to_owned()).filter(is_executable);
    for (soname, path) in libraries::needed_by(programs, searched) {
        if !path.starts_with(built) {
            listing.entries.insert(format!("{CARRIED}/{soname}"), Entry::File(path));
        }
    }
    listing.omitted.extend(Omitted::listed_in(built)?);
    Ok(listing.into())
}
