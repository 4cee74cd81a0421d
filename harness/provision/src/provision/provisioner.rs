//! The entry point of provisioning: passes each value of the matrix to the code that can provide
//! it.

use std::collections::BTreeSet;
use std::sync::Once;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::config::{DebuggerSpec, DriverSpec, Labelled, Spec, ToolkitSpec, Wanted};
use warpcheck_core::config::{ReleaseName, Repository};
use warpcheck_core::probe::{HostDriver, Loader, find_in_wheels};
use warpcheck_core::progress;
use warpcheck_core::support::{BuildContext, Error, Result, Version, digest, redact};
use warpcheck_session::scenario::{OwnCode, ProjectBuild, Recipe};

use super::bundle::{self, BundleContents};
use super::cache::{self, Cache};
use super::fetch::{Fetcher, Release, Servers};
use super::layout::Layout;
use super::memo::{Memo, Name, Request, to_pack};
use super::once::OncePerKey;
use super::programs::{Builder, Built};
use super::project_copy::{self, ProjectCopier};
use super::projects::CopyJob;
use super::recipes::RecipeJob;
use super::tool::{self, Source, Tool};
use super::toolkit::{self, Toolkit, installed_nvcc};
use super::{
    Component, Debugger, Driver, Program, ProvisionError, ProvisionResult, Tree, Unavailable,
};
use super::{Sanitizer, absent, driver, layout, python};
use crate::build::{SourceFolder, named_by_command};

/// Provides artifacts from the cache and the network, or from a bundle. Threads may share a
/// provisioner, and each artifact is fetched or built once. `warpcheck cache prune` removes none of
/// them while the provisioner lives.
///
/// `image` values and the `host` driver are found in the sandbox, and are not provided here.
pub struct Provisioner {
    cache: Cache,
    fetcher: Fetcher,
    bundle: Option<BundleContents>,
    builder: Builder,
    copier: ProjectCopier,
    toolkits: OncePerKey<Name, ProvisionResult<Toolkit>>,
    /// Versions that are costly to find, because a program must be run or many files must be read.
    versions: OncePerKey<(Component, Name), Option<Version>>,
    debuggers: Memo<Debugger>,
    sanitizers: Memo<Sanitizer>,
    drivers: Memo<Driver>,
    programs: Memo<Built>,
    copies: Memo<Tree>,
    has_named_stand_in: Once,
}

impl Provisioner {
    /// Uses the releases in the lock file, and adds new ones to it. With `update`, every version is
    /// resolved again. Nothing is downloaded yet.
    pub fn open(lock_file: Option<&Utf8Path>, update: bool) -> Result<Self> {
        Ok(Self::new(
            &cache::folder()?,
            Fetcher::new(Servers::from_environment(), lock_file, update)?,
        ))
    }

    /// Provides artifacts from a bundle, and `host` values from this machine, without the network.
    /// Also returns the folder with the bundle's attached files.
    pub fn from_bundle(bundle: &Utf8Path) -> Result<(Self, Utf8PathBuf)> {
        Self::open(None, false)?.with_bundle(bundle)
    }

    pub(super) fn new(cache: &Utf8Path, fetcher: Fetcher) -> Self {
        Self {
            cache: Cache::at(cache),
            fetcher,
            bundle: None,
            builder: Builder::default(),
            copier: ProjectCopier::default(),
            toolkits: OncePerKey::default(),
            versions: OncePerKey::default(),
            debuggers: Memo::default(),
            sanitizers: Memo::default(),
            drivers: Memo::default(),
            programs: Memo::default(),
            copies: Memo::default(),
            has_named_stand_in: Once::new(),
        }
    }

    pub(super) fn with_bundle(self, bundle: &Utf8Path) -> Result<(Self, Utf8PathBuf)> {
        let contents = bundle::open(&self.cache, bundle)?;
        let attached = contents.attached.root.clone();
        Ok((Self { bundle: Some(contents), ..self }, attached))
    }

    /// Whether artifacts come from a bundle, which was checked and selected from when it was made.
    pub fn is_bundled(&self) -> bool {
        self.bundle.is_some()
    }

    /// Whether a new program can be compiled. A bundle holds no toolkit, but its host may have one.
    pub fn can_compile(&self, is_hosts_toolkit: bool) -> bool {
        !self.is_bundled() || is_hosts_toolkit
    }

