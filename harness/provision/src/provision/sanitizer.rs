//! The files of the compute-sanitizer that goes with a debugger.
//!
//! Its libraries are loaded into the program, so it brings no C or C++ runtime of its own: that
//! would take the place of the program's.

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::support::{Error, Result};
use warpcheck_package::package::program_layout::lay_out_sanitizer;

use super::layout::Layout;
use super::tool::{Source, Tool};
use super::{Component, Origin, Sanitizer, Tree};

const NAME: &str = Sanitizer::PROGRAM;
/// The library that does the checking.
const LIBRARY: &str = "libsanitizer-collection.so";
/// Where that library lies, from the program's folder: in its own, NVIDIA's or Debian's layout.
const FOLDERS: [&str; 3] =
    [".", "../compute-sanitizer", "../lib/nvidia-cuda-toolkit/compute-sanitizer"];

impl Tool for Sanitizer {
    const COMPONENT: Component = Component::Sanitizer;
    const NAME: &str = NAME;
    type Metadata = ();

    fn is_needed(path: &Utf8Path) -> bool {
        path.parent() == Some(NAME.into())
    }

    fn in_release(prefix: &Utf8Path) -> Result<Utf8PathBuf> {
        Ok(prefix.join(NAME).join(NAME))
    }

    fn in_packages(files: &[Utf8PathBuf], prefix: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
        Ok(lay_out_sanitizer(files, LIBRARY, prefix)?.then(|| prefix.join(NAME)))
    }

    fn beside(debugger: &Utf8Path) -> Utf8PathBuf {
        debugger.with_file_name(NAME)
    }

    fn collect(program: &Utf8Path, _: Source) -> Result<(Layout, ())> {
        Ok((collect_files(program)?, ()))
    }

    fn new(tree: Tree, (): (), origin: Origin, installed: Option<Utf8PathBuf>) -> Self {
        Self { tree, origin, installed }
    }
}

fn collect_files(program: &Utf8Path) -> Result<Layout> {
    let program = program.canonicalize_utf8().map_err(Error::input_from)?;
    let mut layout = Layout::default();
    layout.add(NAME, &program);
    let mut folders = FOLDERS.iter().map(|folder| program.with_file_name(folder));
    if let Some(folder) = folders.find(|folder| folder.join(LIBRARY).is_file()) {
        // The real binary takes the place of a wrapper script. The subfolders hold the manual, the
        // headers and the libraries for 32-bit programs.
        layout.add_folder("".into(), &folder, |path| path.parent() == Some("".into()))?;
    }
    Ok(layout)
}
