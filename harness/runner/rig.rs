//! A stack that is ready for sessions: its sandbox is open, and its parts are in place there.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::RunHost;
use super::conditions;
use super::inside::Own;
use super::kit::{Binary, StackArtifacts};
use super::obstacle::NotRun;
use crate::agent::{Change, Ran, User};
use crate::binary::driver::{BACKEND, LIBCUDA};
use crate::catalogue::{Cause, Distro, Finding};
use crate::config::{Condition, DriverSpec, SandboxKind, Way};
use crate::diagnose::UnderTest;
use crate::plan::Stack;
use crate::probe::{Gpu, Loader};
use crate::sandbox::{Engine, Mount, Order, Sandbox};
use crate::scenario::{Scenario, Target};
use crate::session::Launch;
use crate::support::{Error, Result};

const NOBODY: u32 = 65534;

pub struct OpenStack<'a> {
    pub site: &'a RunHost,
    pub stack: &'a Stack,
    pub kit: &'a StackArtifacts,
    pub gpu: Option<&'a Gpu>,
    pub sandbox: Sandbox,
    /// The way to the GPU, in a container.
    pub way: Option<Way>,
    /// Why the sandbox has no GPU, though the host has one for it.
    pub refusal: Option<Finding>,
    /// What the sandbox's own tools turned out to be.
    pub own: Own,
    /// A run of one of its programs that went well with no debugger.
    pub sound_run: Option<Ran>,
    /// The driver's libraries on this machine by soname, where they are mounted one by one.
    files: Option<BTreeMap<String, Utf8PathBuf>>,
    /// What only the debugger gets to see of the C library.
    hidden: Option<Mount>,
}

impl<'a> OpenStack<'a> {
    pub fn open(
        site: &'a RunHost,
        stack: &'a Stack,
        kit: &'a StackArtifacts,
        gpu: Option<&'a Gpu>,
    ) -> Result<Self, NotRun> {
        let in_container = site.provider.engine().zip(gpu);
        let way = in_container.map(|(engine, gpu)| way_to(gpu, engine, stack)).transpose()?;
        let files = driver_files(site, stack, kit, way);
        let libutil = || Loader::of_host().find("libutil.so.1").map(|path| Mount::file(&path));
        let hidden =
            (stack.condition == Condition::NoLibutil).then(libutil).flatten().transpose()?;

        let trees = kit.binaries.values().flatten().filter_map(Binary::tree);
        let trees = trees.chain(kit.debugger.iter().map(|debugger| &debugger.tree));
        let trees = trees.chain(kit.driver.iter().map(|driver| &driver.tree));
        let mut mounts = trees.map(Mount::tree).chain(hidden.clone()).collect_vec();
        for path in files.iter().flat_map(BTreeMap::values) {
            mounts.push(Mount::file(path)?);
        }
        let order = Order {
            gpu: gpu.map(|gpu| (gpu, way.unwrap_or(Way::Devices))),
            image: &kit.image,
            condition: stack.condition,
            borrowed: Vec::new(),
            mounts,
        };
        let (sandbox, refusal) = open_with_gpu(site, order)?;
        let own = Own::default();
        let mut rig = Self {
            site,
            stack,
            kit,
            gpu,
            sandbox,
            way,
            refusal,
            own,
            sound_run: None,
            files,
            hidden,
        };
        rig.link_libraries()?;
        rig.survey()?;
        Ok(rig)
    }

    fn link_folder(&self, name: &str) -> Utf8PathBuf {
        self.sandbox.inside.home.join(name)
    }

    fn link_libraries(&mut self) -> Result<()> {
        let link = |folder, soname: &str, mount: &Mount| Change::Link {
            path: self.link_folder(folder).join(soname),
            target: self.sandbox.path(mount),
        };
        let mut links =
            self.hidden.iter().map(|file| link("hidden", "libutil.so.1", file)).collect_vec();
        for (soname, path) in self.files.iter().flatten() {
            links.push(link("driver", soname, &Mount::file(path)?));
        }
        if links.is_empty() { Ok(()) } else { self.sandbox.agent.arrange(links) }
    }

    pub fn distro(&self) -> Distro {
        Distro::from_os_release(&self.sandbox.inside.os_release)
    }

    /// `folders`, and then what the sandbox has in that variable.
    fn search_path(&self, variable: &str, folders: Vec<Utf8PathBuf>) -> (String, String) {
        let inherited = self.sandbox.inside.env.get(variable).filter(|path| !path.is_empty());
        let folders = folders.iter().map(|folder| folder.as_str());
        (variable.to_owned(), folders.chain(inherited.map(String::as_str)).join(":"))
    }