    /// Whether a build gets its `packages`, or has had them. Nothing is fetched beside a bundle.
    pub fn has_packages(&self, is_hosts_toolkit: bool) -> bool {
        !self.is_bundled() || !is_hosts_toolkit
    }

    /// Digests of what pinned the versions when the run began: the bundle, or the lock file's
    /// releases.
    pub fn pins(&self) -> BTreeSet<String> {
        self.bundle.iter().map(digest::of_value).chain(self.fetcher.pins()).collect()
    }

    /// Writes a bundle with every artifact requested so far, except `host` values, and with the
    /// files under `attached`.
    pub fn pack(&self, bundle: &Utf8Path, attached: &Utf8Path) -> Result<()> {
        let attached = match layout::copy(&self.cache, "files for a bundle", attached, |_| true) {
            Ok(copy) => copy,
            Err(ProvisionError::Error(error)) => return Err(error),
            Err(_) => return Err(Error::input(format!("{attached} does not exist"))),
        };
        let contents = BundleContents {
            debuggers: to_pack(&self.debuggers)?,
            sanitizers: to_pack(&self.sanitizers)?,
            drivers: to_pack(&self.drivers)?,
            programs: to_pack(&self.programs)?,
            copies: to_pack(&self.copies)?,
            attached,
        };
        bundle::pack(contents, bundle)
    }

    /// The caller has already replaced the value `toolkit` by that toolkit's debugger and label.
    pub fn debugger(&self, debugger: &Labelled<DebuggerSpec>) -> ProvisionResult<Debugger> {
        let latest = ReleaseName::on_conda(Wanted::Latest);
        let stand_in = is_of_wheels(&debugger.spec).then_some(&latest);
        let provided = self.tool(&self.debuggers, BundleContents::debugger, debugger, stand_in)?;
        if let (Some(_), Some(version)) = (stand_in, &provided.origin.version) {
            self.has_named_stand_in.call_once(|| {
                progress::notice(format_args!(
                    "NVIDIA's wheels hold no cuda-gdb, so their debugger is `latest`: {version}"
                ));
            });
        }
        Ok(provided)
    }

    /// The compute-sanitizer that goes with `debugger`.
    pub fn sanitizer(&self, debugger: &Labelled<DebuggerSpec>) -> ProvisionResult<Sanitizer> {
        let release = self.sanitizer_release(debugger)?;
        self.tool(&self.sanitizers, BundleContents::sanitizer, debugger, release.as_ref())
    }

    /// A tool from where `debugger` is. A `release` takes the place of what that names.
    fn tool<T: Tool + Clone>(
        &self,
        answers: &Memo<T>,
        from_bundle: fn(&BundleContents, &Name) -> ProvisionResult<T>,
        debugger: &Labelled<DebuggerSpec>,
        release: Option<&ReleaseName>,
    ) -> ProvisionResult<T> {
        let own = Name::Own(debugger.label.clone());
        let (name, source) = match &debugger.spec {
            DebuggerSpec::Toolkit | DebuggerSpec::Image => return only_in_sandbox(&debugger.label),
            DebuggerSpec::Host => (Name::Host, Source::Host),
            DebuggerSpec::Path(path) => (own, release.map_or(Source::Path(path), Source::Release)),
            DebuggerSpec::Packages(files) => (own, Source::Packages(files)),
            DebuggerSpec::Release(wanted) => {
                let wanted = release.unwrap_or(wanted);
                (Name::Release(wanted.to_string()), Source::Release(wanted))
            }
        };
        answers.get_or_make(&name.clone().into(), || match &self.bundle {
            Some(bundle) if name != Name::Host => from_bundle(bundle, &name),
            _ => tool::provide(&self.cache, &self.fetcher, source),
        })
    }

    /// A debugger's release goes with the newest sanitizer of the same toolkit, because the parts of
    /// a toolkit differ in their last number. An environment that lacks the sanitizer's wheel gets
    /// the one that goes with its nvcc.
    fn sanitizer_release(
        &self,
        debugger: &Labelled<DebuggerSpec>,
    ) -> ProvisionResult<Option<ReleaseName>> {
        let (repository, version) = match &debugger.spec {
            DebuggerSpec::Release(name) if name.repository != Repository::Pypi => {
                (name.repository, self.debugger(debugger)?.origin.version)
            }
            DebuggerSpec::Path(folder)
                if is_of_wheels(&debugger.spec)
                    && find_in_wheels(folder, Sanitizer::PROGRAM).is_none() =>
            {
                (Repository::Pypi, installed_nvcc(Some(folder))?.version()?)
            }
            _ => return Ok(None),
        };
        Ok(version.map(|it| ReleaseName { repository, wanted: Wanted::Series(it.series()) }))
    }

