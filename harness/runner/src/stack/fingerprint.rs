//! A cell's fingerprint: one hash of all that its result rests on. A result is taken over from
//! another run only if the fingerprint is the same.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use serde_json::{Value, json};
use warpcheck_core::config::{DriverSpec, Spec};
use warpcheck_core::model::StackKey;
use warpcheck_core::probe::Loader;
use warpcheck_core::support::{Error, Result, digest};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::Launch;

use super::artifacts::Binary;
use super::driver_identity::DriverLayout;
use super::facts;
use super::open_stack::OpenStack;
use crate::{Project, RunHost};

/// The most files that are looked at in a folder that an argument or a variable names.
const FOLDER_LIMIT: usize = 100_000;

/// The fingerprint of a cell that got no sandbox. It differs from that of any cell that ran.
pub fn of_plan(project: &Project, host: &RunHost, stack: &StackKey, scenario: &Scenario) -> String {
    let limits = &project.config.limits;
    digest::of_value(&(
        env!("CARGO_PKG_VERSION"),
        (&scenario.name, &scenario.files.document.text, &scenario.files.sources),
        (stack, &host.machine.module),
        (limits.step, limits.hard, limits.tries),
    ))
}

/// The fingerprint of `scenario`, as `launch` starts it on an open stack.
pub fn of(open: &mut OpenStack, scenario: &Scenario, launch: &Launch) -> Result<String> {
    let subject = open.subject;
    let tools = match open.tools_digest.take() {
        Some(known) => known,
        None => of_tools(open)?,
    };
    let parts = json!([
        of_plan(subject.gatherer.project, subject.host, &subject.stack.key, scenario),
        open.tools_digest.insert(tools).clone(),
        facts::of(open, scenario),
        of_driver(open, scenario)?,
        of_program(open, scenario, launch)?,
        of_named_files(open, scenario)?,
        launch.needed_library.as_ref().map(|library| hash(open, library)).transpose()?,
    ]);
    Ok(digest::of_value(&parts))
}

/// The debugger, and what the sandbox hands on to every process.
fn of_tools(open: &mut OpenStack) -> Result<String> {
    let (host, debugger) = (open.subject.host, open.subject.artifacts.debugger.as_ref());
    let mut env = open.sandbox.inside.env.clone();
    let mut files = Vec::new();
    if host.capabilities.shares_files {
        files.extend(debugger.and_then(|debugger| debugger.installed.clone()));
        let steers = |name: &str| ["CUDA_", "CUDBG_", "LD_"].iter().any(|it| name.starts_with(it));
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        env.extend(variables.filter(|(name, _)| steers(name)));
    }
    if !host.capabilities.is_on_this_machine {
        files.extend(host.machine.cuda_gdb.clone().filter(|_| debugger.is_none()));
        files.extend(
            host.machine.nvcc.clone().filter(|_| open.subject.gatherer.compiles_in_sandbox()),
        );
    }
    // These differ from job to job, and each session gets values of its own.
    env.retain(|name, _| !["TMPDIR", "CUDA_VISIBLE_DEVICES"].contains(&name.as_str()));
    let hashes: Vec<_> = files.iter().map(|file| hash(open, file)).try_collect()?;
    let tree = debugger.map(|debugger| &debugger.tree.digest);
    Ok(digest::of_value(&(tree, hashes, env, &open.sandbox.inside.os_release)))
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
    let binary = open.subject.gatherer.binary(scenario).map_err(|why| why.into_error())?;
    let built = match binary {
        // nvcc's output differs from build to build, so its inputs count where they are known.
        Binary::Compiled(program) => program.inputs.unwrap_or(program.tree.digest),
        Binary::Prebuilt(tree) => tree.digest,
        // Outside an image, flags can lead the sandbox's nvcc to files of which nothing is known.
        Binary::Uncompiled(recipe) if !capabilities.runs_images && !scenario.is_built_in() => {
            digest::of_value(&(recipe, hash(open, &launch.program)?))
        }
        Binary::Uncompiled(recipe) => digest::of_value(&recipe),
        Binary::Project(trees) => {
            let digests = trees.all().map(|tree| &tree.digest).collect_vec();
            // The sandbox's own Python and its own build read files of which no tree knows.
            let program = open.sandbox.agent.hash(&launch.program)?.sha256;
            let python =
                open.own_tools.python.iter().flatten().find(|it| it.path == launch.program);
            digest::of_value(&(digests, program, python.map(|python| &python.digest)))
        }
    };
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
    let unreadable =
        || Error::trouble(format!("cannot read {path}, on which results rest"), advice);
    if open.subject.host.capabilities.is_on_this_machine {
        let hash = open.subject.gatherer.project.provisioner.hash_of(path);
        return hash.map_err(|error| match error {
            Error::Input { .. } => unreadable().caused_by(error),
            other => other,
        });
    }
    open.sandbox.agent.hash(path)?.sha256.ok_or_else(unreadable)
}

/// The name, size and time of each file at or under `path`, which need not exist.
fn stamps(path: &Utf8Path) -> Result<Value> {
    let entries = walkdir::WalkDir::new(path).same_file_system(true).sort_by_file_name();
    let stamp = |entry: walkdir::DirEntry| {
        let file = entry.path().metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((entry.path().to_string_lossy().into_owned(), file.len(), file.modified().ok()))
    };
    let stamps = entries.into_iter().flatten().take(FOLDER_LIMIT + 1).map(stamp).collect_vec();
    // A folder past the limit may have changed unseen, so its digest is never the same twice.
    let nonce = (stamps.len() > FOLDER_LIMIT).then(std::time::SystemTime::now);
    Ok(digest::of_value(&(stamps, nonce)).into())
}
