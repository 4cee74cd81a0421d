//! Runs the programs that the checks need. Each has a deadline, and no process is left behind.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::binary::driver::BACKEND;
use warpcheck_core::catalogue::version_in_banner;
use warpcheck_core::support::{Result, Version};
use warpcheck_session::agent::{Agent, Load, Ran, Spawn};

use super::system::System;

/// Enough for a cold start from a network file system.
const LIMIT: Duration = Duration::from_secs(20);

/// One start of cuda-gdb shows its version, whether it has Python, and whether it may trace.
/// The last command is one that cannot fail, as it decides the exit code.
#[rustfmt::skip]
const DEBUGGER_ARGUMENTS: [&str; 16] = [
    "--nx", "--batch",
    "-ex", "show version",
    "-ex", "python print('python', 6 * 7)",
    "-ex", "set startup-with-shell off",
    "-ex", "run",
    "-ex", "echo",
    "--args", "/bin/sh", "-c", ":",
];
/// nvcc's own headers check the host compiler, so preprocessing an empty file is enough.
const COMPILER_ARGUMENTS: [&str; 6] = ["-E", "-x", "cu", "/dev/null", "-o", "nothing.ii"];

/// Windows' own program, as WSL2 mounts it.
const REGISTRY_TOOL: &str = "/mnt/c/Windows/System32/reg.exe";
const REGISTRY_QUERY: [&str; 4] =
    ["query", r"HKLM\SOFTWARE\NVIDIA Corporation\GPUDebugger", "/v", "EnableInterface"];

#[derive(Debug, Default)]
pub struct TestRuns {
    /// The back end, loaded by itself.
    pub backend: Option<Load>,
    /// Windows' answer about the debugger interface.
    pub registry: Option<Ran>,
    pub tmpdir_flaw: Option<String>,
}

/// A program of the toolkit, and the result of its test run.
pub struct ToolRun {
    pub path: Utf8PathBuf,
    pub ran: Ran,
}

impl ToolRun {
    pub fn version(&self) -> Option<Version> {
        version_in_banner(&self.ran.output.join("\n"))
    }
}

impl TestRuns {
    pub fn run(system: &System) -> Result<Self> {
        let mut agent = Agent::local()?;
        let tmpdir_flaw = agent.look()?.tmpdir_flaw;
        let backend = system.backend.as_ref().map(|_| agent.load(BACKEND, &Default::default()));
        let registry = system.is_wsl().then(|| run(&system.path(REGISTRY_TOOL), &REGISTRY_QUERY));
        Ok(Self { backend: backend.transpose()?, registry: registry.transpose()?, tmpdir_flaw })
    }
}

pub fn debugger(path: Utf8PathBuf, env: &BTreeMap<String, String>) -> Result<ToolRun> {
    Ok(ToolRun { ran: run_with(&path, &DEBUGGER_ARGUMENTS, env.clone())?, path })
}

/// The output begins with that of `--version`.
pub fn compiler(path: Utf8PathBuf) -> Result<ToolRun> {
    let version = run(&path, &["--version"])?;
    let mut ran = run(&path, &COMPILER_ARGUMENTS)?;
    ran.output.splice(..0, version.output);
    Ok(ToolRun { path, ran })
}

pub fn sanitizer(path: Utf8PathBuf) -> Result<ToolRun> {
    Ok(ToolRun { ran: run(&path, &["--version"])?, path })
}

fn run(program: &Utf8Path, arguments: &[&str]) -> Result<Ran> {
    run_with(program, arguments, BTreeMap::new())
}

fn run_with(
    program: &Utf8Path,
    arguments: &[&str],
    mut env: BTreeMap<String, String>,
) -> Result<Ran> {
    let argv = [program.as_str()].into_iter().chain(arguments.iter().copied()).map(String::from);
    // This keeps cuda-gdb from downloading symbols.
    env.insert("DEBUGINFOD_URLS".into(), String::new());
    Agent::local()?.run(Spawn { argv: argv.collect(), env, ..Spawn::default() }, LIMIT)
}
