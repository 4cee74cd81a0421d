//! The tools that a sandbox brings itself, such as an image's or a remote host's nvcc.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::artifacts::SOME_ARCH;
use super::not_run::NotRun;
use super::subject::Subject;
use crate::agent::{Agent, Change, Load, Spawn, Status};
use crate::binary::Arch;
use crate::binary::driver::LIBCUDA;
use crate::build::{Command, Compiler, Completed, Executor};
use crate::config::DriverSpec;
use crate::sandbox::Sandbox;
use crate::scenario::{Recipe, Source};
use crate::session::Launch;
use crate::support::{Result, Version, digest};

pub struct SandboxTools {
    pub toolkit: Option<Version>,
    pub debugger: Option<Version>,
    /// The real path of the image's libcuda.
    pub libcuda: Option<Utf8PathBuf>,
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
        if subject.gatherer.compiles_in_sandbox() {
            (toolkit, architectures) = (nvcc.version(executor)?, nvcc.architectures(executor)?);
        }
        if subject.stack.driver.spec == DriverSpec::Image
            && let Load::Loaded(path) = sandbox.agent.load(LIBCUDA, &BTreeMap::new())?
        {
            libcuda = Some(sandbox.agent.hash(&path)?.real);
        }
        Ok(Self { toolkit, debugger, libcuda, nvcc, architectures, compiled: BTreeMap::new() })
    }

    /// Builds with the sandbox's nvcc, and returns the program's folder.
    pub fn compile(
        &mut self,
        subject: Subject,
        sandbox: &mut Sandbox,
        recipe: &Recipe,
    ) -> Result<Utf8PathBuf, NotRun> {
        if self.toolkit.is_none() {
            return Err(NotRun::skipped("the sandbox has no nvcc of its own"));
        }
        let wanted = subject.gpu.map_or(Some(SOME_ARCH), |gpu| gpu.arch);
        let targets = recipe.targets(wanted.as_slice(), &self.architectures);
        if targets.is_empty() {
            return Err(NotRun::skipped("the sandbox's nvcc does not know this GPU"));
        }
        let key = digest::of_value(recipe);
        let folder = sandbox.inside.home.join(digest::short(&key));
        let build = || {
            let executor = &mut InSandbox { agent: &mut sandbox.agent, folder: &folder };
            recipe.files().try_for_each(|source| executor.write(source))?;
            let built = executor.execute(&self.nvcc.commands(recipe, &targets, "".into()))?;
            built.map(|_| folder.clone()).map_err(|output| NotRun::compiler_refused(&output))
        };
        self.compiled.entry(key).or_insert_with(build).clone()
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

    fn run(&mut self, command: &Command, limit: Duration) -> Result<Completed> {
        let Command { argv, env } = command.clone();
        let spawn = Spawn { argv, env, user: None, folder: Some(self.folder.to_owned()) };
        let ran = self.agent.run(spawn, limit)?;
        let exit_code = if let Some(Status::Code(code)) = ran.status { Some(code) } else { None };
        Ok(Completed { exit_code, output: ran.output.join("\n") })
    }
}
