//! Fetches and builds the debugger, the driver and the programs of one stack. It needs no GPU.

use std::collections::BTreeMap;
use std::iter::from_fn;
use std::sync::{Arc, Mutex};
use std::thread;

use camino::Utf8PathBuf;
use itertools::chain;
use warpcheck_core::binary::Arch;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA, is_backend, version_in_name};
use warpcheck_core::config::{Condition, DebuggerSpec, DriverSpec, ImageSpec, ToolkitSpec};
use warpcheck_core::model::Outcome;
use warpcheck_core::progress::Task;
use warpcheck_core::support::{Error, interrupt};
use warpcheck_provision::build::SourceFolder;
use warpcheck_provision::provision::{Debugger, Driver, Sanitizer, Tree};
use warpcheck_provision::sandbox::Capabilities;
use warpcheck_session::scenario::{Recipe, Scenario, Target};
use warpcheck_verdict::plan::rules::Versions;
use warpcheck_verdict::plan::{self, Excluded, Stack};

use super::conditions;
use super::not_run::NotRun;
use super::program::{PreparedProgram, SandboxBuild};
use crate::Project;
use crate::project::own_code;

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
    pub programs: BTreeMap<ScenarioId, Result<Arc<PreparedProgram>, NotRun>>,
}

/// A scenario's name, and whether it is built in. A user's scenario can have the control's name.
type ScenarioId = (String, bool);

pub fn id_of(scenario: &Scenario) -> ScenarioId {
    (scenario.name.clone(), scenario.is_built_in())
}

impl StackArtifacts {
    /// The folders of the debugger, the sanitizer and the programs.
    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        let programs = self.programs.values().flatten().flat_map(|program| program.trees());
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
pub struct StackPreparer<'a> {
    pub project: &'a Project,
    pub stack: &'a Stack,
    pub purpose: Purpose<'a>,
}

impl StackPreparer<'_> {
    pub fn prepare(&self, scenarios: &[&Scenario]) -> Result<StackArtifacts, NotRun> {
        self.prepare_counting(scenarios, None)
    }

    /// Advances `count` by one for each scenario's program.
    pub fn prepare_counting(
        &self,
        scenarios: &[&Scenario],
        count: Option<&Task>,
    ) -> Result<StackArtifacts, NotRun> {
        let needs_gpu = scenarios.iter().any(|scenario| scenario.needs_gpu);
        let debugger = self.debugger()?;
        let (driver, substitutes) =
            if needs_gpu { (self.driver()?, self.substitutes()?) } else { Default::default() };
        let (image, programs) = (self.image()?, self.programs(scenarios, count));
        // If it is not available, `programs` says so for just the scenarios that need it.
        let needs_sanitizer = scenarios.iter().any(|scenario| scenario.needs_sanitizer());
        let sanitizer = needs_sanitizer.then(|| self.sanitizer().ok()?).flatten();
        Ok(StackArtifacts { debugger, sanitizer, driver, substitutes, image, programs })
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
        match (self.compile(conditions::stub_recipe()?, None)?.tree(), self.purpose) {
            (Some(tree), _) => Ok(Some(tree.root.join("libcuda.so"))),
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

    fn programs(
        &self,
        scenarios: &[&Scenario],
        count: Option<&Task>,
    ) -> BTreeMap<ScenarioId, Result<Arc<PreparedProgram>, NotRun>> {
        let queue = Mutex::new(scenarios.iter());
        let next = || queue.lock().expect("no holder panics").next();
        let work = || {
            let built = from_fn(next).map(|one| (id_of(one), self.program(one)));
            Vec::from_iter(built.inspect(|_| count.iter().for_each(|task| task.advance(1))))
        };
        let builders = thread::available_parallelism().map_or(1, usize::from).min(scenarios.len());
        thread::scope(|scope| {
            let builders = Vec::from_iter((0..builders).map(|_| scope.spawn(work)));
            builders.into_iter().flat_map(|it| it.join().expect("no builder panics")).collect()
        })
    }

    pub fn program(&self, scenario: &Scenario) -> Result<Arc<PreparedProgram>, NotRun> {
        if let Some(set) = &self.stack.stops {
            return Ok(PreparedProgram::stored(set, &scenario.name).into());
        }
        if scenario.needs_sanitizer() {
            self.sanitizer()?;
        }
        self.build(scenario).map(Arc::new)
    }

    /// This is the one place that tells the kinds of target apart.
    pub fn build(&self, scenario: &Scenario) -> Result<PreparedProgram, NotRun> {
        interrupt::check()?;
        match &scenario.target {
            Target::Compiled(recipe) => {
                let folder =
                    SourceFolder::of(&scenario.files, recipe).filter(|_| !scenario.is_built_in());
                let built = self.compile(conditions::recipe(self.stack, recipe), folder.as_ref());
                built.map_err(|refusal| self.too_old_toolkit(scenario).unwrap_or(refusal))
            }
            Target::Prebuilt { copy, program } => {
                conditions::allow_prebuilt(self.stack)?;
                let name = format!("program of {}", scenario.name);
                let copy = self.project.provisioner.copy(&name, copy);
                let copied =
                    PreparedProgram::copied(NotRun::unless_provided(copy, false)?, program);
                Ok(PreparedProgram { searches_top: true, ..copied.with_linked_libraries() })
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
                own_code::prepare(&self.project.provisioner, scenario, own, toolkit)
                    .map_err(|why| self.too_old_toolkit(scenario).unwrap_or(why))
            }
        }
    }

    /// A toolkit's version may be known only once it has been fetched for the build that then failed.
    fn too_old_toolkit(&self, scenario: &Scenario) -> Option<NotRun> {
        let toolkit = self.project.provisioner.known_toolkit(&self.stack.toolkit);
        let reason = plan::missing_feature(&Versions { toolkit, ..Versions::default() }, scenario)?;
        Some(NotRun::Excluded(Excluded { outcome: Outcome::Unsupported, reason }))
    }

    fn compile(
        &self,
        recipe: Recipe,
        folder: Option<&SourceFolder>,
    ) -> Result<PreparedProgram, NotRun> {
        let entry = Utf8PathBuf::from(recipe.program());
        let libraries = recipe.outputs().map(Utf8PathBuf::from).filter(|it| *it != entry).collect();
        let mut program = if self.compiles_in_sandbox() {
            PreparedProgram::unbuilt(SandboxBuild::Recipe(recipe), entry)
        } else {
            let (toolkit, archs) = (&self.stack.toolkit, self.architectures());
            let built = self.project.provisioner.program(toolkit, &recipe, folder, &archs);
            let is_hosts = toolkit.spec == ToolkitSpec::Host;
            PreparedProgram::built(NotRun::unless_provided(built, is_hosts)?, entry)
        };
        program.libraries.files = libraries;
        Ok(program)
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
