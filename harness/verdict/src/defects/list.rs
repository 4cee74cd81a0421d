//! The list of defects, and what became of the ids that it no longer has.

use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::model::Facts;

use super::Defect;

// `build.rs` makes cargo recompile this file when the folder changes.
static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/defects");

static DEFECTS: LazyLock<Vec<Defect>> = LazyLock::new(|| {
    let read = |file: &File| match toml::from_slice::<Defect>(file.contents()) {
        Ok(defect) => defect.completed(),
        Err(error) => panic!("{} is tested, but: {error}", file.path().display()),
    };
    let place = |it: &Defect| (it.severity, it.rank.unwrap_or(u32::MAX), it.id.clone());
    FOLDER.files().map(read).sorted_by_key(place).collect()
});

static RETIRED: LazyLock<Vec<Retired>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct List {
        retired: Vec<Retired>,
    }
    toml::from_str::<List>(include_str!("retired.toml")).expect("the file is tested").retired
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
    &DEFECTS
}

/// The defects that cover the releases of a stack.
pub fn covering(facts: &Facts) -> Vec<&'static Defect> {
    all().iter().filter(|it| it.coverage_of(facts).is_covered()).collect()
}

pub fn retired() -> &'static [Retired] {
    &RETIRED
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
