//! Fetches and builds the debugger, the driver and the programs of one stack. It needs no GPU.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use camino::Utf8PathBuf;
use itertools::chain;
use warpcheck_core::binary::Arch;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA, is_backend, version_in_name};
use warpcheck_core::config::{Condition, DebuggerSpec, DriverSpec, ImageSpec, ToolkitSpec};
use warpcheck_core::model::Outcome;
use warpcheck_core::support::{Error, interrupt};
use warpcheck_provision::build::SourceFolder;
use warpcheck_provision::provision::{Debugger, Driver, Program, Sanitizer, Tree};
use warpcheck_provision::sandbox::Capabilities;
use warpcheck_session::scenario::{Recipe, Scenario, Target};
use warpcheck_verdict::plan::rules::Versions;
use warpcheck_verdict::plan::{self, Excluded, Stack};

use super::conditions;
use super::not_run::NotRun;
use crate::Project;
use crate::project::own_code::ProjectTrees;

/// What programs are built for where there is no GPU. Every toolkit from 11.0 on knows it.
pub const SOME_ARCH: Arch = Arch(80);

#[derive(Clone)]
pub struct StackArtifacts {
    /// Absent when the debugger is the sandbox's own.
    pub debugger: Option<Debugger>,
    /// Present when a scenario needs it, unless it is the sandbox's own.
    pub sanitizer: Option<Sanitizer>,
    /// Absent when the driver is the host's or the image's, or when no cell needs one.
    pub driver: Option<Driver>,
    /// The files that a condition puts in the place of the driver's libraries, by soname.
    pub substitutes: BTreeMap<String, Utf8PathBuf>,
    pub image: ImageSpec,
    /// The programs of the scenarios that are known ahead.
    pub binaries: Vec<Result<Binary, NotRun>>,
}

#[derive(Clone)]
pub enum Binary {
    Compiled(Program),
    Prebuilt(Tree),
    /// A program that the sandbox's own nvcc has to build.
    Uncompiled(Recipe),
    Project(Box<ProjectTrees>),
}

impl StackArtifacts {
    /// The folders of the debugger, the sanitizer and the programs.
    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        let programs = self.binaries.iter().flatten().flat_map(|binary| match binary {
            Binary::Compiled(Program { tree, .. }) | Binary::Prebuilt(tree) => vec![tree],
            Binary::Uncompiled(_) => Vec::new(),
            Binary::Project(trees) => trees.all().collect(),
        });
        let sanitizer = self.sanitizer.iter().map(|sanitizer| &sanitizer.tree);
        chain(programs, self.debugger.iter().map(|debugger| &debugger.tree)).chain(sanitizer)
    }
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Run(Capabilities),
    /// Only to see whether programs build for this architecture.
    Check(Capabilities, Arch),
    /// Holds the architectures to build for. `host` values are left to the machine that runs it.
    Bundle(&'a [Arch]),
}

/// Each thing is fetched or built once, however often and from whichever thread it is asked for.
#[derive(Clone, Copy)]
pub struct Gatherer<'a> {
    pub project: &'a Project,
    pub stack: &'a Stack,
    pub purpose: Purpose<'a>,
}

