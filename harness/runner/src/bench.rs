//! Times the same cells in several ways, to show what the harness costs on top of cuda-gdb.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::config::{Config, ImageSpec, SandboxKind, Way};
use warpcheck_core::probe::KeepAlive;
use warpcheck_core::support::{Error, Result, files, interrupt, shell_line};
use warpcheck_provision::sandbox::{Faults, SandboxSpec};
use warpcheck_session::agent::{Agent, Change, Spawn};
use warpcheck_session::scenario::{ONE_CONNECTION, Scenario};
use warpcheck_verdict::plan::Stack;

use crate::stack::artifacts::{Purpose, StackArtifacts, StackPreparer};
use crate::stack::not_run::NotRun;
use crate::stack::open_stack::OpenStack;
use crate::stack::subject::Subject;
use crate::{Project, RunHost};

const CELL_LIMIT: Duration = Duration::from_secs(120);
const BARE_LIMIT: Duration = Duration::from_secs(10);
/// What the peer's container borrows, to stand for a devel image with no registry.
const HOST_FOLDERS: [&str; 7] =
    ["/usr", "/bin", "/lib", "/lib64", "/opt", "/etc/alternatives", "/etc/ld.so.cache"];

/// The CUDA settings of a bare session.
#[derive(Clone, Copy, PartialEq)]
pub enum Settings {
    Defaults,
    /// Those that warpcheck gives the same scenario, with a [`KeepAlive`] beside all of them.
    Warpchecks,
}

pub struct Bench<'a> {
    project: &'a Project,
    host: &'a RunHost,
    stack: &'a Stack,
    scenarios: Vec<&'a Scenario>,
    preparer: StackPreparer<'a>,
    artifacts: StackArtifacts,
}

impl<'a> Bench<'a> {
    /// Builds the programs. `stack` is of the host's own driver, toolkit and debugger.
    pub fn new(
        project: &'a Project,
        host: &'a RunHost,
        stack: &'a Stack,
        scenarios: Vec<&'a Scenario>,
    ) -> Result<Self> {
        let preparer = StackPreparer { project, stack, purpose: Purpose::Run(host.capabilities) };
        let artifacts = preparer.prepare(&scenarios).map_err(NotRun::into_error)?;
        Ok(Self { project, host, stack, scenarios, preparer, artifacts })
    }

    /// Bare batch sessions, `jobs` at a time, with no container and nothing to build. The
    /// debugger is the very file that warpcheck starts, and not its slower wrapper script.
    pub fn floor(&self, folder: &Utf8Path, jobs: u8, settings: Settings) -> Result<Duration> {
        let mut artifacts = self.artifacts.clone();
        artifacts.debugger.iter_mut().for_each(|debugger| debugger.installed = None);
        let on_host = RunHost::connect(&Config {
            sandbox: Some(SandboxKind::Host),
            ..self.project.config.clone()
        })?;
        let Self { stack, preparer, .. } = *self;
        let subject = Subject {
            host: &on_host,
            stack,
            gpu: stack.gpus.first(),
            artifacts: &artifacts,
            preparer,
        };
        let mut open = OpenStack::open(subject).map_err(NotRun::into_error)?;
        let mut commands = Vec::new();
        for scenario in &self.scenarios {
            let mut launch = open.launch(scenario).map_err(NotRun::into_error)?;
            if settings == Settings::Defaults {
                launch.program_env.remove(ONE_CONNECTION.0);
            }
            let script = folder.join(format!("{}.gdb", scenario.name));
            files::replace(&script, scenario.reproducer().script.join("\n"))?;
            let options =
                ["-q", "-nx", "-batch", "-x", script.as_str(), "--args"].map(String::from);
            let command =
                duct::cmd(&launch.debugger, options.into_iter().chain(launch.program().argv));
            // With duct, the variable that is set first wins.
            let env = launch.debugger_env.iter().chain(&launch.program_env);
            commands.push(env.fold(command, |command, (name, value)| command.env(name, value)));
        }
        let _lock = self.lock()?;
        let gpu = stack.gpus.first().filter(|_| settings == Settings::Warpchecks);
        let _keep_alive = gpu.map(KeepAlive::start).transpose()?;
        let queue = Mutex::new(self.scenarios.iter().zip(commands));
        let next = || queue.lock().expect("no holder panics").next();
        let work = || {
            std::iter::from_fn(next)
                .try_for_each(|(scenario, command)| run_bare(scenario, &command))
        };
        let start = Instant::now();
        thread::scope(|scope| {
            let threads = (0..jobs).map(|_| scope.spawn(work)).collect_vec();
            threads.into_iter().try_for_each(|thread| thread.join().expect("no session panics"))
        })?;
        Ok(start.elapsed())
    }

