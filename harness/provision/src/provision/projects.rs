//! Builds the copy of a user's project with a toolkit and further packages.

use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use serde_json::{Value, json};
use warpcheck_core::binary::Arch;
use warpcheck_core::progress;
use warpcheck_core::project::{Entry, Listing, Omitted};
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Result, digest, tool, variable};
use warpcheck_session::scenario::ProjectBuild;

use super::cache::Cache;
use super::fetch::Release;
use super::layout::Layout;
use super::libraries::{self, CARRIED};
use super::programs::{Job, Product, Setup};
use super::toolkit::{self, Compilers};
use super::{ProvisionResult, Tree, Unavailable};
use crate::build::{BUILT, Inputs, Local, ProjectJob};

pub struct CopyJob<'a> {
    pub name: &'a Utf8Path,
    /// The folder that the sources are a copy of, unless they are built in.
    pub original: Option<&'a Utf8Path>,
    pub sources: &'a Tree,
    pub build: &'a ProjectBuild,
    pub packages: &'a [Release],
    /// The hashes of the files of this machine that the command names.
    pub named_files: Vec<Option<String>>,
}

impl Job for CopyJob<'_> {
    const LISTS_ALL_INPUTS: bool = false;

    fn name(&self) -> String {
        // The folder does not exist if the project came in a bundle.
        let folder = self.name.canonicalize_utf8().unwrap_or_else(|_| self.name.to_owned());
        folder.file_name().unwrap_or("the project").to_owned()
    }

    fn key(&self) -> Value {
        let packages = self.packages.iter().map(|release| &release.packages).collect_vec();
        json!([self.sources.digest, self.build, packages, self.named_files])
    }

    fn targets(&self, wanted: &[Arch], known: &[Arch]) -> Vec<Arch> {
        Arch::best_targets(wanted, known)
    }

    fn run(&self, setup: &Setup, root: &Utf8Path) -> ProvisionResult<(Inputs, Product)> {
        let Setup { cache, fetcher, compilers: Compilers { nvcc, host, .. }, targets, .. } = setup;
        let install = || toolkit::install(cache, fetcher, self.packages);
        let packages = (!self.packages.is_empty()).then(install).transpose()?;
        let scratch = build_folder(cache)?;
        let folder = scratch.path.canonicalize_utf8()?;
        let toolchain = nvcc.toolchain(host, packages.as_deref(), &folder)?;
        let sources = (self.sources.root.as_path(), self.sources.root.as_path());
        let built_in = folder.join(BUILT);
        let job = ProjectJob {
            build: self.build,
            toolchain,
            targets,
            sources,
            original: self.original,
            warpcheck: tool::own_command()?,
            log: setup.log.clone(),
        };
        let used_toolkit = job.run(&mut Local(&folder))?.map_err(Unavailable::Build)?;

        let of_compilers = ProjectJob::inputs(&folder, cache.root())?;
        let mut inputs = ProjectJob::inputs_of_scripts(&folder, cache.root())?;
        if inputs.is_incomplete {
            progress::notice(format_args!(
                "The build of {} runs a program whose reads cannot be watched, such as a static \
                 one. Each run builds it again.",
                self.name()
            ));
        }
        let toolkit_headers = folder.join("cuda/include").canonicalize_utf8().ok();
        let is_of_tools = |file: &Utf8Path| {
            let real = file.canonicalize_utf8().unwrap_or_default();
            toolkit_headers.iter().any(|folder| real.starts_with(folder))
                || matches!(file.extension(), Some("a" | "o" | "so"))
                || file.file_name().is_some_and(|name| name.contains(".so."))
        };
        let outside_headers = setup.builds.digest_of_own_files(cache, &of_compilers, is_of_tools);
        let of_user = inputs.files.iter().filter(|file| !is_of_tools(file) && !is_installed(file));
        let of_user = of_user.filter_map(|file| setup.builds.hash(cache, file)).sorted();
        let outside =
            chain(outside_headers, of_user).reduce(|all, one| digest::of_bytes(all + &one));
        let own_files = Some(digest::of_value(&(self.sources.revision(), outside)));
        inputs.files.extend(of_compilers.files);
        inputs.searched = of_compilers.searched;

        let of_packages = packages.map(|prefix| prefix.join("lib"));
        let searched = chain!(of_packages, job.toolchain.runtime, [folder.join("cuda/lib64")]);
        let listing = Listing::of_all(&built_in)?;
        let linked = listing.followed.clone();
        with_libraries(&built_in, listing, &searched.collect_vec())?.copy_to(root)?;
        Ok((inputs, Product { used_toolkit, own_files, built_in: Some(built_in), linked }))
    }
}

fn build_folder(cache: &Cache) -> Result<Scratch> {
    // Most makefiles break in a folder whose name needs quotes.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    let in_cache = cache.scratch()?;
    Ok(if in_cache.path.as_str().chars().all(is_plain) { in_cache } else { Scratch::new()? })
}

/// Whether a file belongs to the machine or to a tool on it. Such a file differs between runners,
/// so it is no part of the revision of the user's code.
fn is_installed(file: &Utf8Path) -> bool {
    const FOLDERS: [&str; 7] = ["/bin", "/etc", "/lib", "/nix", "/run", "/sbin", "/usr"];
    let is_prefix = |folder: &Utf8Path| {
        ["conda-meta", "pyvenv.cfg", "bin/python3", "bin/cmake", "bin/nvcc"]
            .iter()
            .any(|sign| folder.join(sign).exists())
    };
    FOLDERS.iter().any(|folder| file.starts_with(folder))
        || file.iter().any(|name| name == ".git")
        || variable("HOME").is_some_and(|home| file.as_str().starts_with(&format!("{home}/.")))
        || file.ancestors().filter(|it| it.parent().is_some()).any(is_prefix)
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