    pub fn driver(&self, driver: &Labelled<DriverSpec>) -> ProvisionResult<Driver> {
        self.drivers.get_or_make(&driver_name(driver).into(), || self.get_driver(driver))
    }

    /// With no `architectures`, builds for every architecture that this nvcc supports. A bundle
    /// returns its program if that runs on one of the `architectures`, or if none is given.
    pub fn program(
        &self,
        toolkit: &Labelled<ToolkitSpec>,
        recipe: &Recipe,
        folder: Option<&SourceFolder>,
        architectures: &[Arch],
    ) -> ProvisionResult<Program> {
        let request = Request {
            name: toolkit_name(toolkit),
            recipe: Some(digest::of_value(recipe)),
            folder: folder.map(|folder| digest::of_bytes(&folder.name)),
            architectures: architectures.iter().copied().sorted().dedup().collect(),
        };
        let get = || match &self.bundle {
            Some(bundle) if request.name != Name::Host => bundle.program(&request, recipe),
            _ => {
                let toolkit = &self.toolkit(toolkit)?;
                let job = RecipeJob::new(recipe, folder.filter(|folder| folder.holds_kernel()))?;
                self.builder.build(
                    &self.cache,
                    &self.fetcher,
                    toolkit,
                    &request.architectures,
                    &job,
                )
            }
        };
        self.programs.get_or_make(&request, get).map(|built| built.program)
    }

    /// Keeps files that warpcheck has loaded, such as scenarios, out of the copies of projects.
    pub fn leave_out(&mut self, loaded: impl IntoIterator<Item = Utf8PathBuf>) {
        self.copier.loaded.extend(loaded);
    }

    /// From now on, copies of the user's files hold only what may be sent away. Call this before
    /// asking for anything that is to be packed.
    pub fn restrict_to_bundle(&self) {
        self.copier.restrict_to_bundle();
    }

    /// A copy of a project's files.
    pub fn project(&self, own: &OwnCode) -> ProvisionResult<Tree> {
        if !own.embedded.is_empty() {
            let write = |root: &Utf8Path| {
                own.embedded.iter().try_for_each(|file| layout::write_for_all(root, file))
            };
            return Ok(self.cache.entry(cache::Kind::Copy, &own.embedded, "scripts", write)?.0);
        }
        let named =
            project_copy::also_needed(own).iter().map(|path| format!(" and {path}")).join("");
        self.stored(format!("the project {}{named}", own.folder), || {
            Ok(self.copier.sources(own)?)
        })
    }

    /// A copy of the files that a scenario names for its program to read.
    pub fn inputs(&self, scenario: &str, own: &OwnCode) -> ProvisionResult<Tree> {
        let layout = || Ok(self.copier.inputs(scenario, own)?);
        self.stored(format!("the inputs of {scenario}"), layout)
    }

    /// A copy of the interpreter at `path` with all its packages, for the scripts of `project`.
    pub fn python(&self, path: &Utf8Path, project: &Utf8Path) -> ProvisionResult<Tree> {
        let name = format!("the environment of {path}");
        // A bundle of an earlier release has one copy for all projects.
        if let Some(Ok(tree)) = self.bundle.as_ref().map(|it| it.copy(&Name::Own(name.clone()))) {
            return Ok(tree);
        }
        let layout = || python::layout(path, project, self.copier.is_for_bundle());
        self.stored(format!("{name} for {project}"), layout)
    }

    fn stored(
        &self,
        name: String,
        layout: impl FnOnce() -> ProvisionResult<Layout>,
    ) -> ProvisionResult<Tree> {
        let request = Request::from(Name::Own(name.clone()));
        let get = || match &self.bundle {
            Some(bundle) => bundle.copy(&request.name),
            None => Ok(layout()?.store(&self.cache, &name)?),
        };
        self.copies.get_or_make(&request, get)
    }