    fn lock(&self) -> Result<Agent> {
        let mut agent = Agent::local()?;
        for gpu in self.stack.gpus.iter().take(1) {
            agent.lock(&Agent::lock_folder(gpu), self.project.config.limits.lock)?;
        }
        Ok(agent)
    }

    /// What people write by hand: a fresh container for each cell, which compiles and then runs
    /// `cuda-gdb -batch` under `timeout`.
    pub fn peer(&self) -> Result<Duration> {
        let tools =
            self.host.machine.nvcc.as_deref().and_then(Utf8Path::parent).unwrap_or("".into());
        let borrowed =
            HOST_FOLDERS.map(Utf8PathBuf::from).into_iter().filter(|folder| folder.exists());
        let spec = SandboxSpec {
            mounts: Vec::new(),
            image: &ImageSpec::Minimal,
            gpu: self.stack.gpus.first().map(|gpu| (gpu, Way::Devices)),
            keeps_images_driver: false,
            faults: Faults::default(),
            host_folders: borrowed.collect(),
        };
        let arch = self
            .stack
            .gpus
            .first()
            .and_then(|gpu| gpu.arch)
            .unwrap_or(crate::stack::artifacts::SOME_ARCH);
        let variables = [("ARCH", arch.to_string()), ("PATH", format!("{tools}:/usr/bin:/bin"))];
        let _lock = self.lock()?;
        let start = Instant::now();
        for scenario in &self.scenarios {
            let mut sandbox = self.host.provider.open(&spec)?;
            let (folder, by_hand) = (sandbox.inside.home.clone(), scenario.reproducer());
            let texts = by_hand
                .sources
                .into_iter()
                .chain([("session.gdb".into(), by_hand.script.join("\n"))]);
            sandbox.agent.arrange(
                texts.map(|(name, text)| Change::Write { path: folder.join(name), text }).collect(),
            )?;
            let script =
                format!("{} && timeout 60 {}", by_hand.build.iter().join(" && "), by_hand.debug);
            let env =
                variables.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
            let argv = vec!["/bin/sh".into(), "-c".into(), script];
            let ran = sandbox
                .agent
                .run(Spawn { argv, env, folder: Some(folder), ..Spawn::default() }, CELL_LIMIT)?;
            check("peer", scenario, &ran.output.join("\n"))?;
        }
        Ok(start.elapsed())
    }

    /// `warpcheck run` as a process of its own, from its start to its exit.
    pub fn warpcheck(&self, folder: &Utf8Path, flags: &[&str]) -> Result<Duration> {
        let config = folder.join("bench.toml");
        files::replace(&config, "sandbox = 'container'\n[matrix]\ntoolkits = ['host']\n")?;
        let mut arguments =
            [&["run", "--allow-skips", "--config", config.as_str()], flags].concat();
        arguments.extend(self.scenarios.iter().flat_map(|scenario| ["--scenario", &scenario.name]));
        let start = Instant::now();
        let output = duct::cmd(std::env::current_exe()?, &arguments)
            .dir(folder)
            .stdout_capture()
            .stderr_null()
            .unchecked()
            .run()?;
        let time = start.elapsed();
        let what = format!("`warpcheck {}` did not pass", shell_line(&arguments));
        let failed = || Error::trouble(what, String::from_utf8_lossy(&output.stdout));
        if output.status.success() { Ok(time) } else { Err(failed()) }
    }
}

/// A bare session has no deadline of its own, and one on a shared GPU can hang. It is then run again, as
/// warpcheck would do, and its time counts.
fn run_bare(scenario: &Scenario, command: &duct::Expression) -> Result<()> {
    for limit in [BARE_LIMIT, CELL_LIMIT] {
        interrupt::check()?;
        let session = command.stdin_null().stderr_null().stdout_capture().unchecked().start()?;
        match session.wait_timeout(limit)? {
            Some(output) => {
                return check("floor", scenario, &String::from_utf8_lossy(&output.stdout));
            }
            None => session.kill()?,
        }
    }
    check("floor", scenario, "it did not end")
}

/// A session that went wrong may well be quicker, and must not be timed.
fn check(way: &str, scenario: &Scenario, output: &str) -> Result<()> {
    let last_output = scenario.steps.iter().rev().find_map(|step| step.output.as_deref());
    let read_a_value = output.lines().any(|line| line.starts_with('$'));
    if last_output.map_or(read_a_value, |text| output.contains(text)) {
        return Ok(());
    }
    Err(Error::trouble(format!("the {way}'s session of {} went wrong", scenario.name), output))
}
