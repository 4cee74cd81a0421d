//! The tools that a sandbox brings itself, such as an image's or a remote host's nvcc.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::binary::Arch;
use warpcheck_core::binary::driver::LIBCUDA;
use warpcheck_core::config::DriverSpec;
use warpcheck_core::support::{Result, Version, digest};
use warpcheck_provision::build::{
    BUILT, Command, Compiler, Completed, Executor, ProjectJob, Toolchain,
};
use warpcheck_provision::sandbox::{Mount, Sandbox};
use warpcheck_session::agent::{Agent, Change, Load, Spawn};
use warpcheck_session::scenario::{Interpreter, OwnCode, Scenario, Source};
use warpcheck_session::session::Launch;

use super::artifacts::SOME_ARCH;
use super::not_run::NotRun;
use super::program::SandboxBuild;
use super::sanitizer::SandboxSanitizer;
use super::subject::Subject;
use crate::project::own_code::{self, SandboxPython};

/// The most bytes of a build's log that are fetched from a sandbox.
const LOG_LIMIT: u64 = 64 << 20;

const COMPILER_STATE_TIME: Duration = Duration::from_secs(300);

pub struct SandboxTools {
    pub toolkit: Option<Version>,
    pub debugger: Option<Version>,
    /// The real path of the image's libcuda.
    pub libcuda: Option<Utf8PathBuf>,
    /// The sandbox's python3, once a script has asked for it.
    pub python: Option<Option<SandboxPython>>,
    /// The stack's compute-sanitizer, once a scenario has asked for it.
    pub sanitizer: Option<SandboxSanitizer>,
    /// For each tool that has been asked: the hashes of all that runs when it is started.
    pub started: BTreeMap<String, BTreeSet<String>>,
    nvcc: Compiler,
    /// The architectures that this nvcc knows.
    architectures: Vec<Arch>,
    /// The folder of each program that was compiled here, by its recipe's digest.
    compiled: BTreeMap<String, Result<Utf8PathBuf, NotRun>>,
}

impl SandboxTools {
    /// Asks for the version of each part of the stack that the sandbox has to bring.
    pub fn survey(subject: Subject, sandbox: &mut Sandbox, tools: &Launch) -> Result<Self> {
        let mut env = tools.debugger_env.clone();
        let cuda_gdb = Compiler { argv: vec!["cuda-gdb".into()], env: env.clone() };
        env.retain(|name, _| name == "PATH");
        // A condition may have made the usual temporary folder unusable.
        env.insert("TMPDIR".into(), sandbox.inside.home.to_string());
        let nvcc = Compiler { argv: vec!["nvcc".into()], env };

        let executor = &mut InSandbox { folder: &sandbox.inside.home, agent: &mut sandbox.agent };
        let (mut toolkit, mut debugger, mut libcuda, mut architectures) =
            (None, None, None, vec![]);
        if subject.artifacts.debugger.is_none() {
            debugger = cuda_gdb.version(executor)?;
        }
        if subject.preparer.compiles_in_sandbox() {
            (toolkit, architectures) = (nvcc.version(executor)?, nvcc.architectures(executor)?);
        }
        if subject.stack.driver.spec == DriverSpec::Image
            && let Load::Loaded(path) = sandbox.agent.load(LIBCUDA, &BTreeMap::new())?
        {
            libcuda = Some(sandbox.agent.hash(&path)?.real);
        }
        Ok(Self {
            toolkit,
            debugger,
            libcuda,
            python: None,
            sanitizer: None,
            started: BTreeMap::new(),
            nvcc,
            architectures,
            compiled: BTreeMap::new(),
        })
    }

    /// A digest of what the sandbox's nvcc really runs, and of the headers and macros that its
    /// variables lead it to.
    pub fn compiler_digest(&self, sandbox: &mut Sandbox) -> Result<String> {
        let executor = &mut InSandbox { folder: &sandbox.inside.home, agent: &mut sandbox.agent };
        let host_compiler = Compiler { argv: vec!["g++".into()], ..self.nvcc.clone() };
        let mut programs = self.nvcc.programs_of_nvcc(executor)?;
        programs.extend(host_compiler.programs_of_host_compiler(executor)?);
        let script = include_str!("compiler_state.sh");
        let shell = ["/bin/sh", "-c", script, "sh"].map(String::from).into();
        let command = Compiler { argv: shell, ..self.nvcc.clone() }.command(&programs);
        Ok(digest::of_bytes(executor.run(&command, COMPILER_STATE_TIME)?.output))
    }