    /// As [`Self::program`], for a project. Its tree holds the sources and all that the build made.
    pub fn built_project(
        &self,
        toolkit: &Labelled<ToolkitSpec>,
        own: &OwnCode,
        build: &ProjectBuild,
        architectures: &[Arch],
    ) -> ProvisionResult<Program> {
        let recipe_in = |folder: &str| Some(digest::of_value(&(folder, build)));
        let request = Request {
            name: toolkit_name(toolkit),
            recipe: recipe_in(&redact::label(own.folder.as_str())),
            folder: None,
            architectures: architectures.iter().copied().sorted().dedup().collect(),
        };
        let get = || match &self.bundle {
            Some(bundle) if request.name != Name::Host => {
                let find = |request| bundle.build(request, own.folder.as_str(), Arch::runs_on);
                // A bundle of an earlier release has the home folder spelled out.
                let earlier = Request { recipe: recipe_in(own.folder.as_str()), ..request.clone() };
                find(&request).or_else(|error| find(&earlier).map_err(|_| error))
            }
            _ => {
                let (cache, fetcher, toolkit) =
                    (&self.cache, &self.fetcher, &self.toolkit(toolkit)?);
                let packages = self.packages(toolkit, build)?;
                let (sources, wanted) = (&self.project(own)?, &request.architectures);
                let name = if own.embedded.is_empty() { &own.folder } else { own.entry.get_ref() };
                let packages = packages.as_slice();
                let original = own.embedded.is_empty().then_some(own.folder.as_path());
                let named = named_by_command(build.command.get_ref());
                let named_files =
                    named.iter().map(|it| self.builder.builds.hash(cache, it)).collect();
                let job = CopyJob { name, original, sources, build, packages, named_files };
                let mut built = self.builder.build(cache, fetcher, toolkit, wanted, &job)?;
                if self.copier.is_for_bundle()
                    && let Some(rest) =
                        self.copier.without_secrets(own, &built.program.tree.root, &built.linked)?
                {
                    built.program.tree = rest.store(cache, &format!("the build of {name}"))?;
                }
                Ok(built)
            }
        };
        self.programs.get_or_make(&request, get).map(|built| built.program)
    }

    /// Why the channel cannot give a build its packages at the version of `toolkit`, if it cannot.
    pub fn lacking_packages(
        &self,
        toolkit: &Labelled<ToolkitSpec>,
        build: &ProjectBuild,
    ) -> Result<Option<String>> {
        if build.packages.is_empty() || self.is_bundled() {
            return Ok(None);
        }
        let packages = self.toolkit(toolkit).ok().map(|toolkit| self.packages(&toolkit, build));
        match packages {
            Some(Err(ProvisionError::Unavailable(Unavailable::Absent(why)))) => Ok(Some(why)),
            Some(Err(ProvisionError::Error(error))) => Err(error),
            _ => Ok(None),
        }
    }

    /// A run from a bundle has no network, so a host's toolkit must do with what that host has.
    fn packages(&self, toolkit: &Toolkit, build: &ProjectBuild) -> ProvisionResult<Vec<Release>> {
        let names = build.packages.iter().map(|it| it.get_ref().as_str()).collect_vec();
        match toolkit.origin.version.as_ref().filter(|_| self.bundle.is_none()) {
            Some(version) => {
                self.fetcher.packages(&self.cache, toolkit.repository, version, &names)
            }
            None => Ok(Vec::new()),
        }
    }

    /// The cuobjdump that NVIDIA ships with `toolkit`, if that is one of its own builds. They are newer
    /// than any of conda-forge's debuggers, whose cuobjdump cannot read their line tables.
    pub fn cuobjdump(
        &self,
        toolkit: &Labelled<ToolkitSpec>,
    ) -> ProvisionResult<Option<Utf8PathBuf>> {
        let Toolkit { origin, repository, .. } = self.toolkit(toolkit)?;
        let is_nvidias = repository != Repository::CondaForge && self.bundle.is_none();
        let Some(version) = origin.version.filter(|_| is_nvidias) else { return Ok(None) };
        let (cache, fetcher) = (&self.cache, &self.fetcher);
        let packages = fetcher.packages(cache, repository, &version, &["cuda-cuobjdump"])?;
        Ok(Some(toolkit::install(cache, fetcher, &packages)?.join("bin/cuobjdump")))
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The SHA-256 of a file of this machine, which is read again only when it has changed.
    pub fn hash_of(&self, file: &Utf8Path) -> Result<String> {
        self.cache.hash(file)
    }

    /// Fails if one of `trees` has been damaged since it was returned.
    pub fn check_intact<'a>(&self, trees: impl Iterator<Item = &'a Tree>) -> Result<()> {
        let Some(entry) = self.cache.damaged(trees)? else { return Ok(()) };
        let advice = "Keep other programs out of the cache, and run again with --resume.";
        Err(Error::trouble(format!("warpcheck's files in {entry} changed during the run"), advice))
    }

