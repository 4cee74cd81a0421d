//! Snapshots in insta's file format. `NAME.snap` applies to every stack that has no variant, such
//! as `NAME@debugger=12.4.snap`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::model::Cell;
use warpcheck_core::support::{Error, Result, files, redact};

/// The text of each file, by its name.
type Files = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Files", into = "Files")]
pub struct Snapshots {
    files: Files,
    /// Each list of axes that some variant is named by. A cell's file is looked up under each list.
    axis_lists: BTreeSet<Vec<String>>,
}

impl From<Files> for Snapshots {
    fn from(files: Files) -> Self {
        Self { axis_lists: files.keys().map(|name| axes_in(name)).collect(), files }
    }
}

impl From<Snapshots> for Files {
    fn from(snapshots: Snapshots) -> Self {
        snapshots.files
    }
}

/// The axes in a file's name, in the order written.
fn axes_in(name: &str) -> Vec<String> {
    let terms = name.rsplit_once('@').map_or("", |(_, terms)| terms).split(',');
    terms.filter_map(|term| Some(term.split_once('=')?.0.to_owned())).collect()
}

/// Of the files that match a cell, the one with the highest rank is used.
pub fn rank(name: &str) -> (usize, &str) {
    (name.matches('=').count(), name)
}

/// The file for `cell` and for the other stacks that have the same labels on `axes`.
pub fn file_name(cell: &Cell, axes: &[&str]) -> String {
    name_from(cell, cell.stack.labels().into_iter().filter(|(axis, _)| axes.contains(axis)))
}

fn name_from<'a>(cell: &Cell, labels: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' };
    let mut name = cell.scenario.clone();
    for (position, (axis, label)) in labels.enumerate() {
        name.extend([if position == 0 { "@" } else { "," }, axis, "="]);
        name.extend(label.chars().map(safe));
    }
    name + ".snap"
}

fn file_text(scenario: &str, body: &str) -> String {
    let source = serde_json::json!(format!("scenarios/{scenario}.toml"));
    format!("---\nsource: {source}\n---\n{}\n", body.trim_end())
}

fn body(text: &str) -> &str {
    let headed =
        text.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    headed.map_or(text, |(_, body)| body).trim()
}

pub fn diff(expected: &str, seen: &str) -> Option<String> {
    (expected.trim() != seen.trim()).then(|| {
        let [expected, seen] = [expected, seen].map(|text| format!("{}\n", text.trim()));
        let mut options = diffy::DiffOptions::new();
        options.set_original_filename("accepted").set_modified_filename("seen");
        // Eight lines of context reach the title of the step.
        options.set_context_len(8).create_patch(&expected, &seen).to_string()
    })
}

impl Snapshots {
    /// A folder that does not exist has no snapshots.
    pub fn load(folder: &Utf8Path) -> Result<Self> {
        if files::is_absent(folder) {
            return Ok(Self::default());
        }
        let entries = fs_err::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let names = entries.map_err(Error::input_from)?.into_iter();
        let names = names.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let read = names
            .filter(|name| name.ends_with(".snap"))
            .map(|name| files::read_text(&folder.join(&name)).map(|text| (name, text)));
        read.collect::<Result<Files>>().map(Self::from)
    }

    /// The name and the body of the most specific file for `cell`.
    pub fn find(&self, cell: &Cell) -> Option<(&str, &str)> {
        let labels = cell.stack.labels();
        let matching = self.axis_lists.iter().filter_map(|axes| {
            let label = |axis: &String| labels.into_iter().find(|(name, _)| name == axis);
            let terms: Vec<_> = axes.iter().map(label).collect::<Option<_>>()?;
            self.files.get_key_value(&name_from(cell, terms.iter().copied())).or_else(|| {
                // Earlier releases spelled out the home folder in a label, and so in a file's name.
                let whole = |label: &str| redact::with_home(label).unwrap_or(label.to_owned());
                let terms = terms.iter().map(|(axis, label)| (*axis, whole(label))).collect_vec();
                let terms = terms.iter().map(|(axis, label)| (*axis, label.as_str()));
                self.files.get_key_value(&name_from(cell, terms))
            })
        });
        matching.max_by_key(|(name, _)| rank(name)).map(|(name, text)| (name.as_str(), body(text)))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub(super) fn insert(&mut self, cell: &Cell, axes: &[&str], body: &str) {
        let name = file_name(cell, axes);
        self.axis_lists.insert(axes_in(&name));
        self.files.insert(name, file_text(&cell.scenario, body));
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.files.remove(name);
    }

    /// Writes the changes since `before` to `folder`, and returns how many files were written.
    pub(super) fn save(&self, before: &Self, folder: &Utf8Path) -> Result<usize> {
        let is_changed = |(name, text): &(&String, &String)| before.files.get(*name) != Some(text);
        let changed = self.files.iter().filter(is_changed).collect_vec();
        // Runs come from other machines, so a scenario's name must not lead out of the folder.
        if let Some((name, _)) = changed.iter().find(|(name, _)| name.contains('/')) {
            return Err(Error::input(format!("`{name}` is not a valid name for a snapshot")));
        }
        for (name, text) in &changed {
            files::replace(&folder.join(name), text)?;
        }
        for name in before.names().filter(|name| !self.files.contains_key(*name)) {
            fs_err::remove_file(folder.join(name))?;
        }
        Ok(changed.len())
    }

    /// Leaves a `.snap.new` beside each file that a cell differs from, for `cargo insta review`.
    pub fn propose(&self, cells: &[Cell], folder: &Utf8Path) -> Result<()> {
        let differing = cells.iter().filter(|cell| cell.snapshot_diff().is_some());
        let by_file: BTreeMap<_, _> =
            differing.filter_map(|cell| Some((self.find(cell)?.0, cell))).collect();
        for (name, cell) in by_file {
            let text = file_text(&cell.scenario, cell.snapshot().unwrap_or_default());
            files::replace(&folder.join(format!("{name}.new")), text)?;
        }
        Ok(())
    }
}
