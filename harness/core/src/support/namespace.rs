//! User namespaces, in which an ordinary user may mount.

use std::io;

use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};

/// A user namespace in which this process keeps its user and group.
pub struct UserNamespace {
    maps: [(&'static str, String); 3],
}

impl UserNamespace {
    pub fn for_this_user() -> Self {
        let (user, group) = (geteuid(), getegid());
        let maps = [
            ("/proc/self/setgroups", "deny".to_owned()),
            ("/proc/self/uid_map", format!("{user} {user} 1")),
            ("/proc/self/gid_map", format!("{group} {group} 1")),
        ];
        Self { maps }
    }

    /// The process must have one thread. This only makes system calls, so it can follow a `fork`.
    pub fn enter(&self) -> io::Result<()> {
        unshare(CloneFlags::CLONE_NEWUSER)?;
        self.maps.iter().try_for_each(|(file, text)| std::fs::write(file, text))
    }
}