    /// Copies a file or folder of the user's, such as a prebuilt program, into a tree. A bundle
    /// finds the copy again by `name`. A single file keeps its file name inside the tree.
    pub fn copy(&self, name: &str, path: &Utf8Path) -> ProvisionResult<Tree> {
        self.copy_part(name, path, || Ok(vec!["".into()]), |_| true)
    }

    /// Where a stack finds its Dockerfile. That file and its context are copied only for a bundle.
    pub fn dockerfile(&self, label: &str, path: &Utf8Path) -> ProvisionResult<Utf8PathBuf> {
        if !self.carries_images() {
            return Ok(path.to_owned());
        }
        let context = BuildContext::of(path)?;
        let copy = self.copy_part(
            label,
            &context.folder,
            || context.named(path),
            |file| context.holds(file),
        );
        Ok(copy?.root.join(path.file_name().unwrap_or_default()))
    }

    /// Where a stack finds its SIF file or its root folder. A file is copied only for a bundle.
    pub fn local_image(&self, label: &str, path: &Utf8Path) -> ProvisionResult<Utf8PathBuf> {
        // Runners find a folder again only by an absolute path.
        if path.is_dir() && self.copier.is_for_bundle() && !label.starts_with('/') {
            let why = format!(
                "a bundle cannot carry the folder {label}: name it by a full path that the runners \
                 see, or convert it with `apptainer build NAME.sif {label}`"
            );
            return Err(Error::input(why).into());
        }
        if path.is_dir() || !self.carries_images() {
            return Ok(path.to_owned());
        }
        Ok(self.copy(label, path)?.root.join(path.file_name().unwrap_or_default()))
    }

    /// Where a stack finds a library that the config names. This machine's goes before a bundle's.
    pub fn library(&self, name: &str, path: &Utf8Path) -> ProvisionResult<Utf8PathBuf> {
        if self.is_bundled() && path.exists() {
            return Ok(path.to_owned());
        }
        Ok(self.copy(name, path)?.root.join(name))
    }

    fn carries_images(&self) -> bool {
        self.is_bundled() || self.copier.is_for_bundle()
    }

    /// Copies the files whose relative paths are `wanted`. For a bundle, `named` gives those that are
    /// taken even if they are ignored.
    fn copy_part(
        &self,
        name: &str,
        path: &Utf8Path,
        named: impl FnOnce() -> Result<Vec<Utf8PathBuf>>,
        wanted: impl Fn(&Utf8Path) -> bool,
    ) -> ProvisionResult<Tree> {
        let request = Request::from(Name::Own(name.to_owned()));
        let get = || match &self.bundle {
            // A scenario of the user's own config may name a program that only this machine has.
            Some(bundle) if bundle.copy(&request.name).is_ok() || !path.exists() => {
                bundle.copy(&request.name)
            }
            _ if self.copier.is_for_bundle() && path.is_dir() => {
                Ok(self.copier.folder(name, path, named()?, wanted)?.store(&self.cache, name)?)
            }
            _ => layout::copy(&self.cache, name, path, wanted),
        };
        self.copies.get_or_make(&request, get)
    }

    /// The exact version of a toolkit, if the lock file, the cache, the bundle or the installed
    /// nvcc reveals it without a download.
    pub fn known_toolkit(&self, toolkit: &Labelled<ToolkitSpec>) -> Option<Version> {
        let key = (Component::Toolkit, toolkit_name(toolkit));
        let installed = |folder| {
            self.versions.get_or_make(&key, || installed_nvcc(folder).ok()?.version().ok()?)
        };
        match (&self.bundle, &toolkit.spec) {
            (_, ToolkitSpec::Host) => installed(None),
            (_, ToolkitSpec::Image) => None,
            (Some(bundle), _) => bundle.toolkit_version(&toolkit_name(toolkit)),
            (_, ToolkitSpec::Folder(folder)) => installed(Some(folder)),
            (_, ToolkitSpec::Release(wanted)) => {
                self.fetcher.known(&self.cache, Component::Toolkit, wanted)
            }
        }
    }

