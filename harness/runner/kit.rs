//! The debugger, the driver and the programs of one stack, fetched and built. It needs no GPU.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use camino::{Utf8Path, Utf8PathBuf};

use super::Project;
use super::conditions;
use super::obstacle::NotRun;
use crate::binary::Arch;
use crate::config::{DebuggerSpec, DriverSpec, ImageSpec, SandboxKind, ToolkitSpec};
use crate::plan::Stack;
use crate::plan::rules::{DriverKind, Versions};
use crate::scenario::Recipe;

use crate::provision::{Debugger, Driver, Program, Tree};
use crate::scenario::{Scenario, Target};
use crate::support::{BuildContext, Error};

/// What programs are built for where there is no GPU. Every toolkit from 11.0 on knows it.
pub const SOME_ARCH: Arch = Arch(80);

#[derive(Clone)]
pub struct StackArtifacts {
    /// Absent when it is the sandbox's own.
    pub debugger: Option<Debugger>,
    /// Absent when it is the host's or the image's, or when no cell needs one.
    pub driver: Option<Driver>,
    /// What a condition puts in the place of the driver's libraries, by soname.
    pub substitutes: BTreeMap<String, Utf8PathBuf>,
    pub image: ImageSpec,
    /// By scenario.
    pub binaries: BTreeMap<String, Result<Binary, NotRun>>,
}

#[derive(Clone)]
pub enum Binary {
    Compiled(Program),
    Prebuilt(Tree),
    /// For the sandbox's own nvcc.
    Uncompiled(Recipe),
}

/// Who wants a kit.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Run(SandboxKind),
    /// With the architectures to build for. `host` values are left to the machine that runs it.
    Bundle(&'a [Arch]),
}

pub fn refine(versions: &mut Versions, driver: &Driver) {
    versions.driver = driver.origin.version.clone();
    if driver.accepted_modules.is_some() || versions.driver_kind != DriverKind::Ordinary {
        versions.driver_kind = DriverKind::Forward(driver.accepted_modules.clone());
    }
}

impl StackArtifacts {
    /// Everything is fetched or built once, however often and from wherever this is called.
    pub fn gather(
        project: &Project,
        stack: &Stack,
        scenarios: &[&Scenario],
        purpose: Purpose,
    ) -> Result<Self, NotRun> {
        let gatherer = Gatherer { project, stack, purpose };
        let needs_gpu = scenarios.iter().any(|scenario| scenario.needs_gpu);
        let debugger = gatherer.debugger()?;
        let driver = match stack.driver.spec {
            DriverSpec::Host | DriverSpec::Image => None,
            _ if !needs_gpu => None,
            _ => Some(NotRun::unless_supplied(project.provisioner.driver(&stack.driver), false)?),
        };
        let substitutes = match needs_gpu {
            true => conditions::substitutes(&gatherer)?,
            false => BTreeMap::new(),
        };
        let (image, binaries) = (gatherer.image()?, gatherer.binaries(scenarios));
        Ok(Self { debugger, driver, substitutes, image, binaries })
    }
}

pub struct Gatherer<'a> {
    pub project: &'a Project,
    pub stack: &'a Stack,
    pub purpose: Purpose<'a>,
}

impl Gatherer<'_> {
    /// Whether `host` means this machine.
    fn is_on_host(&self) -> bool {
        matches!(self.purpose, Purpose::Run(kind) if kind != SandboxKind::Ssh)
    }

    fn debugger(&self) -> Result<Option<Debugger>, NotRun> {
        let is_hosts = self.stack.debugger.spec == DebuggerSpec::Host;
        if self.stack.debugger.spec == DebuggerSpec::Image || is_hosts && !self.is_on_host() {
            return Ok(None);
        }
        NotRun::unless_supplied(self.project.provisioner.debugger(&self.stack.debugger), is_hosts)
            .map(Some)
    }

    /// A bundle carries a Dockerfile's folder.
    fn image(&self) -> Result<ImageSpec, NotRun> {
        let image = &self.stack.image;
        let travels = self.project.is_bundled || matches!(self.purpose, Purpose::Bundle(_));
        let (ImageSpec::Dockerfile(path), true) = (&image.spec, travels) else {
            return Ok(image.spec.clone());
        };
        let context = BuildContext::of(path)?;
        let wanted = |file: &Utf8Path| context.holds(file);
        let copy = self.project.provisioner.copy_part(&image.label, &context.folder, wanted);
        let folder = NotRun::unless_supplied(copy, false)?.root;
        Ok(ImageSpec::Dockerfile(folder.join(path.file_name().unwrap_or_default())))
    }

    fn binaries(&self, scenarios: &[&Scenario]) -> BTreeMap<String, Result<Binary, NotRun>> {
        let (queue, built) = (Mutex::new(scenarios.iter()), Mutex::new(BTreeMap::new()));
        let next = || queue.lock().expect("no holder panics").next();
        let builders = thread::available_parallelism().map_or(1, usize::from).min(scenarios.len());
        thread::scope(|scope| {
            for _ in 0..builders {
                scope.spawn(|| {
                    while let Some(scenario) = next() {
                        let binary = self.binary(scenario);
                        built
                            .lock()
                            .expect("no holder panics")
                            .insert(scenario.name.clone(), binary);
                    }
                });
            }
        });
        built.into_inner().expect("no holder panics")
    }

    fn binary(&self, scenario: &Scenario) -> Result<Binary, NotRun> {
        crate::support::interrupt::check()?;
        match &scenario.target {
            Target::Compiled(recipe) => self.compile(&conditions::recipe(self.stack, recipe)?),
            Target::Prebuilt { copy, .. } => {
                conditions::allow_prebuilt(self.stack)?;
                let copy =
                    self.project.provisioner.copy(&format!("program of {}", scenario.name), copy);
                NotRun::unless_supplied(copy, false).map(Binary::Prebuilt)
            }
        }
    }

    pub fn compile(&self, recipe: &Recipe) -> Result<Binary, NotRun> {
        let toolkit = &self.stack.toolkit;
        let is_hosts = toolkit.spec == ToolkitSpec::Host;
        if toolkit.spec == ToolkitSpec::Image || is_hosts && !self.is_on_host() {
            return Ok(Binary::Uncompiled(recipe.clone()));
        }
        let archs = match (self.purpose, self.stack.gpus.first()) {
            (Purpose::Bundle(archs), _) => archs.to_vec(),
            // A GPU of unknown architecture gets code for all.
            (_, Some(gpu)) => gpu.arch.into_iter().collect(),
            (_, None) if self.project.is_bundled && !is_hosts => Vec::new(),
            (_, None) => vec![SOME_ARCH],
        };
        let program = self.project.provisioner.program(toolkit, recipe, &archs);
        NotRun::unless_supplied(program, is_hosts).map(Binary::Compiled)
    }
}

impl NotRun {
    /// For a command that cannot go on without the thing.
    pub fn into_error(self) -> Error {
        match self {
            Self::Barred(bar) => Error::input(bar.reason),
            Self::Broken(finding) => Error::input(finding),
            Self::Error(error) => error,
        }
    }
}
