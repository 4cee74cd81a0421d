//! Where this machine's dynamic loader finds a library.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};

use crate::binary::{Elf, follow_needed};
use crate::support::proc;

pub struct Loader {
    /// `LD_LIBRARY_PATH`.
    library_path: Vec<Utf8PathBuf>,
    /// What `ld.so.cache` lists, for every architecture.
    cached: Vec<Utf8PathBuf>,
    /// The loader's built-in folders.
    default_folders: Vec<Utf8PathBuf>,
    /// warpcheck's own binary. Only libraries for the same processor count.
    own: Elf,
}

/// A program's libraries, direct and indirect.
#[derive(Debug, Default)]
pub struct Closure {
    /// The path of each library, by soname.
    pub found: BTreeMap<String, Utf8PathBuf>,
    pub missing: Vec<String>,
}

impl Loader {
    pub fn of_host() -> &'static Self {
        static HOSTS: LazyLock<Loader> = LazyLock::new(Loader::read);
        &HOSTS
    }

    fn read() -> Self {
        let variable = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
        let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
        let mut default_folders =
            vec![format!("/lib/{triplet}").into(), format!("/usr/lib/{triplet}").into()];
        default_folders.extend(["/lib64", "/usr/lib64", "/lib", "/usr/lib"].map(Utf8PathBuf::from));
        // The loader also searches the C library's own folder, which matters on NixOS.
        let paths = proc::mapped_files("self").into_iter().map(|file| file.path);
        let system =
            paths.filter(|path| path.file_name().is_some_and(|name| name.starts_with("lib")));
        default_folders.extend(system.filter_map(|path| Some(path.parent()?.to_owned())));
        Self {
            library_path: variable
                .split(':')
                .filter(|dir| !dir.is_empty())
                .map(Into::into)
                .collect(),
            cached: paths_in_cache(&cache).unwrap_or_default(),
            default_folders,
            own: Elf::read("/proc/self/exe").unwrap_or_default(),
        }
    }

    /// The file that `dlopen(soname)` would open, with its links unresolved.
    pub fn find(&self, soname: &str) -> Option<Utf8PathBuf> {
        Some(self.find_from(soname, &[])?.0)
    }

    /// Every library that is loaded with `file`. This reads the files, and does not run `ldd`.
    pub fn closure(&self, file: &Utf8Path) -> io::Result<Closure> {
        self.closure_from(file, Vec::new())
    }

    /// As [`Self::closure`], with folders that are searched before all others.
    pub fn closure_from(
        &self,
        file: &Utf8Path,
        mut inherited: Vec<Utf8PathBuf>,
    ) -> io::Result<Closure> {
        let mut closure = Closure::default();
        let start = (file.canonicalize_utf8()?, Elf::read(file)?);
        let find = |(path, elf): &(Utf8PathBuf, Elf), sonames: Vec<&String>| {
            inherited.extend(
                elf.run_path_from(path.parent().map_or("/", Utf8Path::as_str)).map(Into::into),
            );
            let mut libraries = Vec::new();
            for soname in sonames {
                match self.find_from(soname, &inherited) {
                    Some(library) => {
                        closure.found.insert(soname.clone(), library.0.clone());
                        libraries.push(library);
                    }
                    None => closure.missing.push(soname.clone()),
                }
            }
            libraries
        };
        follow_needed(start, |(_, elf)| elf, find);
        Ok(closure)
    }

    fn find_from(&self, soname: &str, run_path: &[Utf8PathBuf]) -> Option<(Utf8PathBuf, Elf)> {
        let inside = |folder: &Utf8PathBuf| folder.join(soname);
        let cached = self.cached.iter().filter(|path| path.file_name() == Some(soname)).cloned();
        let first = run_path.iter().chain(&self.library_path).map(inside);
        first
            .chain(cached)
            .chain(self.default_folders.iter().map(inside))
            .filter_map(|path| Elf::read(&path).ok().map(|elf| (path, elf)))
            .find(|(_, elf)| elf.fits(&self.own))
    }
}

/// The libraries in an `ld.so.cache`, in the loader's order. `ldconfig -p` would list them too, but
/// a small image has no ldconfig, while the container toolkit still gives it a cache.
fn paths_in_cache(file: &[u8]) -> Option<Vec<Utf8PathBuf>> {
    // These are the sizes and offsets of glibc's `cache_file_new` and `file_entry_new`.
    const HEADER_SIZE: usize = 48;
    const COUNT: usize = 20;
    const ENTRY_SIZE: usize = 24;
    const PATH: usize = 8;

    // Before glibc 2.32, a table in an older format comes first.
    let cache = &file[memchr::memmem::find(file, b"glibc-ld.so.cache1.1")?..];
    let number = |at: usize| Some(u32::from_ne_bytes(*cache.get(at..)?.first_chunk()?) as usize);
    let path = |entry: usize| {
        let text = cache.get(number(HEADER_SIZE + entry * ENTRY_SIZE + PATH)?..)?;
        Some(CStr::from_bytes_until_nul(text).ok()?.to_string_lossy().into_owned().into())
    };
    (0..number(COUNT)?).map(path).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn a_cache_is_read_as_ldconfig_lists_it(#[values("new", "compat")] format: &str) {
        let folder = crate::support::files::Scratch::new().unwrap();
        let file = folder.path.join("cache");
        // With -X it changes no links.
        duct::cmd!("/sbin/ldconfig", "-X", "-c", format, "-C", &file).run().unwrap();
        let listing = duct::cmd!("/sbin/ldconfig", "-p", "-C", &file).read().unwrap();
        let listed =
            Vec::from_iter(listing.lines().filter_map(|it| Some(it.split_once(" => ")?.1)));
        let cache = std::fs::read(&file).unwrap();
        assert!(listed.iter().any(|path| path.ends_with("libc.so.6")));
        assert_eq!(paths_in_cache(&cache).unwrap(), listed);
        assert_eq!(paths_in_cache(&cache[..cache.len() / 4]), None);
        assert_eq!(paths_in_cache(b""), None);
    }
}
