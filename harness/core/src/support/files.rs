//! Reads the user's text files, replaces files atomically, and makes temporary folders.

use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tempfile::NamedTempFile;

use super::{Error, Result};

/// The size limit for a config, a scenario, a kernel's source or a baseline.
pub const TEXT_LIMIT: u64 = 8 << 20;
const TEMPORARY_PREFIX: &str = ".warpcheck-";
const TEMPORARY_SUFFIX: &str = ".partial";

/// `input` without its byte order mark, and as UTF-8 if the mark is that of UTF-16.
pub fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(input)
}

/// Reads a text file that the user wrote. A byte order mark and CRLF line ends make no difference.
pub fn read_text(path: &Utf8Path) -> Result<String> {
    let file = fs_err::File::open(path).map_err(Error::input_from)?;
    let mut bytes = Vec::new();
    decoded(file).take(TEXT_LIMIT + 1).read_to_end(&mut bytes).map_err(Error::input_from)?;
    if bytes.len() as u64 > TEXT_LIMIT {
        return Err(Error::input(format!("{path} is larger than the limit of 8 MiB")));
    }
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
}

/// Whether nothing is at `path`. A dangling link or a folder that cannot be searched is not an
/// absence: reading it gives an error, where a default would hide the mistake.
pub fn is_absent(path: &Utf8Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// Replaces `path` in one step, so that a crash or a full disk leaves the old file whole.
pub fn replace_with(
    path: &Utf8Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    write_beside(path, write, |file| Ok(file.persist(path).map(drop)?))
}

pub fn replace(path: &Utf8Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace_with(path, |file| file.write_all(contents.as_ref()))
}

/// Like [`replace`], for a file that the user maintains and that has just been read, such as a
/// baseline. A link to the file stays a link, and the file keeps its permissions.
pub fn update(path: &Utf8Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    if is_absent(path) {
        return replace(path, contents);
    }
    let real = path.canonicalize_utf8()?;
    let persist = |file: NamedTempFile| {
        file.as_file().set_permissions(real.metadata()?.permissions())?;
        Ok(file.persist(&real).map(drop)?)
    };
    write_beside(&real, |file| file.write_all(contents.as_ref()), persist)
}

/// Makes a whole new file in one step. It fails if anything is at `path`.
pub fn create(path: &Utf8Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let persist = |file: NamedTempFile| Ok(file.persist_noclobber(path).map(drop)?);
    write_beside(path, |file| file.write_all(contents.as_ref()), persist)
}

/// Refuses a `path` that holds something of the user's: anything but a plain file that is empty, or
/// that `is_own` recognises as `what`.
pub fn check_replaceable(
    path: &Utf8Path,
    what: &str,
    is_own: impl FnOnce(&Utf8Path) -> bool,
) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if !(found.is_file() && (found.len() == 0 || is_own(path))) => {
            Err(Error::input(format!(
                "{path} already exists, and is not {what} as warpcheck wrote it; move it away first"
            )))
        }
        _ => Ok(()),
    }
}

fn write_beside(
    path: &Utf8Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    persist: impl FnOnce(NamedTempFile) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().filter(|parent| *parent != "").unwrap_or(".".into());
    fs_err::create_dir_all(folder)?;
    let attempt = || {
        let mode = std::fs::Permissions::from_mode(0o666);
        let mut file = temporary().permissions(mode).tempfile_in(folder)?;
        let mut writer = BufWriter::new(file.as_file_mut());
        write(&mut writer)?;
        writer.into_inner()?;
        persist(file)
    };
    attempt().map_err(|error: io::Error| {
        io::Error::new(error.kind(), format!("cannot write {path}: {error}"))
    })
}

/// Makes a file or folder among the user's own, under a name that [`is_temporary`] knows.
pub fn temporary() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
    builder
}

pub fn is_temporary(name: &str) -> bool {
    name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX)
}

/// A temporary folder, which is removed when this value is dropped.
pub struct Scratch {
    pub path: Utf8PathBuf,
    _guard: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::under(&Utf8PathBuf::try_from(std::env::temp_dir()).map_err(Error::input_from)?)
    }

    pub fn under(parent: &Utf8Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        let guard = tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(parent)?;
        let path = guard.path().to_owned().try_into().map_err(Error::input_from)?;
        Ok(Self { path, _guard: guard })
    }

    pub fn new_folder(&self, name: &str) -> Result<Utf8PathBuf> {
        let folder = self.path.join(name);
        fs_err::create_dir(&folder)?;
        Ok(folder)
    }
}
