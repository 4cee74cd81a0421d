//! What users of each release rely on: the files that it wrote, and its command line.
//! `README.md` says how the fixtures were made.

mod files;
mod interface;
mod projects;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::common::{Project, Ran, checkout};

/// The folders of each release's fixtures.
const FIRST: &str = "harness/tests/compat/v1";
const SECOND: &str = "harness/tests/compat/v1-projects";

/// A working folder that holds a copy of the fixtures of a release.
fn fixtures(release: &str) -> Project {
    let project = Project::new();
    for (name, bytes) in contents(&checkout(release)) {
        project.write(name.as_str(), bytes);
    }
    project
}

/// The bytes of each file under `folder`, by its relative path.
fn contents(folder: &Utf8Path) -> BTreeMap<Utf8PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let read = |entry: walkdir::DirEntry| {
        let path = Utf8Path::from_path(entry.path()).unwrap();
        (path.strip_prefix(folder).unwrap().to_owned(), fs_err::read(path).unwrap())
    };
    entries.filter(|entry| entry.file_type().is_file()).map(read).collect()
}

/// warpcheck with the arguments in `line`. It is granted no GPU, as when the fixtures were made.
fn command(project: &Project, line: &str) -> duct::Expression {
    project.command(&Vec::from_iter(line.split_whitespace())).env("CUDA_VISIBLE_DEVICES", "")
}

fn warpcheck(project: &Project, line: &str) -> Ran {
    Ran::of(&command(project, line))
}
