//! Reads and checks driver packages.

use camino::{Utf8Path, Utf8PathBuf};

use crate::support::Result;

/// Lays the CUDA libraries of a set of packages (or of a folder) under the empty folder `root`,
/// with their links and modes as shipped and no link added. Returns the folders, relative to
/// `root`, that the loader would search once they are installed.
pub fn lay_out_driver(_files: &[Utf8PathBuf], _root: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    unimplemented!()
}