    /// Builds with the sandbox's own toolkit, and returns the program's folder.
    pub fn build(
        &mut self,
        subject: Subject,
        sandbox: &mut Sandbox,
        scenario: &Scenario,
        build: &SandboxBuild,
    ) -> Result<Utf8PathBuf, NotRun> {
        if self.toolkit.is_none() {
            return Err(NotRun::skipped("the sandbox has no nvcc of its own"));
        }
        let wanted = subject.gpu.map_or(Some(SOME_ARCH), |gpu| gpu.arch);
        let (wanted, known) = (wanted.as_slice(), &self.architectures);
        let (targets, key) = match build {
            SandboxBuild::Recipe(recipe) => {
                (recipe.targets(wanted, known), digest::of_value(recipe))
            }
            SandboxBuild::Project { sources, build, .. } => {
                let key = digest::of_value(&(&sources.digest, build, scenario.needs_gpu));
                (Arch::best_targets(wanted, known), key)
            }
        };
        if targets.is_empty() {
            return Err(NotRun::skipped("the sandbox's nvcc does not know this GPU"));
        }
        let folder = sandbox.inside.home.join(digest::short(&key));
        let log =
            subject.preparer.project.provisioner.cache().log_file(&(&key, &subject.stack.key));
        let site = Site { nvcc: &self.nvcc, targets, folder, log };
        let run = || site.build(sandbox, scenario, build);
        let folder = self.compiled.entry(key).or_insert_with(run).clone()?;
        if let SandboxBuild::Project { own, .. } = build {
            own_code::check_made(sandbox, scenario, own, &folder)?;
        }
        Ok(folder)
    }

    /// Lets a script that names no environment run on the sandbox's python3.
    pub fn choose_python(
        &mut self,
        launch: &mut Launch,
        sandbox: &mut Sandbox,
        scenario: &Scenario,
        own: &OwnCode,
    ) -> Result<(), NotRun> {
        let Some(Interpreter::Sandbox) = own.interpreter else { return Ok(()) };
        own_code::require_modules(sandbox, &own.modules)?;
        let found = self.python.take().map_or_else(|| SandboxPython::find(sandbox), Ok)?;
        let why = "the sandbox has no python3; name an environment with `python`, or choose an \
                   image that has one";
        let python = self.python.insert(found).as_ref().map(|python| python.path.clone());
        launch.program =
            python.ok_or_else(|| scenario.files.document.error(own.entry.span(), why))?;
        Ok(())
    }

    /// A digest of the sandbox's Python and its packages, if that is what `launch` starts.
    pub fn python_digest(&self, launch: &Launch) -> Option<&str> {
        let python = self.python.iter().flatten().find(|python| python.path == launch.program);
        python.map(|python| python.digest.as_str())
    }
}

/// Where and for what one build runs.
struct Site<'a> {
    nvcc: &'a Compiler,
    targets: Vec<Arch>,
    folder: Utf8PathBuf,
    /// Where this machine keeps the log if a project's build fails.
    log: Utf8PathBuf,
}

impl Site<'_> {
    fn build(
        self,
        sandbox: &mut Sandbox,
        scenario: &Scenario,
        build: &SandboxBuild,
    ) -> Result<Utf8PathBuf, NotRun> {
        let Self { nvcc, targets, folder, log } = self;
        match build {
            SandboxBuild::Recipe(recipe) => {
                let executor = &mut InSandbox { agent: &mut sandbox.agent, folder: &folder };
                recipe.files().try_for_each(|source| executor.write(source))?;
                let built = executor.execute(&nvcc.commands(recipe, &targets, "".into()))?;
                built.map(|_| folder).map_err(|output| NotRun::compiler_refused(&output))
            }
            SandboxBuild::Project { sources, build, own } => {
                let files = sandbox.path_of(&Mount::tree(sources))?;
                let (env, nvcc, host_compiler) = (nvcc.env.clone(), "nvcc".into(), "g++".into());
                let job = ProjectJob {
                    build,
                    toolchain: Toolchain { nvcc, host_compiler, env, ..Toolchain::default() },
                    targets: &targets,
                    sources: (&sources.root, &files),
                    original: own.embedded.is_empty().then_some(&own.folder),
                    warpcheck: sandbox.own_command()?,
                    log,
                };
                let built =
                    job.run(&mut InSandbox { agent: &mut sandbox.agent, folder: &folder })?;
                let used_toolkit = built.map_err(|failed| NotRun::build_failed(&failed))?;
                own_code::check_use_of_toolkit(scenario, build, used_toolkit)?;
                Ok(folder.join(BUILT))
            }
        }
    }
}

struct InSandbox<'a> {
    agent: &'a mut Agent,
    folder: &'a Utf8Path,
}

impl Executor for InSandbox<'_> {
    fn write(&mut self, source: &Source) -> Result<()> {
        let (path, text) = (self.folder.join(&source.name), source.text.clone());
        self.agent.arrange(vec![Change::Write { path, text }])
    }

    fn read(&mut self, name: &str) -> Result<Option<String>> {
        self.agent.read(&self.folder.join(name), LOG_LIMIT)
    }

    fn run(&mut self, command: &Command, limit: Duration) -> Result<Completed> {
        let Command { argv, env } = command.clone();
        let spawn = Spawn { argv, env, folder: Some(self.folder.to_owned()), ..Spawn::default() };
        Ok(self.agent.run_tool(spawn, limit)?.into())
    }
}
