//! Isolates the load with namespaces. The current folder becomes the whole file system, there is no
//! network, and no other process is visible.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

use nix::libc;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, pivot_root};
use warpcheck_core::support::namespace::UserNamespace;

const NONE: Option<&str> = None;

/// Returns in a descendant of this process, which must have one thread.
pub fn enter(is_for_debugger: bool) -> io::Result<()> {
    UserNamespace::for_this_user().enter()?;
    let others = CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS;
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | others)?;
    if is_for_debugger {
        start_loopback()?;
    }
    continue_in_child()?;
    change_root(is_for_debugger)?;
    // The first process of a namespace ignores SIGABRT, so the load happens in the second.
    continue_in_child()?;
    // A nested user namespace takes away the right to undo the mounts.
    Ok(unshare(CloneFlags::CLONE_NEWUSER)?)
}

/// A debugger reaches its server through the namespace's own loopback interface, which starts down.
fn start_loopback() -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    // SAFETY: all zeros are a valid request, and it outlives the call that reads it.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS, &request)
    };
    Ok(nix::errno::Errno::result(result).map(drop)?)
}

fn change_root(is_for_debugger: bool) -> io::Result<()> {
    let folder = std::env::current_dir()?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    mount(Some(&folder), &folder, NONE, MsFlags::MS_BIND, NONE)?;
    std::env::set_current_dir(&folder)?;
    fs_err::create_dir_all("dev")?;
    for device in ["/dev/null", "/dev/zero", "/dev/urandom"] {
        fs_err::write(&device[1..], "")?;
        mount(Some(device), &device[1..], NONE, MsFlags::MS_BIND, NONE)?;
    }
    // A container that masks parts of /proc refuses a new one. The known back ends load without it.
    fs_err::create_dir_all("proc")?;
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    if is_for_debugger {
        // A debugger writes to /proc/PID/mem. The kernel's settings are left out, so it cannot write those.
        mount(Some("proc"), "proc", Some("proc"), flags, Some("subset=pid"))?;
        // Each session gives its program a terminal.
        fs_err::create_dir_all("dev/pts")?;
        let options = Some("newinstance,ptmxmode=0666");
        mount(Some("devpts"), "dev/pts", Some("devpts"), MsFlags::MS_NOSUID, options)?;
        fs_err::os::unix::fs::symlink("pts/ptmx", "dev/ptmx")?;
    } else {
        mount(Some("proc"), "proc", Some("proc"), flags | MsFlags::MS_RDONLY, NONE).ok();
    }
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    std::env::set_current_dir("/")
}

/// The parent waits, and ends as the child did.
fn continue_in_child() -> io::Result<()> {
    // SAFETY: the process has one thread.
    let ForkResult::Parent { child } = unsafe { fork() }? else {
        return Ok(set_pdeathsig(Signal::SIGKILL)?);
    };
    std::process::exit(match waitpid(child, None) {
        Ok(WaitStatus::Exited(_, code)) => code,
        Ok(WaitStatus::Signaled(_, signal, _)) => 128 + signal as i32,
        _ => 1,
    })
}
