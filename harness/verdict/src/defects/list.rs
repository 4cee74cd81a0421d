//! The list of defects, and what became of the ids that it no longer has.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Defect;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    defect: Vec<Defect>,
    retired: Vec<Retired>,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    let file: File = toml::from_str(include_str!("defects.toml")).expect("the file is tested");
    File { defect: file.defect.into_iter().map(Defect::completed).collect(), ..file }
});

/// An id that stored runs may still name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Retired {
    pub id: String,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "snake_case", deserialize = "kebab-case"))]
pub enum Fate {
    /// It has the root cause of the defect with this id.
    MergedInto(String),
    /// It is no defect, or no proven one, for this reason.
    Withdrawn(String),
}

/// Every defect that warpcheck knows, the worst first.
pub fn all() -> &'static [Defect] {
    &FILE.defect
}

pub fn retired() -> &'static [Retired] {
    &FILE.retired
}

pub fn find_retired(id: &str) -> Option<&'static Retired> {
    retired().iter().find(|retired| retired.id == id)
}

/// The id under which the list now has the defect `id`, or else `id` itself.
pub fn current_id(id: &str) -> &str {
    match find_retired(id).map(|retired| &retired.fate) {
        Some(Fate::MergedInto(other)) => other,
        _ => id,
    }
}

/// There is none for an id that was withdrawn, or that a later warpcheck has added.
pub fn find(id: &str) -> Option<&'static Defect> {
    all().iter().find(|defect| defect.id == current_id(id))
}