    /// Like [`Self::known_toolkit`], for a driver. The user's packages are unpacked to find the
    /// version.
    pub fn known_driver(&self, driver: &Labelled<DriverSpec>) -> Option<Version> {
        let key = (Component::Driver, driver_name(driver));
        match (&self.bundle, &driver.spec) {
            (_, DriverSpec::Host) => {
                self.versions.get_or_make(&key, || HostDriver::find(Loader::of_host())?.version)
            }
            (None, DriverSpec::Compat(wanted)) => {
                self.fetcher.known(&self.cache, Component::Driver, wanted)
            }
            _ => self.versions.get_or_make(&key, || self.get_driver(driver).ok()?.origin.version),
        }
    }

    /// The available releases, oldest first: the repository's, or those that the bundle has from it.
    pub fn releases(&self, repository: Repository, of: Component) -> Result<Vec<Version>> {
        match &self.bundle {
            Some(bundle) => Ok(bundle.releases(repository, of)),
            None => self.fetcher.releases(&self.cache, repository, of),
        }
    }

    fn get_driver(&self, driver: &Labelled<DriverSpec>) -> ProvisionResult<Driver> {
        match (&self.bundle, &driver.spec) {
            (_, DriverSpec::Host | DriverSpec::Image | DriverSpec::Stored(_)) => {
                only_in_sandbox(&driver.label)
            }
            // The bundle may lack a package or folder that this machine has.
            (Some(bundle), spec) => bundle.driver(&driver_name(driver)).or_else(|reason| {
                let is_local = !spec.paths().is_empty() && spec.paths().iter().all(|p| p.exists());
                if is_local { driver::from_files(&self.cache, spec.paths()) } else { Err(reason) }
            }),
            (_, DriverSpec::Compat(wanted)) => driver::released(&self.cache, &self.fetcher, wanted),
            (_, DriverSpec::Packages(files)) => driver::from_files(&self.cache, files),
            (_, DriverSpec::Folder(folder)) => {
                driver::from_files(&self.cache, std::slice::from_ref(folder))
            }
        }
    }

    fn toolkit(&self, toolkit: &Labelled<ToolkitSpec>) -> ProvisionResult<Toolkit> {
        self.toolkits.get_or_make(&toolkit_name(toolkit), || match &toolkit.spec {
            ToolkitSpec::Host => Toolkit::installed(&self.cache, None),
            ToolkitSpec::Folder(folder) => Toolkit::installed(&self.cache, Some(folder)),
            ToolkitSpec::Release(wanted) => Toolkit::released(&self.cache, &self.fetcher, wanted),
            ToolkitSpec::Image => only_in_sandbox(&toolkit.label),
        })
    }
}

/// Whether the debugger is that of a toolkit of wheels, which has none.
fn is_of_wheels(debugger: &DebuggerSpec) -> bool {
    match debugger {
        DebuggerSpec::Release(name) => name.repository == Repository::Pypi,
        DebuggerSpec::Path(folder) => {
            find_in_wheels(folder, "nvcc").is_some() && !folder.join("bin/cuda-gdb").exists()
        }
        _ => false,
    }
}

fn toolkit_name(toolkit: &Labelled<ToolkitSpec>) -> Name {
    match &toolkit.spec {
        ToolkitSpec::Host => Name::Host,
        ToolkitSpec::Release(wanted) => Name::Release(wanted.to_string()),
        _ => Name::Own(toolkit.label.clone()),
    }
}

fn driver_name(driver: &Labelled<DriverSpec>) -> Name {
    match &driver.spec {
        DriverSpec::Host => Name::Host,
        DriverSpec::Compat(wanted) => Name::Release(wanted.to_string()),
        _ => Name::Own(driver.label.clone()),
    }
}

fn only_in_sandbox<T>(label: &str) -> ProvisionResult<T> {
    Err(absent(format!("`{label}` is found inside the sandbox, and cannot be fetched")))
}
