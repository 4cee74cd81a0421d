//! The agent's work on files.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use nix::sys::statvfs::{FsFlags, statvfs};
use tempfile::TempDir;
use warpcheck_core::binary::fatbin;
use warpcheck_core::support::{Stamp, digest};

use super::{Change, DeviceCode, Inside, Library};

/// The variables that the harness builds on or judges. Others may hold secrets.
const VARIABLES: [&str; 5] =
    ["PATH", "LD_LIBRARY_PATH", "TMPDIR", "CUDBG_USE_LEGACY_DEBUGGER", "CUDBG_INJECTION_PATH"];

pub fn new_folder(parent: &Path) -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("warpcheck-").tempdir_in(parent)?;
    fs_err::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
    Ok(folder)
}

/// A folder for the agent's own files. The agent must work even where `TMPDIR` is unusable, so that
/// it can report that fault.
pub fn usable_tmpdir() -> PathBuf {
    let usual = [std::env::temp_dir(), "/tmp".into()];
    let sound = usual.into_iter().find(|folder| tmpdir_flaw(folder).is_none());
    // A container with a read-only root still has /dev/shm.
    let mut others = ["/tmp", "/var/tmp", "/dev/shm"].into_iter().map(PathBuf::from);
    sound.or_else(|| others.find(|folder| try_to_write(folder).is_ok())).unwrap_or("/tmp".into())
}

/// A full disk may still have room for a folder but not for a file, and the back end then hangs.
fn try_to_write(folder: &Path) -> io::Result<()> {
    std::fs::write(new_folder(folder)?.path().join("trial"), [0; 4096])
}

fn tmpdir_flaw(folder: &Path) -> Option<String> {
    let flaw = match try_to_write(folder) {
        Err(error) => format!("cannot be written ({})", error.kind()),
        Ok(_) if statvfs(folder).ok()?.flags().contains(FsFlags::ST_NOEXEC) => {
            "is mounted noexec".to_owned()
        }
        Ok(_) => return None,
    };
    Some(format!("the temporary folder {} {flaw}", folder.display()))
}

pub fn look(home: &Utf8Path) -> Inside {
    let devices = Utf8Path::new("/dev").read_dir_utf8().into_iter().flatten().flatten();
    let is_gpu_node = |name: &str| {
        ["nvidia", "nvhost", "nvgpu", "nvmap", "dxg"].iter().any(|start| name.starts_with(start))
    };
    let nodes = devices.filter(|entry| is_gpu_node(entry.file_name())).filter_map(|entry| {
        let group = entry.metadata().ok()?.gid();
        Some((entry.into_path(), group))
    });
    let variable = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    // In a user namespace with one id, root is an ordinary user who can become no other.
    let is_only_user = read("/proc/self/uid_map").split_whitespace().skip(2).eq(["1"]);
    Inside {
        home: home.to_owned(),
        is_root: nix::unistd::geteuid().is_root() && !is_only_user,
        env: VARIABLES.into_iter().filter_map(variable).collect(),
        nodes: nodes.collect(),
        os_release: read("/etc/os-release"),
        tmpdir_flaw: tmpdir_flaw(&std::env::temp_dir()),
        ptrace_scope: read("/proc/sys/kernel/yama/ptrace_scope").trim().parse().ok(),
    }
}

pub fn apply(change: &Change) -> io::Result<()> {
    let make_parent = |path: &Utf8Path| path.parent().map_or(Ok(()), fs_err::create_dir_all);
    match change {
        Change::Write { path, text } => make_parent(path).and_then(|()| fs_err::write(path, text)),
        // A cell is prepared twice if its debugger starts early, and again for each try.
        Change::Link { path, target } if path.read_link_utf8().is_ok_and(|it| it == *target) => {
            Ok(())
        }
        Change::Link { path, target } => {
            make_parent(path).and_then(|()| fs_err::os::unix::fs::symlink(target, path))
        }
        Change::Close(folder) => fs_err::set_permissions(folder, Permissions::from_mode(0o000)),
    }
}

/// The lock is on a folder, which any user can open and an engine can mount.
pub fn prepare_lock(folder: &Utf8Path) -> io::Result<()> {
    match std::fs::create_dir(folder) {
        Ok(()) => fs_err::set_permissions(folder, Permissions::from_mode(0o755)),
        Err(_) => Ok(()),
    }
}

pub fn lock(folder: &Utf8Path) -> io::Result<File> {
    prepare_lock(folder)?;
    let file = File::from(fs_err::File::open(folder)?);
    file.lock()?;
    Ok(file)
}

/// Each file is read once: a libcuda has a hundred megabytes.
pub fn hash(path: Utf8PathBuf) -> Library {
    /// The device, and the stamp.
    type Identity = (u64, Stamp);
    type Digest = Arc<OnceLock<Option<String>>>;
    static KNOWN: Mutex<BTreeMap<Identity, Digest>> = Mutex::new(BTreeMap::new());

    let real = path.canonicalize_utf8().unwrap_or_else(|_| path.clone());
    let sha256 = real.metadata().ok().and_then(|file| {
        let identity = (file.dev(), Stamp::of(&file));
        let known = Arc::clone(KNOWN.lock().ok()?.entry(identity).or_default());
        known.get_or_init(|| digest::of_file(&real).ok()).clone()
    });
    Library { path, real, sha256 }
}

pub fn device_code(paths: &[Utf8PathBuf]) -> Result<DeviceCode, String> {
    let read = paths.iter().map(fatbin::read).flatten_ok().filter_ok(|image| image.has_code);
    let images: Vec<_> = read.try_collect().map_err(|error| error.to_string())?;
    let architectures = |is_ptx| {
        let of_kind = images.iter().filter(|image| image.is_ptx == is_ptx);
        of_kind.map(|image| image.arch).sorted().dedup().collect()
    };
    Ok(DeviceCode {
        machine_code: architectures(false),
        ptx: architectures(true),
        has_debug_info: images.iter().any(|image| image.has_debug_info),
    })
}

#[cfg(test)]
mod tests {
    use warpcheck_core::support::files::Scratch;

    use super::*;

    #[test]
    fn a_link_can_be_made_again_but_not_be_turned() {
        let scratch = Scratch::new().unwrap();
        let path = scratch.path.join("nvrtc/libnvrtc.so");
        let link =
            |target: &str| apply(&Change::Link { path: path.clone(), target: target.into() });
        link("/one").unwrap();
        link("/one").unwrap();
        link("/other").unwrap_err();
        assert_eq!(path.read_link_utf8().unwrap(), "/one");
    }
}