    /// The stack's debugger and driver, with no program yet.
    pub fn tools(&self) -> Launch {
        let mut launch = Launch {
            debugger: "cuda-gdb".into(),
            server: "cuda-gdbserver".into(),
            ..Launch::default()
        };
        let (mut programs, mut libraries) = (Vec::new(), Vec::new());
        match &self.kit.debugger {
            None => {}
            // As the user would start it, so that its wrapper script is tested too.
            Some(debugger)
                if self.site.kind == SandboxKind::Host && debugger.installed.is_some() =>
            {
                programs.extend(
                    debugger.installed.as_deref().and_then(Utf8Path::parent).map(Into::into),
                );
                launch.debugger = debugger.installed.clone().unwrap_or_default().into();
            }
            Some(debugger) => {
                let tree = self.sandbox.path(&Mount::tree(&debugger.tree));
                launch.debugger = tree.join("bin/cuda-gdb").into();
                launch.server = tree.join("bin/cuda-gdbserver").into();
                let folders = debugger.folders.iter();
                launch
                    .debugger_env
                    .extend(folders.map(|(name, path)| (name.clone(), tree.join(path).into())));
                programs.push(tree.join("bin"));
                libraries.push(tree.join("lib"));
            }
        }
        libraries.extend(self.hidden.as_ref().map(|_| self.link_folder("hidden")));
        let (name, path) = self.search_path("PATH", programs);
        launch.debugger_env.extend([
            (name, path + ":/usr/local/cuda/bin:/opt/cuda/bin"),
            self.search_path("LD_LIBRARY_PATH", libraries),
        ]);
        launch.program_env.extend([self.search_path("LD_LIBRARY_PATH", self.driver_folders())]);
        launch
    }

    fn driver_folders(&self) -> Vec<Utf8PathBuf> {
        match (&self.files, &self.kit.driver) {
            (Some(_), _) => vec![self.link_folder("driver")],
            (None, Some(driver)) => {
                let tree = self.sandbox.path(&Mount::tree(&driver.tree));
                driver.library_path.iter().map(|folder| tree.join(folder)).collect()
            }
            (None, None) => Vec::new(),
        }
    }

    pub fn launch(&mut self, scenario: &Scenario) -> Result<Launch, NotRun> {
        let folder = match self.kit.binaries[&scenario.name].as_ref().map_err(NotRun::clone)? {
            Binary::Compiled(program) => self.sandbox.path(&Mount::tree(&program.tree)),
            Binary::Prebuilt(tree) => self.sandbox.path(&Mount::tree(tree)),
            Binary::Uncompiled(recipe) => self.compile(recipe)?,
        };
        let mut launch = self.tools();
        launch.program = folder.join(scenario.program_name());
        launch.args = scenario.args.clone();
        if let Target::Compiled(recipe) = &scenario.target {
            let outputs = recipe.outputs().map(|name| folder.join(name));
            launch.libraries = outputs.filter(|path| *path != launch.program).collect();
        }
        if let Some(visible) = self.visible_gpu(scenario) {
            launch.program_env.insert("CUDA_VISIBLE_DEVICES".into(), visible);
        }
        // The scenario's own folders come after the driver's, which they must not hide.
        let mut env = scenario.env.clone();
        let prebuilt =
            matches!(scenario.target, Target::Prebuilt { .. }).then(|| folder.to_string());
        let parts =
            [launch.program_env.remove("LD_LIBRARY_PATH"), prebuilt, env.remove("LD_LIBRARY_PATH")];
        let path = parts.into_iter().flatten().filter(|part| !part.is_empty()).join(":");
        launch.program_env.extend(env.into_iter().chain([("LD_LIBRARY_PATH".into(), path)]));
        if scenario.unprivileged || self.stack.condition == Condition::ClosedNodes {
            launch.user = self.ordinary_user();
            self.check_reach(&launch)?;
        }
        conditions::change_launch(self.stack.condition, &mut launch);
        Ok(launch)
    }

    /// A scenario that needs no GPU takes no lock, so it must not see one.
    fn visible_gpu(&self, scenario: &Scenario) -> Option<String> {
        match self.gpu.filter(|_| scenario.needs_gpu) {
            None => Some(String::new()),
            Some(gpu) if self.way.is_some() => gpu.uuid.clone(),
            Some(gpu) => Some(gpu.name()),
        }
    }

    /// The user who started warpcheck or, for root, `nobody` in the groups of the device nodes.
    fn ordinary_user(&self) -> Option<User> {
        use nix::unistd::{getegid, geteuid, getgroups};
        if !self.sandbox.inside.is_root {
            return None;
        }
        let is_rootless = self.site.provider.engine().is_some_and(|engine| engine.is_rootless());
        Some(if geteuid().is_root() || is_rootless || self.site.kind == SandboxKind::Ssh {
            let groups = self.sandbox.inside.nodes.values().copied().filter(|group| *group != 0);
            User { uid: NOBODY, gid: NOBODY, groups: groups.unique().collect() }
        } else {
            let groups =
                getgroups().unwrap_or_default().iter().map(|group| group.as_raw()).collect();
            User { uid: geteuid().as_raw(), gid: getegid().as_raw(), groups }
        })
    }

