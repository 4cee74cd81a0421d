//! The sets of stops that are compiled into the binary. `results/stops/save.sh` makes them.

use std::sync::{Arc, LazyLock};

use include_dir::{Dir, include_dir};
use itertools::Itertools;

use super::{EXTENSION, StopSet};

// `build.rs` makes cargo recompile this file when the folder changes.
static SETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/stops");

/// The oldest compiler's set is first.
pub fn shipped_sets() -> &'static [Arc<StopSet>] {
    static READ: LazyLock<Vec<Arc<StopSet>>> = LazyLock::new(|| {
        let files = SETS.files().filter(|it| it.path().extension() == Some(EXTENSION.as_ref()));
        let sets = files.map(|file| StopSet::embedded(file.contents()).expect("a test opens each"));
        sets.sorted_by_key(|set| set.target().clone()).map(Arc::new).collect()
    });
    &READ
}
