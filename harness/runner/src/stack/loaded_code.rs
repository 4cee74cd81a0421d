//! The code that really runs outside an image, where a process can load any file of the machine.
//! It is learnt from the loader and from the processes' maps.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_core::support::{Error, Result};
use warpcheck_provision::sandbox::{Mount, Sandbox};
use warpcheck_session::agent::{Agent, Spawn};

use super::open_stack::OpenStack;

/// The most bytes that are read of a wrapper script, or of the loader's list.
const TEXT_LIMIT: u64 = 256 << 10;
/// In a cell's list, this stands for the home folder, which is not to be published.
const HOME: &str = "~";

/// The programs and libraries that the last session loaded, but for those in warpcheck's own trees.
/// `reported` are the libraries that the debugger saw, whose program may have ended since.
pub fn of_session(open: &mut OpenStack, reported: &[String]) -> Result<Vec<String>> {
    if open.subject.host.capabilities.runs_images {
        return Ok(Vec::new());
    }
    let artifacts = open.subject.artifacts;
    let mut own = vec![open.sandbox.inside.home.clone()];
    for tree in artifacts.trees().chain(artifacts.driver.iter().map(|driver| &driver.tree)) {
        own.push(open.sandbox.path_of(&Mount::tree(tree))?);
        // The maps name each file by its real path.
        own.extend(tree.root.canonicalize_utf8());
        let copies = open.sandbox.copies_folder(tree);
        own.extend(copies.iter().filter_map(|folder| folder.canonicalize_utf8().ok()));
        own.extend(copies);
    }
    let loaded = chain(open.sandbox.agent.take_code()?, reported.iter().map_into());
    let is_outside =
        |path: &Utf8PathBuf| path.is_absolute() && !own.iter().any(|it| path.starts_with(it));
    let mut files = Vec::new();
    for path in loaded.filter(is_outside).collect::<BTreeSet<_>>() {
        // What has gone by now lay in the session's own folder.
        if hash(open, &path)?.is_some() {
            let in_home = home(open).and_then(|home| path.strip_prefix(home).ok());
            files.push(in_home.map_or(path.to_string(), |rest| format!("{HOME}/{rest}")));
        }
    }
    Ok(files)
}

/// The hash of each of the `files` that [`of_session`] has listed, and of each file that the loader
/// would now find in its place.
pub fn hashes(open: &mut OpenStack, files: &[String]) -> Result<Vec<Option<String>>> {
    let searched = open.sandbox.inside.env.get("LD_LIBRARY_PATH").cloned().unwrap_or_default();
    let searched = searched.split(':').filter(|folder| folder.starts_with('/')).collect_vec();
    let mut hashes = Vec::new();
    for file in files.iter().map(Utf8Path::new) {
        let path = match (file.strip_prefix(HOME), home(open)) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => file.to_owned(),
        };
        let name = file.file_name().unwrap_or_default();
        let shadowing = searched.iter().map(|folder| Utf8Path::new(folder).join(name));
        for path in chain([path], shadowing) {
            hashes.push(hash(open, &path)?);
        }
    }
    Ok(hashes)
}

/// The hashes of all that runs when `tool` is started, which may be a wrapper of a wrapper.
pub fn of_tool(open: &mut OpenStack, tool: &str) -> Result<BTreeSet<String>> {
    if let Some(known) = open.own_tools.started.get(tool) {
        return Ok(known.clone());
    }
    let mut hashes = BTreeSet::new();
    for file in started_by(&mut open.sandbox, tool, &open.tools.debugger_env)? {
        hashes.extend(hash(open, &file)?);
    }
    open.own_tools.started.insert(tool.to_owned(), hashes.clone());
    Ok(hashes)
}

fn started_by(
    sandbox: &mut Sandbox,
    tool: &str,
    env: &BTreeMap<String, String>,
) -> Result<BTreeSet<Utf8PathBuf>> {
    let list = sandbox.inside.home.join("started");
    let argv = ["/bin/sh", "-c", include_str!("loader_trace.sh"), "sh", tool, list.as_str()];
    let spawn = Spawn { argv: argv.map(String::from).into(), env: env.clone(), ..Spawn::default() };
    sandbox.agent.run(spawn, QUESTION_TIME)?;
    let list = sandbox.agent.read(&list, TEXT_LIMIT)?.unwrap_or_default();
    let mut files: BTreeSet<_> = list.lines().filter(|it| it.starts_with('/')).map_into().collect();
    let mut unread = Vec::from_iter(list.lines().next().map(Utf8PathBuf::from));
    while let Some(script) = unread.pop() {
        let named = scripts_named_by(&mut sandbox.agent, &script)?;
        unread.extend(named.into_iter().filter(|path| files.insert(path.clone())));
    }
    Ok(files)
}

/// The loader sees only a script's interpreter. So the scripts that `script` runs or sources are
/// found by its words: each is a full path, or ends in the name of a file beside it.
fn scripts_named_by(agent: &mut Agent, script: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let is_script = |agent: &mut Agent, path: &Utf8Path| {
        agent.read(path, 2).map(|start| start.as_deref() == Some("#!"))
    };
    if !is_script(agent, script)? {
        return Ok(Vec::new());
    }
    let (text, script) = (agent.read(script, TEXT_LIMIT)?.unwrap_or_default(), agent.hash(script)?);
    let words = text.split(|c: char| c.is_whitespace() || "\"'=;()".contains(c));
    let mut named = Vec::new();
    for (previous, word) in words.filter(|word| !word.is_empty()).tuple_windows().unique() {
        let Some((_, name)) = word.rsplit_once('/') else { continue };
        let beside = [&script.path, &script.real].map(|path| path.with_file_name(name));
        for path in
            chain([word.into()], beside).filter(|it: &Utf8PathBuf| it.is_absolute()).unique()
        {
            if [".", "source"].contains(&previous) || is_script(agent, &path)? {
                named.push(path);
            }
        }
    }
    Ok(named)
}

/// The hash of a file of the machine that has the GPUs, or `None` if it cannot be read.
pub fn hash(open: &mut OpenStack, path: &Utf8Path) -> Result<Option<String>> {
    if open.subject.host.capabilities.is_on_this_machine {
        let hash = open.subject.preparer.project.provisioner.hash_of(path);
        return match hash {
            Err(Error::Input { .. }) => Ok(None),
            hash => hash.map(Some),
        };
    }
    // A device such as /dev/zero would never end.
    match open.sandbox.agent.read(path, 0)? {
        Some(_) => Ok(open.sandbox.agent.hash(path)?.sha256),
        None => Ok(None),
    }
}

fn home<'a>(open: &OpenStack<'a>) -> Option<&'a Utf8Path> {
    Some(Utf8Path::new(&open.subject.host.machine.home)).filter(|home| home.parent().is_some())
}
