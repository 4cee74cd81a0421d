//! Finds the source files that a session has stopped in.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::support::{files, project_files};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::{NamedSnapshot, Observation};

use crate::stack::open_stack::OpenStack;

/// The sources are read from the copy that was run, which a bundle holds too.
pub fn named_snapshot(open: &OpenStack, scenario: &Scenario, seen: &Observation) -> NamedSnapshot {
    seen.named_snapshot(&|path| {
        let folder = folder_of_program(open, scenario);
        folder.and_then(|folder| read_in(&folder, path)).or_else(|| scenario.source_at(path))
    })
}

fn folder_of_program(open: &OpenStack, scenario: &Scenario) -> Option<Utf8PathBuf> {
    let program = open.subject.program(scenario).ok()?;
    program.users_tree().map(|tree| tree.root.clone())
}

/// The debugger's path begins with the folder of the build, so its longest end that exists is taken.
fn read_in(folder: &Utf8Path, path: &str) -> Option<String> {
    let parts = path.split('/').collect_vec();
    let ends =
        (0..parts.len()).filter_map(|start| project_files::inside(&parts[start..].join("/")));
    let file = ends.map(|end| folder.join(end)).find(|file| file.is_file())?;
    files::read_text(&file).ok()
}
