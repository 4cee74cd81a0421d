//! Receives the entries of one package, enforces the limits, and keeps the contents that checks
//! read.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use warpcheck_core::support::files;
use warpcheck_core::support::{Error, interrupt};

use crate::package::names::printable;
use crate::package::set::Package;
use crate::package::tree::{Entry, Kind, Tree};

pub const SIZE_LIMIT: u64 = 8 << 30;
const ENTRY_LIMIT: usize = 200_000;
const DEPTH_LIMIT: usize = 64;
/// The size limit for all names and link targets together.
const NAMES_LIMIT: usize = 24 << 20;
/// The size limit for a control file, a script, a manifest or a header.
pub const METADATA_LIMIT: u64 = 16 << 20;

/// Files that describe a package or the loader's path, or that a wrapper script may read.
const METADATA: [&str; 6] =
    [".PKGINFO", ".INSTALL", ".manifest", "info/index.json", ".conf", ".sh"];

/// Parts of the paths of the files that are needed to run a debugger or a sanitizer.
const OF_PROGRAMS: [&str; 6] =
    ["cuda-gdb", "sanitizer", "/gdb/", "/python3", "cuobjdump", "nvdisasm"];

pub enum ReadError {
    /// The package itself is at fault.
    Invalid {
        why: String,
        cause: io::Error,
    },
    Other(Error),
}

pub type ReadResult<T = ()> = Result<T, ReadError>;

/// A message, or the error of a library that reads a format.
type Cause = Box<dyn std::error::Error + Send + Sync>;

pub fn bad(cause: impl Into<Cause>) -> ReadError {
    let cause = io::Error::other(cause);
    ReadError::Invalid { why: cause.to_string(), cause }
}

pub fn corrupt(cause: impl Into<Cause>) -> ReadError {
    let cause = io::Error::other(cause);
    ReadError::Invalid { why: format!("the archive is cut short or corrupt ({cause})"), cause }
}

pub fn too_large() -> ReadError {
    bad("it unpacks to more than the limit of 8 GiB")
}

pub fn no_room(error: io::Error) -> Error {
    let advice = "Point TMPDIR at a folder that has room for the packages' libraries.";
    Error::trouble(&error, advice).caused_by(error)
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        corrupt(error)
    }
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// Shared objects, metadata, and the debugger and the sanitizer with their data.
    Libraries,
    Everything,
}

pub struct Sink<'a> {
    pub package: Package,
    pub index: usize,
    pub tree: Tree,
    work: &'a Path,
    keep: Keep,
    entries: usize,
    bytes: u64,
    name_bytes: usize,
}

impl<'a> Sink<'a> {
    pub fn new(source: &Utf8Path, index: usize, work: &'a Path, keep: Keep) -> Self {
        let name = source.file_name().unwrap_or(source.as_str()).to_owned();
        let package = Package { source: source.to_owned(), name, ..Package::default() };
        let tree = Tree::default();
        Self { package, index, tree, work, keep, entries: 0, bytes: 0, name_bytes: 0 }
    }

    pub fn add(&mut self, name: &str, mode: u32, kind: Kind) -> ReadResult {
        interrupt::check()?;
        let path = normalise(name)?;
        let kind = match kind {
            Kind::Link(target) => {
                self.name_bytes += check_depth(&target)?.len();
                Kind::Link(printable(&target))
            }
            other => other,
        };
        let before = self.tree.len();
        if !path.is_empty() {
            self.tree.insert(&path, Entry { kind, mode: mode & 0o7777, package: Some(self.index) });
        }
        let added = self.tree.len().saturating_sub(before).max(1);
        self.entries += added;
        self.name_bytes += added * path.len();
        if self.entries > ENTRY_LIMIT {
            return Err(bad("it has more than the limit of 200,000 entries"));
        }
        if self.name_bytes > NAMES_LIMIT {
            return Err(bad("its names together are longer than the limit of 24 MiB"));
        }
        Ok(())
    }

    /// Adds a regular file, and reads its `size` bytes from `data`.
    pub fn file(
        &mut self,
        name: &str,
        mode: u32,
        size: u64,
        data: impl BufRead,
    ) -> ReadResult<Kind> {
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > SIZE_LIMIT {
            return Err(too_large());
        }
        let mut data = data.take(size);
        let mut start = Vec::new();
        data.by_ref().take(18).read_to_end(&mut start)?;
        let kept = self.keep == Keep::Everything
            || is_shared_object(&start)
            || OF_PROGRAMS.iter().any(|part| name.contains(part))
            || size <= METADATA_LIMIT && METADATA.iter().any(|end| name.ends_with(end));
        let content = kept.then(|| self.work.join(format!("{}-{}", self.index, self.entries)));
        copy(start.chain(&mut data), content.as_ref())?;
        if data.limit() > 0 {
            return Err(corrupt(format!("{name} ends early")));
        }
        let kind = Kind::File { size, content };
        self.add(name, mode, kind.clone())?;
        Ok(kind)
    }

    pub fn hard_link(&mut self, name: &str, target: &str) -> ReadResult {
        let entry = self.tree.get(&normalise(target)?);
        let entry = entry
            .ok_or_else(|| bad(format!("{name} is a hard link to an entry that does not exist")))?;
        self.add(name, entry.mode, entry.kind)
    }

    /// Removes a metadata file from the tree, and returns its text.
    pub fn take_text(&mut self, path: &str) -> ReadResult<Option<String>> {
        let entry = self.tree.remove(path);
        let content = entry.as_ref().and_then(Entry::content);
        content.map(|content| read_text(std::fs::File::open(content)?)).transpose()
    }
}

pub fn read_text(data: impl Read) -> ReadResult<String> {
    let mut bytes = Vec::new();
    if files::decoded(data).take(METADATA_LIMIT + 1).read_to_end(&mut bytes)? as u64
        > METADATA_LIMIT
    {
        return Err(bad("its metadata is larger than the limit of 16 MiB"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn copy(mut data: impl BufRead, to: Option<&PathBuf>) -> ReadResult {
    let mut file = to.map(fs_err::File::create).transpose().map_err(no_room)?;
    loop {
        let chunk = data.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(());
        }
        if let Some(file) = &mut file {
            file.write_all(chunk).map_err(no_room)?;
        }
        data.consume(length);
    }
}

/// Checks the ELF magic and `e_type`, in either byte order.
fn is_shared_object(start: &[u8]) -> bool {
    start.starts_with(b"\x7fELF") && matches!(start.get(16..), Some([3, 0] | [0, 3]))
}

/// `/a/b` for `a/b`, `./a/b/` and `/a//b`.
pub fn normalise(name: &str) -> ReadResult<String> {
    let mut path = String::new();
    for part in check_depth(name)?.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." {
            return Err(bad(format!("the entry {name} has `..` in its path")));
        }
        path.push('/');
        path.push_str(&printable(part));
    }
    Ok(path)
}

fn check_depth(path: &str) -> ReadResult<&str> {
    if path.len() > 4096 || path.split('/').count() > DEPTH_LIMIT {
        return Err(bad("a path in it exceeds the limit of 4096 bytes or 64 levels"));
    }
    Ok(path)
}