impl Gatherer<'_> {
    pub fn gather(&self, scenarios: &[&Scenario]) -> Result<StackArtifacts, NotRun> {
        let needs_gpu = scenarios.iter().any(|scenario| scenario.needs_gpu);
        let debugger = self.debugger()?;
        let (driver, substitutes) =
            if needs_gpu { (self.driver()?, self.substitutes()?) } else { Default::default() };
        let (image, binaries) = (self.image()?, self.binaries(scenarios));
        // If it is not available, `binaries` says so for just the scenarios that need it.
        let needs_sanitizer = scenarios.iter().any(|scenario| scenario.needs_sanitizer());
        let sanitizer = needs_sanitizer.then(|| self.sanitizer().ok()?).flatten();
        Ok(StackArtifacts { debugger, sanitizer, driver, substitutes, image, binaries })
    }

    /// Whether the label `host` means this machine.
    fn is_on_host(&self) -> bool {
        matches!(self.purpose, Purpose::Run(sandbox) | Purpose::Check(sandbox, _) if sandbox.is_on_this_machine)
    }

    pub fn compiles_in_sandbox(&self) -> bool {
        let toolkit = &self.stack.toolkit.spec;
        *toolkit == ToolkitSpec::Image || *toolkit == ToolkitSpec::Host && !self.is_on_host()
    }

    fn debugs_with_sandboxs_own(&self) -> bool {
        let debugger = &self.stack.debugger.spec;
        *debugger == DebuggerSpec::Image || *debugger == DebuggerSpec::Host && !self.is_on_host()
    }

    /// The config names no sanitizer, so a debugger that comes with none is no mistake in it.
    pub fn sanitizer(&self) -> Result<Option<Sanitizer>, NotRun> {
        if self.debugs_with_sandboxs_own() {
            return Ok(None);
        }
        let provided = self.project.provisioner.sanitizer(&self.stack.debugger);
        NotRun::unless_provided(provided, true).map(Some)
    }

    fn can_fetch_packages(&self) -> bool {
        let is_hosts = self.stack.toolkit.spec == ToolkitSpec::Host;
        self.project.provisioner.has_packages(is_hosts) && !self.compiles_in_sandbox()
    }

    fn debugger(&self) -> Result<Option<Debugger>, NotRun> {
        let debugger = &self.stack.debugger;
        let is_hosts = debugger.spec == DebuggerSpec::Host;
        if self.debugs_with_sandboxs_own() {
            return Ok(None);
        }
        NotRun::unless_provided(self.project.provisioner.debugger(debugger), is_hosts).map(Some)
    }

    fn driver(&self) -> Result<Option<Driver>, NotRun> {
        let driver = &self.stack.driver;
        if matches!(driver.spec, DriverSpec::Host | DriverSpec::Image) {
            return Ok(None);
        }
        NotRun::unless_provided(self.project.provisioner.driver(driver), false).map(Some)
    }

    fn substitutes(&self) -> Result<BTreeMap<String, Utf8PathBuf>, NotRun> {
        conditions::check_stack(self.stack)?;
        let substitute = match self.stack.condition {
            Condition::OtherBackend => Some((BACKEND.into(), self.other_backend()?)),
            Condition::StubLibcuda => self.stub()?.map(|path| (LIBCUDA.into(), path)),
            _ => None,
        };
        Ok(substitute.into_iter().collect())
    }

    /// The user has to bring this file. The back ends on conda-forge are so recent that they work
    /// beside a neighbouring branch's libcuda, whereas 550's beside 580's runs past breakpoints.
    fn other_backend(&self) -> Result<Utf8PathBuf, NotRun> {
        let why = "this condition needs `other-backend`, an older driver's libcudadebugger";
        let path =
            self.project.config.other_backend.as_ref().ok_or_else(|| NotRun::skipped(why))?;
        let name =
            path.file_name().filter(|name| is_backend(name) && version_in_name(name).is_some());
        let name = name.ok_or_else(|| {
            Error::input(format!("{path} needs a name such as libcudadebugger.so.550.163.01"))
        })?;
        NotRun::unless_provided(self.project.provisioner.library(name, path), false)
    }

    fn stub(&self) -> Result<Option<Utf8PathBuf>, NotRun> {
        match (self.compile(conditions::stub_recipe()?, None)?, self.purpose) {
            (Binary::Compiled(program), _) => Ok(Some(program.tree.root.join("libcuda.so"))),
            (_, Purpose::Bundle(_)) => Ok(None),
            _ => Err(NotRun::skipped("this condition needs a toolkit from outside the image")),
        }
    }

    fn image(&self) -> Result<ImageSpec, NotRun> {
        let (image, provisioner) = (&self.stack.image, &self.project.provisioner);
        let found = |path| NotRun::unless_provided(path, false);
        Ok(match &image.spec {
            ImageSpec::Local(path) => {
                ImageSpec::Local(found(provisioner.local_image(&image.label, path))?)
            }
            ImageSpec::Dockerfile(path) => {
                ImageSpec::Dockerfile(found(provisioner.dockerfile(&image.label, path))?)
            }
            other => other.clone(),
        })
    }

    fn binaries(&self, scenarios: &[&Scenario]) -> Vec<Result<Binary, NotRun>> {
        let queue = Mutex::new(scenarios.iter());
        let next = || queue.lock().expect("no holder panics").next();
        let builders = thread::available_parallelism().map_or(1, usize::from).min(scenarios.len());
        thread::scope(|scope| {
            for _ in 0..builders {
                scope.spawn(|| std::iter::from_fn(next).for_each(|one| drop(self.binary(one))));
            }
        });
        // The provisioner remembers each answer, so this only puts them in order.
        scenarios.iter().map(|scenario| self.binary(scenario)).collect()
    }

    pub fn binary(&self, scenario: &Scenario) -> Result<Binary, NotRun> {
        if scenario.needs_sanitizer() {
            self.sanitizer()?;
        }
        self.build(scenario)
    }

    pub fn build(&self, scenario: &Scenario) -> Result<Binary, NotRun> {
        interrupt::check()?;
        match &scenario.target {
            Target::Compiled(recipe) => {
                let folder =
                    SourceFolder::of(&scenario.files, recipe).filter(|_| !scenario.is_built_in());
                let built = self.compile(conditions::recipe(self.stack, recipe), folder.as_ref());
                built.map_err(|refusal| self.too_old_toolkit(scenario).unwrap_or(refusal))
            }
            Target::Prebuilt { copy, .. } => {
                conditions::allow_prebuilt(self.stack)?;
                let name = format!("program of {}", scenario.name);
                let copy = self.project.provisioner.copy(&name, copy);
                NotRun::unless_provided(copy, false).map(Binary::Prebuilt)
            }
            Target::Project(own) => {
                conditions::allow_prebuilt(self.stack)?;
                let has_packages = own.build.iter().any(|build| !build.packages.is_empty());
                if has_packages && scenario.is_built_in() && !self.can_fetch_packages() {
                    let why = "its compiler cannot be fetched for a toolkit that is found in the \
                               sandbox, or on a host that runs a bundle";
                    return Err(NotRun::skipped(why));
                }
                let archs = self.architectures();
                let toolkit =
                    (!self.compiles_in_sandbox()).then_some((&self.stack.toolkit, &*archs));
                let trees =
                    ProjectTrees::gather(&self.project.provisioner, (scenario, own), toolkit);
                let trees = trees.map_err(|why| self.too_old_toolkit(scenario).unwrap_or(why))?;
                Ok(Binary::Project(trees.into()))
            }
        }
    }

    /// A toolkit's version may be known only once it has been fetched for the build that then failed.
    fn too_old_toolkit(&self, scenario: &Scenario) -> Option<NotRun> {
        let toolkit = self.project.provisioner.known_toolkit(&self.stack.toolkit);
        let reason = plan::missing_feature(&Versions { toolkit, ..Versions::default() }, scenario)?;
        Some(NotRun::Excluded(Excluded { outcome: Outcome::Unsupported, reason }))
    }

    fn compile(&self, recipe: Recipe, folder: Option<&SourceFolder>) -> Result<Binary, NotRun> {
        if self.compiles_in_sandbox() {
            return Ok(Binary::Uncompiled(recipe));
        }
        let is_hosts = self.stack.toolkit.spec == ToolkitSpec::Host;
        let archs = self.architectures();
        let program =
            self.project.provisioner.program(&self.stack.toolkit, &recipe, folder, &archs);
        NotRun::unless_provided(program, is_hosts).map(Binary::Compiled)
    }

    fn architectures(&self) -> Vec<Arch> {
        let is_hosts = self.stack.toolkit.spec == ToolkitSpec::Host;
        match (self.purpose, self.stack.gpus.first()) {
            (Purpose::Bundle(archs), _) => archs.to_vec(),
            (Purpose::Check(_, arch), _) => vec![arch],
            // A GPU of unknown architecture gets code for all of them.
            (_, Some(gpu)) => gpu.arch.into_iter().collect(),
            (_, None) if !self.project.provisioner.can_compile(is_hosts) => Vec::new(),
            (_, None) => vec![SOME_ARCH],
        }
    }
}
