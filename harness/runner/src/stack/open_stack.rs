//! A stack that is ready for sessions: its sandbox is open, and its tools are in place there.

use std::sync::LazyLock;

use camino::Utf8PathBuf;
use itertools::Itertools;
use warpcheck_core::catalogue::{Distro, Finding};
use warpcheck_core::config::{DriverSpec, Way};
use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_core::support::{Error, Result};
use warpcheck_provision::sandbox::{Mount, Sandbox, SandboxSpec};
use warpcheck_session::agent::{Ran, Request, Spawn, Wire};
use warpcheck_session::scenario::{self, Scenario};
use warpcheck_session::session::{Launch, Limits};

use super::driver_identity::DriverLayout;
use super::not_run::NotRun;
use super::program::Files;
use super::sandbox_tools::SandboxTools;
use super::sanitizer::SandboxSanitizer;
use super::subject::Subject;
use super::{conditions, gpu_access, launch};

pub struct OpenStack<'a> {
    pub subject: Subject<'a>,
    pub sandbox: Sandbox<'a>,
    /// The way to the GPU, where the sandbox needs one.
    pub way: Option<Way>,
    /// Why the sandbox has no GPU, though the host has one for it.
    pub gpu_refusal: Option<Finding>,
    pub driver: DriverLayout<'a>,
    pub own_tools: SandboxTools,
    /// A run of the plain kernel with no debugger that went well, which later failures need not repeat.
    pub sound_run: Option<Ran>,
    /// The part of the fingerprint that all cells of the stack share, once it is known.
    pub tools_digest: Option<String>,
    pub limits: Limits,
    /// The launch of the debugger and the driver, which each scenario completes.
    pub tools: Launch,
}

impl<'a> OpenStack<'a> {
    pub fn open(subject: Subject<'a>) -> Result<Self, NotRun> {
        Self::open_with(subject, subject.stack.driver.spec == DriverSpec::Image)
    }

    pub fn open_with(subject: Subject<'a>, keeps_images_driver: bool) -> Result<Self, NotRun> {
        let way = gpu_access::way(subject)?;
        let driver = DriverLayout::of(subject, way);
        let spec = SandboxSpec {
            mounts: subject.artifacts.trees().map(Mount::tree).chain(driver.mounts()?).collect(),
            image: &subject.artifacts.image,
            gpu: subject.gpu.map(|gpu| (gpu, way.unwrap_or(Way::Devices))),
            keeps_images_driver,
            faults: conditions::faults(subject.stack.condition),
            host_folders: Vec::new(),
        };
        let (mut sandbox, gpu_refusal) = gpu_access::open(&subject.host.provider, &spec, way)?;
        let gpu_refusal =
            gpu_refusal.or_else(|| gpu_access::missing_passthrough(subject, &sandbox));
        let tools = launch::of_tools(subject, &driver, &mut sandbox)?;
        let own_tools = SandboxTools::survey(subject, &mut sandbox, &tools)?;
        Ok(Self {
            subject,
            sandbox,
            way,
            gpu_refusal,
            driver,
            own_tools,
            sound_run: None,
            tools_digest: None,
            limits: Limits::from(&subject.preparer.project.config.limits),
            tools,
        })
    }

