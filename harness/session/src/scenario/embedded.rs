//! The scenarios, kernels, snapshots and templates that are compiled into the binary.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use warpcheck_core::support::Document;

use super::Source;

// `build.rs` makes cargo recompile this file when either folder changes.
static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

/// A file of `scenarios/` or `kernels/`. It is known by its name alone, whichever folder it is in.
pub struct File {
    /// The name of its subfolder. It is empty for a file at the top.
    pub area: &'static str,
    pub name: &'static str,
    pub text: &'static str,
}

impl File {
    /// The name of the scenario that the file holds.
    pub fn stem(&self) -> &'static str {
        self.name.trim_end_matches(".toml")
    }

    pub fn document(&self) -> Document {
        Document { name: self.name.to_owned(), text: self.text.to_owned() }
    }
}

static SCENARIO_FILES: LazyLock<Vec<File>> = LazyLock::new(|| files(&SCENARIOS));
static KERNEL_FILES: LazyLock<Vec<File>> = LazyLock::new(|| files(&KERNELS));

fn files(root: &'static Dir) -> Vec<File> {
    let read = |file: &'static include_dir::File| {
        let (area, name) = (file.path().parent()?.to_str()?, file.path().file_name()?.to_str()?);
        Some(File { area, name, text: file.contents_utf8()? })
    };
    root.files().chain(root.dirs().flat_map(Dir::files)).filter_map(read).collect()
}

pub fn scenarios() -> impl Iterator<Item = &'static File> {
    SCENARIO_FILES.iter().filter(|file| file.name.ends_with(".toml"))
}

/// The text of a built-in kernel or header, by its file name.
pub fn built_in_source(name: &str) -> Result<String, String> {
    let text = KERNEL_FILES.iter().find(|file| file.name == name).map(|file| file.text.to_owned());
    text.ok_or_else(|| format!("there is no file `{name}` beside the scenario"))
}

/// The files of one folder of `kernels/`.
pub fn kernels_of(area: &str) -> Vec<Source> {
    let own = KERNEL_FILES.iter().filter(|file| file.area == area);
    own.map(|file| Source { name: file.name.into(), text: file.text.into() }).collect()
}

/// The text of each snapshot of the built-in scenarios, by file name.
pub fn shipped_snapshots() -> BTreeMap<String, String> {
    let snapshots = SCENARIO_FILES.iter().filter(|file| file.name.ends_with(".snap"));
    snapshots.map(|file| (file.name.to_owned(), file.text.to_owned())).collect()
}

/// The file names and texts of a new scenario and its kernel.
pub fn template(name: &str) -> [(String, String); 2] {
    let kernel = format!("{name}.cu");
    let scenario = include_str!("template/scenario.toml").replace("KERNEL", &kernel);
    [(format!("{name}.toml"), scenario), (kernel, include_str!("template/kernel.cu").to_owned())]
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_file_is_found_and_has_a_name_of_its_own() {
        for root in [&SCENARIOS, &KERNELS] {
            assert_eq!(root.dirs().flat_map(Dir::dirs).count(), 0, "an area has no subfolders");
            let names = files(root).into_iter().map(|file| file.name.to_lowercase());
            assert_eq!(names.duplicates().collect_vec(), [""; 0]);
        }
        assert!(scenarios().all(|file| !file.area.is_empty()), "each scenario is in an area");
    }
}
