//! Points the build files of a copy at that copy, where they name the original by its full path.
//!
//! A project that CMake or autoconf has configured in place has such paths in its makefiles. A build
//! in the copy would follow them, and write into the user's tree.

use std::io;
use std::path::{Path, PathBuf};

use super::PathPattern;
use crate::support::{Stamp, Walk};

const LARGEST_FILE: u64 = 64 << 20;
/// A path in these is a text of the program, which must stay as the user wrote it.
const COMPILED: [&str; 13] =
    ["c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hh", "hpp", "hxx", "inc", "inl", "ipp"];

/// The files that were rewritten, each with its stamp after that and with its earlier content.
#[derive(Default)]
pub struct Relocation(Vec<(PathBuf, Stamp, Vec<u8>)>);

impl Relocation {
    /// `originals` are the full paths by which the project is known.
    pub fn apply(copy: &Path, originals: &[String]) -> io::Result<Self> {
        // A path as short as `/src` also ends many others, and may be meant as it stands.
        let is_configured =
            ["CMakeCache.txt", "config.status"].iter().any(|it| copy.join(it).exists());
        let originals =
            originals.iter().filter(|path| is_configured || path.matches('/').count() > 1);
        let mut relocation = Self::default();
        let Some(pattern) = PathPattern::new(originals) else { return Ok(relocation) };
        for found in Walk::new(copy).entries() {
            let found = found?;
            let is_compiled =
                found.path.extension().is_some_and(|it| COMPILED.iter().any(|one| it == *one));
            if !found.metadata.is_file() || is_compiled || found.metadata.len() > LARGEST_FILE {
                continue;
            }
            let file = copy.join(found.path);
            let text = fs_err::read(&file)?;
            if !text.contains(&0) && pattern.is_in(&text) {
                rewrite(&file, &pattern.replace(&text, copy.as_os_str().as_encoded_bytes()))?;
                relocation.0.push((file.clone(), Stamp::of_path(&file)?, text));
            }
        }
        Ok(relocation)
    }

    /// Gives the program the user's own text of each file that the build has left alone.
    pub fn undo(self) -> io::Result<()> {
        let unchanged = self
            .0
            .iter()
            .filter(|(file, then, _)| Stamp::of_path(file).is_ok_and(|now| now == *then));
        unchanged.into_iter().try_for_each(|(file, _, text)| rewrite(file, text))
    }
}

/// The file keeps its age, by which make decides what to build.
fn rewrite(file: &Path, text: &[u8]) -> io::Result<()> {
    let modified = fs_err::metadata(file)?.modified()?;
    fs_err::write(file, text)?;
    fs_err::File::open(file)?.file().set_modified(modified)
}