    /// warpcheck's own plain kernel, which passes on every stack on which anything can be debugged.
    pub fn control_scenario() -> &'static Scenario {
        static CONTROL: LazyLock<Scenario> = LazyLock::new(|| {
            let found = scenario::built_in_where(|name| name == scenario::CONTROL);
            found.into_iter().flatten().next().expect("this scenario is built in")
        });
        &CONTROL
    }

    pub fn is_control(scenario: &Scenario) -> bool {
        scenario.is_built_in() && scenario.name == scenario::CONTROL
    }

    pub fn distro(&self) -> Distro {
        Distro::from_os_release(&self.sandbox.inside.os_release)
    }

    /// Any scenario can be launched. If the stack was not opened with its program, that program is
    /// built and copied into the sandbox now.
    pub fn launch(&mut self, scenario: &Scenario) -> Result<Launch, NotRun> {
        let (subject, sandbox) = (self.subject, &mut self.sandbox);
        let program = subject.program(scenario)?;
        let folder = match &program.files {
            Files::Ready(tree) => sandbox.path_of(&Mount::tree(tree))?,
            Files::Unbuilt(build) => self.own_tools.build(subject, sandbox, scenario, build)?,
            Files::Stored => {
                let launch = self.tools.clone();
                return Ok(self.check_cache_runs_programs(&launch).map(|()| launch)?);
            }
        };
        let mut launch =
            launch::of_scenario(subject, &sandbox.inside, &self.tools, scenario, &program, &folder);
        if scenario.needs_sanitizer() {
            let known = self.own_tools.sanitizer.take();
            let found =
                known.map_or_else(|| SandboxSanitizer::find(subject, sandbox, &self.tools), Ok)?;
            launch.sanitizer = self.own_tools.sanitizer.insert(found).program.clone();
        }
        if let Some(copy) = &program.working_copy {
            copy.complete(&mut launch, &program, &folder, sandbox)?;
            self.own_tools.choose_python(&mut launch, sandbox, scenario, &copy.own)?;
        }
        self.check_cache_runs_programs(&launch)?;
        // Outside an image, root's cache may be closed to other users, which is no stack's fault.
        let is_out_of_reach = launch.user.is_some()
            && !subject.host.capabilities.runs_images
            && !self.closed_to(&launch, "-x", std::slice::from_ref(&launch.program))?.is_empty();
        let why = "other users cannot read root's cache; move it, or use a container";
        if is_out_of_reach { Err(NotRun::skipped(why)) } else { Ok(launch) }
    }

    /// Some engines mount a folder anew without its `noexec`, so the sandbox itself is asked.
    fn check_cache_runs_programs(&mut self, launch: &Launch) -> Result<()> {
        let cache = self.subject.preparer.project.provisioner.cache();
        if !self.subject.host.capabilities.is_on_this_machine || !cache.is_noexec() {
            return Ok(());
        }
        let programs = [&launch.debugger, &launch.sanitizer, launch.program.as_str()];
        let programs = programs.map(Utf8PathBuf::from).into_iter().filter(|it| it.is_absolute());
        let refused = self.closed_to(&Launch::default(), "-x", &programs.collect_vec())?;
        if refused.is_empty() { Ok(()) } else { Err(cache.noexec_error()) }
    }

    /// Those of `paths` that fail the shell's `test` for the launch's user.
    pub fn closed_to(
        &mut self,
        launch: &Launch,
        test: &str,
        paths: &[Utf8PathBuf],
    ) -> Result<Vec<String>> {
        let script = format!(r#"for path; do [ {test} "$path" ] || echo "$path"; done"#);
        let shell = ["/bin/sh", "-c", &script, "sh"].into_iter();
        let argv = shell.chain(paths.iter().map(|path| path.as_str())).map_into().collect();
        let spawn = Spawn { argv, user: launch.user.clone(), ..Spawn::default() };
        let ran = self.sandbox.agent.run(spawn, QUESTION_TIME)?;
        Ok(if ran.succeeded() { ran.output } else { Vec::new() })
    }

    /// Fails if files that warpcheck put into the sandbox have since been lost or damaged, as by a
    /// cleaner of caches. A session that failed then says nothing about the stack.
    pub fn check_own_files(&mut self) -> Result<()> {
        let (artifacts, provisioner) =
            (self.subject.artifacts, &self.subject.preparer.project.provisioner);
        let trees = artifacts.trees().chain(artifacts.driver.iter().map(|driver| &driver.tree));
        let advice = "Keep other programs out of warpcheck's cache, and run again with --resume.";
        if self.subject.host.capabilities.is_on_this_machine {
            provisioner.check_intact(trees)
        } else if self.sandbox.has_whole_copies()? {
            Ok(())
        } else {
            Err(Error::trouble("warpcheck's files on the remote host have been changed", advice))
        }
    }

    /// Does `work` under the GPU's lock. After an error the lock is held until the sandbox is
    /// discarded, because a process may still be using the GPU.
    pub fn with_gpu_locked<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let Some(lock) = self.sandbox.lock.clone() else { return work(self) };
        self.sandbox.agent.lock(&lock, self.subject.preparer.project.config.limits.lock)?;
        let value = work(self)?;
        // If this fails the sandbox is gone, and its lock with it.
        self.sandbox.agent.send(Request::Unlock).ok();
        Ok(value)
    }
}
