//! Where scenarios come from: those built in, and the user's files.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use include_dir::{Dir, include_dir};
use itertools::Itertools;

use super::Scenario;
use crate::support::{Document, Error, Result, files};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

fn embedded(folder: Option<&Dir>, extension: &str) -> BTreeMap<String, String> {
    let named = folder.into_iter().flat_map(Dir::files).filter_map(|file| {
        Some((file.path().file_name()?.to_str()?.to_owned(), file.contents_utf8()?.to_owned()))
    });
    named.filter(|(name, _)| name.ends_with(extension)).collect()
}

pub fn built_in_source(name: &str) -> Result<String, String> {
    let text = KERNELS.get_file(name).and_then(|file| file.contents_utf8());
    text.map(str::to_owned).ok_or_else(|| format!("there is no file `{name}` beside the scenario"))
}

pub fn built_in() -> Result<Vec<Scenario>> {
    let documents = embedded(Some(&SCENARIOS), ".toml").into_iter();
    let parse = |(name, text)| Scenario::parse(Document { name, text }, &built_in_source);
    documents.map(parse).collect()
}

/// The text of each snapshot of the built-in scenarios, by file name.
pub fn shipped_snapshots() -> BTreeMap<String, String> {
    embedded(SCENARIOS.get_dir("snapshots"), ".snap")
}

/// The scenarios in `paths`, each a file or a folder of them.
pub fn from_paths(paths: &[Utf8PathBuf]) -> Result<Vec<Scenario>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let listing =
            path.read_dir_utf8().map_err(|error| Error::input(format!("{path}: {error}")));
        let entries = listing?.flatten().map(|entry| entry.into_path());
        found.extend(entries.filter(|file| is_scenario(file)).sorted());
    }
    let scenarios: Vec<_> = found.iter().unique().map(|path| from_file(path)).try_collect()?;
    match scenarios.iter().duplicates_by(|scenario| scenario.name.to_lowercase()).next() {
        Some(twin) => {
            let file = &twin.files.document.name;
            Err(Error::input(format!("{file}: another scenario has the name `{}`", twin.name)))
        }
        None => Ok(scenarios),
    }
}

fn is_scenario(file: &Utf8Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_lowercase();
    let is_other = name.starts_with('.') || name.starts_with("warpcheck");
    name.ends_with(".toml") && !is_other
}

fn from_file(path: &Utf8Path) -> Result<Scenario> {
    let read = |name: &str| match path.with_file_name(name) {
        beside if beside.exists() => files::read_text(&beside).map_err(|error| error.to_string()),
        _ => built_in_source(name),
    };
    let scenario = Scenario::parse(Document::read(path)?, &read)?;
    // A snapshot's file name is the scenario's, then `@` and the stacks that it is for.
    if scenario.name.contains(['@', '*', '?']) || scenario.name.contains(char::is_control) {
        return Err(Error::input(format!("{path}: a scenario's name may not hold @, * or ?")));
    }
    Ok(scenario)
}

/// A scenario and its kernel to start from, by file name.
pub fn template(name: &str) -> [(String, String); 2] {
    let kernel = format!("{name}.cu");
    let scenario = include_str!("template/scenario.toml").replace("KERNEL", &kernel);
    [(format!("{name}.toml"), scenario), (kernel, include_str!("template/kernel.cu").to_owned())]
}
