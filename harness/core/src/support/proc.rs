//! What `/proc` says of a process. One that has gone by now gives nothing.

use camino::Utf8PathBuf;
use procfs_core::FromRead;
pub use procfs_core::process::Stat;
use procfs_core::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps, Schedstat};

/// A name that is not UTF-8 must not hide the rest of the file.
pub fn read(path: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

fn parse<T: FromRead>(path: &str) -> Option<T> {
    T::from_read(read(path).as_bytes()).ok()
}

pub fn stat(pid: u32) -> Option<Stat> {
    parse(&format!("/proc/{pid}/stat"))
}

/// Each process of `/proc`, or each thread of `/proc/PID/task`.
pub fn tasks_in(folder: &str) -> Vec<Stat> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    ids.filter_map(|id| parse(&format!("{folder}/{id}/stat"))).collect()
}

/// How many nanoseconds the main thread has been ready to run with no processor.
pub fn run_delay(pid: u32) -> Option<u64> {
    parse(&format!("/proc/{pid}/schedstat")).map(|it: Schedstat| it.run_delay)
}

pub struct MappedFile {
    pub path: Utf8PathBuf,
    pub is_code: bool,
}

/// A file is listed once for each of its mappings. `process` is an id, or `self`.
pub fn mapped_files(process: impl std::fmt::Display) -> Vec<MappedFile> {
    let file = |map: MemoryMap| {
        let MMapPath::Path(path) = map.pathname else { return None };
        let is_code = map.perms.contains(MMPermissions::EXECUTE);
        path.is_absolute().then_some(MappedFile { path: path.try_into().ok()?, is_code })
    };
    let maps = parse::<MemoryMaps>(&format!("/proc/{process}/maps"));
    maps.into_iter().flatten().filter_map(file).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_process_is_listed_with_its_parent_and_its_code() {
        let own =
            tasks_in("/proc").into_iter().find(|it| it.pid.cast_unsigned() == std::process::id());
        assert_eq!(own.unwrap().ppid.cast_unsigned(), std::os::unix::process::parent_id());
        let program = std::env::current_exe().unwrap();
        assert!(mapped_files("self").iter().any(|file| file.is_code && file.path == program));
    }
}