    /// Outside a container, root's cache may be closed to other users, which is no stack's fault.
    fn check_reach(&mut self, launch: &Launch) -> Result<(), NotRun> {
        let is_shut = launch.user.is_some()
            && self.site.kind != SandboxKind::Container
            && !self.closed_to(launch, "-x", std::slice::from_ref(&launch.program))?.is_empty();
        let why = "other users cannot read root's cache; move it, or use a container";
        if is_shut { Err(NotRun::skipped(why)) } else { Ok(()) }
    }

    pub fn under_test(&mut self) -> Result<UnderTest> {
        if let (None, Some(driver)) = (&self.files, &self.kit.driver) {
            // With no libcuda of its own, any that is loaded is a stranger.
            let libcuda = driver.libcuda_sha256.clone().or(Some("none".into()));
            return Ok(UnderTest { libcuda, backend: driver.backend_sha256.clone() });
        }
        let installed = self.site.machine.driver.as_ref().map(|driver| &driver.libraries);
        let installed = installed.filter(|_| self.stack.driver.spec == DriverSpec::Host);
        let libraries = self.files.as_ref().or(installed).cloned().unwrap_or_default();
        let mut hash = |soname| match libraries.get(soname) {
            None => Ok::<_, Error>(None),
            Some(path) if self.site.kind == SandboxKind::Container => Ok(self.site.hash(path)),
            Some(path) => Ok(self.sandbox.agent.hash(path)?.sha256),
        };
        Ok(UnderTest { libcuda: hash(LIBCUDA)?, backend: hash(BACKEND)? })
    }
}

impl Binary {
    fn tree(&self) -> Option<&crate::provision::Tree> {
        match self {
            Self::Compiled(program) => Some(&program.tree),
            Self::Prebuilt(tree) => Some(tree),
            Self::Uncompiled(_) => None,
        }
    }
}

fn way_to(gpu: &Gpu, engine: &Engine, stack: &Stack) -> Result<Way, NotRun> {
    let way = match (&stack.driver.spec, stack.way) {
        // Injection would put the host's libraries over those under test.
        (DriverSpec::Packages(_) | DriverSpec::Image, _) => Way::Devices,
        _ if stack.condition != Condition::None => Way::Devices,
        (DriverSpec::Host, Way::Auto) => engine.usual_way(),
        (_, Way::Auto) => Way::Devices,
        (_, chosen) => chosen,
    };
    engine.lacks(way, gpu).map_or(Ok(way), |why| Err(NotRun::skipped(why)))
}

fn driver_files(
    site: &RunHost,
    stack: &Stack,
    kit: &StackArtifacts,
    way: Option<Way>,
) -> Option<BTreeMap<String, Utf8PathBuf>> {
    let mut files = match (&kit.driver, &stack.driver.spec) {
        _ if way != Some(Way::Devices) => return None,
        (Some(driver), _) if conditions::changes_driver(stack.condition) => {
            conditions::libraries(driver)
        }
        (None, DriverSpec::Host) => {
            site.machine.driver.clone().map(|host| host.libraries).unwrap_or_default()
        }
        _ => return None,
    };
    files.retain(|soname, _| stack.condition != Condition::NoBackend || soname != BACKEND);
    files.extend(kit.substitutes.clone());
    Some(files)
}

/// If the same container starts with no GPU, the engine is sound and the way to the GPU is broken.
/// That container then serves the scenarios that need none.
fn open_with_gpu(site: &RunHost, order: Order) -> Result<(Sandbox, Option<Finding>)> {
    let way = order.gpu.map(|(_, way)| way).filter(|_| site.kind == SandboxKind::Container);
    let Some(way) = way else { return Ok((site.provider.open(&order)?, None)) };
    let refusal = |evidence: &str| {
        let finding = Finding::new(Cause::GpuInjection, Distro::Other);
        Some(finding.because(format_args!("by way of `{way}`, {evidence}")))
    };
    let failure = match site.provider.open(&order) {
        Ok(sandbox) if sandbox.inside.nodes.is_empty() => {
            return Ok((sandbox, refusal("the container starts, and has no NVIDIA device node")));
        }
        Ok(sandbox) => return Ok((sandbox, None)),
        Err(failure) => failure,
    };
    let plain = Order { gpu: None, mounts: order.mounts.clone(), borrowed: Vec::new(), ..order };
    let without_gpu = site.provider.open(&plain).map_err(|_| failure)?;
    // A second try, so that an engine's passing trouble is not blamed on the GPU.
    match site.provider.open(&order) {
        Ok(sandbox) if !sandbox.inside.nodes.is_empty() => Ok((sandbox, None)),
        Ok(_) => Ok((without_gpu, refusal("the container has no NVIDIA device node"))),
        Err(Error::Trouble { what, .. }) => Ok((without_gpu, refusal(&what))),
        Err(other) => Err(other),
    }
}
