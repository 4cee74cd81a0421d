//! Recognises NVIDIA's driver libraries, and reads their versions.

use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use object::{Object, ObjectSection, ReadCache};
use regex::bytes::Regex;
use serde::Deserialize;

use crate::support::Version;

pub const LIBCUDA: &str = "libcuda.so.1";
/// The driver's debugger back end. libcuda opens it by name, so no dependency list shows it.
pub const BACKEND: &str = "libcudadebugger.so.1";
/// The first driver branch that has the back end as a library of its own.
pub const FIRST_BACKEND_BRANCH: u32 = 520;

/// Whether `path` names a libcuda, by its soname or by its versioned file.
pub fn is_libcuda(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("libcuda.so"))
}

/// Whether `path` names the back end, by its soname or by its versioned file.
pub fn is_backend(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("libcudadebugger.so"))
}

/// The version in a name such as `libcuda.so.580.65.06`.
pub fn version_in_name(path: &str) -> Option<Version> {
    let version: Version = path.rsplit_once(".so.")?.1.parse().ok()?;
    (version.major() >= 100 && version.parts().len() > 1).then_some(version)
}

/// The version in a libcuda's strings. The file has unrelated version numbers too, so only the one
/// in a certain path counts. The back end has no version string.
pub fn version_in_libcuda(mut library: impl Read) -> io::Result<Option<Version>> {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"nvidia-application-profiles-([0-9.]{5,20})-rc").expect("a constant pattern")
    });
    const OVERLAP: usize = 64;
    let mut window = Vec::new();
    while library.by_ref().take(1 << 20).read_to_end(&mut window)? > 0 {
        if let Some(found) = MARKER.captures(&window) {
            return Ok(String::from_utf8_lossy(&found[1]).parse().ok());
        }
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    Ok(None)
}

/// The version of the libcuda at `path`: from the name that it links to, or else from its strings.
pub fn libcuda_version(path: impl AsRef<Path>) -> io::Result<Option<Version>> {
    let real = fs_err::canonicalize(path.as_ref())?;
    match version_in_name(&real.to_string_lossy()) {
        Some(version) => Ok(Some(version)),
        None => version_in_libcuda(fs_err::File::open(real)?),
    }
}

/// The kernel module branches that a forward-compatibility libcuda accepts. Other builds of
/// libcuda have no such note, and need the module of their own version.
pub fn accepted_modules(libcuda: impl AsRef<Path>) -> Option<Vec<u32>> {
    compat_note(libcuda).map(|note| note.driver)
}

/// The release of CUDA that a forward-compatibility libcuda is for.
pub fn compat_cuda_version(libcuda: impl AsRef<Path>) -> Option<Version> {
    compat_note(libcuda)?.cuda_version?.parse().ok()
}

#[derive(Deserialize)]
struct CompatNote {
    driver: Vec<u32>,
    #[serde(rename = "CUDA version")]
    cuda_version: Option<String>,
}

fn compat_note(libcuda: impl AsRef<Path>) -> Option<CompatNote> {
    let data = ReadCache::new(std::fs::File::open(libcuda).ok()?);
    let file = object::File::parse(&data).ok()?;
    let note = file.section_by_name(".note.cuda.fwd_compatibility")?.data().ok()?;
    let json = &note[memchr::memmem::find(note, b"NVIDIA")?..];
    let json = json.iter().copied().skip_while(|byte| *byte != b'{').filter(|byte| *byte != 0);
    serde_json::from_slice(&json.collect::<Vec<_>>()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_soname_is_no_version() {
        assert_eq!(version_in_name("/lib/libcuda.so.570.144").unwrap().as_str(), "570.144");
        assert_eq!(version_in_name("libcuda.so.1"), None);
        assert_eq!(version_in_name("libcuda.so.1.1"), None);
    }

    #[test]
    fn finds_the_marker_across_reads_and_ignores_other_versions() {
        let mut library = b"535.54.02".to_vec();
        library.resize((1 << 20) - 30, 0);
        library.extend(b"nvidia-application-profiles-595.45.04-rc");
        assert_eq!(version_in_libcuda(&library[..]).unwrap().unwrap().as_str(), "595.45.04");
    }
}
