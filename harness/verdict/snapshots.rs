//! Snapshots in insta's file format. `NAME.snap` serves every stack that has no variant, such as
//! `NAME@debugger=12.4.snap`.

use std::collections::BTreeMap;

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Cell, StackKey};
use crate::support::{Result, files};

/// The text of each file, by its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshots(pub(super) BTreeMap<String, String>);

impl<T: Into<BTreeMap<String, String>>> From<T> for Snapshots {
    fn from(files: T) -> Self {
        Self(files.into())
    }
}

/// `axis=label`, safe in a file's name.
fn term((axis, label): (&str, &str)) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    format!("{axis}={}", label.replace(|c| !is_safe(c), "_"))
}

/// The file of `scenario` for the stacks that agree with `stack` on `axes`.
pub fn file_name(scenario: &str, stack: &StackKey, axes: &[&str]) -> String {
    let terms =
        stack.labels().into_iter().filter(|(axis, _)| axes.contains(axis)).map(term).join(",");
    format!("{scenario}{}{terms}.snap", if axes.is_empty() { "" } else { "@" })
}

pub fn file_text(scenario: &str, body: &str) -> String {
    let source = serde_json::json!(format!("scenarios/{scenario}.toml"));
    format!("---\nsource: {source}\n---\n{}\n", body.trim_end())
}

fn body(text: &str) -> &str {
    let headed =
        text.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    headed.map_or(text, |(_, body)| body).trim()
}

pub fn diff(expected: &str, seen: &str) -> Option<String> {
    let [expected, seen] = [expected, seen].map(|text| format!("{}\n", text.trim()));
    let diff = similar::TextDiff::from_lines(&expected, &seen);
    // Far enough to reach the title of the step.
    let text = diff.unified_diff().context_radius(8).header("accepted", "seen").to_string();
    (expected != seen).then_some(text)
}

impl Snapshots {
    /// No folder means no snapshots.
    pub fn load(folder: &Utf8Path) -> Result<Self> {
        let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
        let named = entries.filter(|entry| entry.file_name().ends_with(".snap"));
        let read =
            named.map(|entry| Ok((entry.file_name().to_owned(), files::read_text(entry.path())?)));
        read.collect::<Result<_>>().map(Self)
    }

    /// The name and the body of the most specific file for `cell`.
    pub fn find(&self, cell: &Cell) -> Option<(&str, &str)> {
        let own = cell.stack.labels().map(term);
        let of_scenario = self.0.range(cell.scenario.clone()..);
        let of_scenario = of_scenario.take_while(|(name, _)| name.starts_with(&cell.scenario));
        let fits = of_scenario.filter_map(|(name, text)| {
            let terms = match name[cell.scenario.len()..].strip_suffix(".snap")? {
                "" => Vec::new(),
                variant => variant.strip_prefix('@')?.split(',').collect(),
            };
            let fits = terms.iter().all(|term| own.iter().any(|own| own == term));
            fits.then_some((terms.len(), name.as_str(), body(text)))
        });
        fits.max().map(|(_, name, body)| (name, body))
    }

    /// Leaves a `.snap.new` beside each file that a cell differs from, for `cargo insta review`.
    pub fn propose(&self, cells: &[Cell], folder: &Utf8Path) -> Result<()> {
        for cell in cells.iter().filter(|cell| cell.snapshot_diff.is_some()) {
            if let (Some((name, _)), Some(seen)) = (self.find(cell), &cell.snapshot) {
                files::replace(
                    &folder.join(format!("{name}.new")),
                    file_text(&cell.scenario, seen),
                )?;
            }
        }
        Ok(())
    }
}
