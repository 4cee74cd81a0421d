//! The `minimal` image: this machine's own shell and C library, with no registry.

use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::binary::Elf;
use warpcheck_core::catalogue::libraries::C_LIBRARY;
use warpcheck_core::probe::Loader;

use super::mount;

/// The compiler's run-time libraries, which a user's program may expect of any system.
const COMPILER_LIBRARIES: [&str; 2] = ["libgcc_s.so.1", "libstdc++.so.6"];

const TEXTS: [(&str, &str); 4] = [
    ("etc/passwd", "root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n"),
    ("etc/group", "root:x:0:\nnogroup:x:65534:\n"),
    // The container toolkit adds the driver's folders here, and runs the host's ldconfig.
    ("etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n"),
    // Before 1.18, the container toolkit writes a loader cache only where it finds one.
    ("etc/ld.so.cache", ""),
];

/// The root file system as an archive, the same for the same libraries.
pub fn archive(loader: &Loader, omitted_library: Option<&str>) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut add = |path: &str, mode, contents: Option<&[u8]>| {
        let kind = contents.map_or(tar::EntryType::Directory, |_| tar::EntryType::Regular);
        let contents = contents.unwrap_or_default();
        let mut header = mount::header(kind, mode, contents.len());
        archive.append_data(&mut header, path.trim_start_matches('/'), contents)
    };
    let files = files(loader, omitted_library)?;
    let paths = files
        .keys()
        .map(Utf8PathBuf::as_path)
        .chain(["/etc/ld.so.conf.d/x", "/usr/bin/x"].map(Utf8Path::new));
    let folders: std::collections::BTreeSet<_> =
        paths.flat_map(|path| path.ancestors().skip(1)).collect();
    for folder in folders.into_iter().filter(|folder| *folder != "/") {
        add(folder.as_str(), 0o755, None)?;
    }
    add("tmp", 0o1777, None)?;
    for (path, text) in TEXTS {
        add(path, 0o644, Some(text.as_bytes()))?;
    }
    for (path, source) in &files {
        add(path.as_str(), 0o755, Some(&fs_err::read(source)?))?;
    }
    archive.into_inner()
}

/// The source of each file, by its path in the image.
fn files(
    loader: &Loader,
    omitted_library: Option<&str>,
) -> io::Result<BTreeMap<Utf8PathBuf, Utf8PathBuf>> {
    let shell = Utf8Path::new("/bin/sh");
    let mut libraries = loader.closure(shell)?.found;
    // A copied debugger brings no part of the C library, and the driver opens some parts by name.
    let names = C_LIBRARY.into_iter().chain(COMPILER_LIBRARIES);
    libraries.extend(names.filter_map(|name| Some((name.into(), loader.find(name)?))));
    libraries.retain(|name, _| Some(name.as_str()) != omitted_library);
    // The image's loader cache is empty, so all go where the loader looks by itself: beside libc.
    let folder = libraries.get("libc.so.6").and_then(|libc| libc.parent()).map(Utf8Path::to_owned);
    let folder = folder.ok_or_else(|| io::Error::other("this machine has no GNU C library"))?;
    let mut files: BTreeMap<_, _> =
        libraries.into_iter().map(|(name, source)| (folder.join(name), source)).collect();
    let as_they_are = [shell.to_owned(), "/etc/os-release".into()].into_iter();
    let as_they_are = as_they_are.chain(Elf::read(shell)?.interpreter.map(Into::into));
    files.extend(as_they_are.filter(|path| path.exists()).map(|path| (path.clone(), path)));
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_what_a_distributions_debugger_and_an_older_container_toolkit_need() {
        let bytes = archive(Loader::of_host(), None).unwrap();
        let mut archive = tar::Archive::new(&bytes[..]);
        let entries = archive.entries().unwrap();
        let paths: Vec<_> = entries.map(|it| it.unwrap().path().unwrap().into_owned()).collect();
        // Debian's cuda-gdb needs libresolv by way of debuginfod, curl and Kerberos.
        for name in ["libresolv.so.2", "libanl.so.1", "libutil.so.1", "etc/ld.so.cache"] {
            assert!(paths.iter().any(|path| path.ends_with(name)), "no {name} in {paths:?}");
        }
    }
}
