//! A cell's fingerprint: one hash of all that its result rests on. A result is taken over from
//! another run only if the fingerprint is the same.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use serde_json::{Value, json};
use warpcheck_core::config::{DriverSpec, Spec};
use warpcheck_core::model::StackKey;
use warpcheck_core::probe::Loader;
use warpcheck_core::support::tool::own_command;
use warpcheck_core::support::{Error, Result, Walk, digest};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::Launch;

use super::driver_identity::DriverLayout;
use super::not_run::NotRun;
use super::open_stack::OpenStack;
use super::{facts, loaded_code};
use crate::{Project, RunHost};

/// The most files that are looked at in a folder that an argument or a variable names.
const FOLDER_LIMIT: usize = 100_000;

/// The fingerprint of a cell that got no sandbox. It differs from that of any cell that ran.
pub fn of_plan(project: &Project, host: &RunHost, stack: &StackKey, scenario: &Scenario) -> String {
    let limits = &project.config.limits;
    digest::of_value(&(
        (&scenario.name, &scenario.files.document.text, &scenario.files.sources),
        (stack, &host.machine.module),
        (limits.step, limits.hard, limits.tries),
    ))
}

/// The fingerprint of `scenario`, as far as it is known before `launch` starts it on an open stack.
pub fn of(open: &mut OpenStack, scenario: &Scenario, launch: &Launch) -> Result<String> {
    let subject = open.subject;
    let tools = match open.tools_digest.take() {
        Some(known) => known,
        None => of_tools(open)?,
    };
    let parts = json!([
        of_plan(subject.preparer.project, subject.host, &subject.stack.key, scenario),
        open.tools_digest.insert(tools).clone(),
        facts::of(open, scenario),
        of_driver(open, scenario)?,
        of_program(open, scenario, launch)?,
        of_named_files(open, scenario)?,
        of_sanitizer(open, launch)?,
        // Its path is the sandbox's, which this machine need not have.
        launch
            .needed_library
            .as_ref()
            .map(|it| open.sandbox.agent.hash(it))
            .transpose()?
            .map(|it| it.sha256),
    ]);
    Ok(digest::of_value(&parts))
}

/// Completes the fingerprint `before` a session with the files that the session `loaded`.
pub fn with_loaded(open: &mut OpenStack, before: &str, loaded: &[String]) -> Result<String> {
    Ok(digest::of_value(&(before, loaded_code::hashes(open, loaded)?)))
}

/// warpcheck itself, the debugger, and what the sandbox hands on to every process.
fn of_tools(open: &mut OpenStack) -> Result<String> {
    let (host, debugger) = (open.subject.host, open.subject.artifacts.debugger.as_ref());
    let mut env = open.sandbox.inside.env.clone();
    if host.capabilities.shares_files {
        let steers = |name: &str| ["CUDA_", "CUDBG_", "LD_"].iter().any(|it| name.starts_with(it));
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        env.extend(variables.filter(|(name, _)| steers(name)));
    }
    let mut started = None;
    if !host.capabilities.runs_images && debugger.is_none_or(|it| it.installed.is_some()) {
        started = Some(loaded_code::of_tool(open, &open.tools.debugger.clone())?);
    }
    let mut compiler = None;
    if !host.capabilities.runs_images && open.subject.preparer.compiles_in_sandbox() {
        compiler = Some(open.own_tools.compiler_digest(&mut open.sandbox)?);
    }
    // These differ from job to job, and each session gets values of its own.
    env.retain(|name, _| !["TMPDIR", "CUDA_VISIBLE_DEVICES"].contains(&name.as_str()));
    let tree = debugger.map(|debugger| &debugger.tree.digest);
    let own_program = own_command()?.pop().unwrap_or_default();
    let warpcheck = open.subject.preparer.project.provisioner.hash_of(own_program.as_ref())?;
    let system = &open.sandbox.inside.os_release;
    Ok(digest::of_value(&(warpcheck, tree, started, compiler, env, system)))
}

fn of_sanitizer(open: &mut OpenStack, launch: &Launch) -> Result<Value> {
    if launch.sanitizer.is_empty() || open.subject.host.capabilities.runs_images {
        return Ok(Value::Null);
    }
    Ok(json!(loaded_code::of_tool(open, &launch.sanitizer)?))
}

fn of_driver(open: &mut OpenStack, scenario: &Scenario) -> Result<Value> {
    let (host, spec) = (open.subject.host, &open.subject.stack.driver.spec);
    let libraries = match &open.driver {
        // The stack's label still names these files, so a result must not outlive a change to them.
        _ if !scenario.needs_gpu => return spec.paths().iter().map(|path| stamps(path)).collect(),
        DriverLayout::Tree(driver) => return Ok(json!(driver.tree.digest)),
        DriverLayout::Files(files) => files.clone(),
        DriverLayout::Present if *spec == DriverSpec::Host => {
            let Some(driver) = host.machine.driver.clone() else { return Ok(json!([])) };
            let store = driver.wsl_store.into_iter().map(|path| (path.to_string(), path));
            let list = host.provider.library_list(open.way).filter(|list| list.is_file());
            let list = list.map(|list| ("their list".to_owned(), list.to_owned()));
            driver.libraries.into_iter().chain(store).chain(list).collect()
        }
        // The image's digest stands for a driver that the image brings.
        DriverLayout::Present => BTreeMap::new(),
    };
    libraries.iter().map(|(soname, path)| Ok(json!([soname, hash(open, path)?]))).collect()
}

fn of_program(open: &mut OpenStack, scenario: &Scenario, launch: &Launch) -> Result<Value> {
    let capabilities = open.subject.host.capabilities;
    let program = open.subject.program(scenario).map_err(NotRun::into_error)?;
    let python = open.own_tools.python_digest(launch).map(str::to_owned);
    // The sandbox's own Python and a project's build there read files of which no tree knows.
    let is_from_sandbox =
        python.is_some() || program.is_built_in_sandbox() && program.tree().is_some();
    let started = is_from_sandbox.then(|| open.sandbox.agent.hash(&launch.program)).transpose()?;
    // Outside an image, a user's flags and commands can lead the sandbox's compiler to any file.
    // Such a build stands for itself alone, and each sandbox has another home.
    let is_built_unseen =
        program.is_built_in_sandbox() && !capabilities.runs_images && !scenario.is_built_in();
    let sandbox = is_built_unseen.then(|| open.sandbox.inside.home.clone());
    let built = (&program.digest, python, started.map(|file| file.sha256), sandbox);
    // A script has no libraries.
    let closure = capabilities.shares_files.then(|| Loader::of_host().closure(&launch.program));
    let libraries = closure.and_then(Result::ok).unwrap_or_default().found;
    let hashes: Vec<_> = libraries.values().map(|library| hash(open, library)).try_collect()?;
    Ok(json!([built, hashes]))
}

/// Outside an image, a program can read the files that its arguments and variables name.
pub fn of_named_files(open: &mut OpenStack, scenario: &Scenario) -> Result<Value> {
    let capabilities = open.subject.host.capabilities;
    let texts = chain(&scenario.args, scenario.env.values()).filter(|_| !capabilities.runs_images);
    let words = texts.flat_map(|text| text.split([':', '=', ',']).chain([text.as_str()]));
    let paths = words.map(Utf8PathBuf::from).filter(|path| path.is_absolute()).unique();
    let describe = |path: Utf8PathBuf| match capabilities.shares_files {
        true if path.is_file() => hash(open, &path).map(Value::from).or_else(|_| stamps(&path)),
        true => stamps(&path),
        false => Ok(json!(open.sandbox.agent.hash(&path)?.sha256)),
    };
    paths.map(describe).collect()
}

/// The hash of a file of the machine that has the GPUs.
pub fn hash(open: &mut OpenStack, path: &Utf8Path) -> Result<String> {
    let advice = "Check that the file is there, and that you may read it.";
    let what = || format!("cannot read {path}, which the fingerprint needs");
    loaded_code::hash(open, path)?.ok_or_else(|| Error::trouble(what(), advice))
}

/// A digest of the stamps of the files at or under `path`, which need not exist.
fn stamps(path: &Utf8Path) -> Result<Value> {
    let stamps = Walk::new(path).on_one_file_system().digest_of_stamps_within(FOLDER_LIMIT)?;
    // A folder past the limit may have changed unseen, so its digest is never the same twice.
    Ok(stamps.map_or_else(|| json!(std::time::SystemTime::now()), Value::from))
}
