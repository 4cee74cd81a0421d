//! Tells a build that the machine kept from finishing from one that its compiler refused. What the
//! build printed has no say in this, because it quotes the user's sources.

use std::collections::BTreeMap;

use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_core::support::{Error, Result};

use super::{Command, Completed, Executor};

/// The exit code of a shell whose command was ended by SIGKILL.
pub const KILLED: i32 = 128 + 9;

/// The state of the machine at the start of a build.
pub struct Machine {
    kills_for_memory: String,
}

impl Machine {
    pub fn before_build(executor: &mut (impl Executor + ?Sized)) -> Result<Self> {
        Ok(Self { kills_for_memory: ask(executor, "kills")?.output })
    }

    /// Fails if the machine explains why the command `failed`.
    pub fn check(&self, executor: &mut (impl Executor + ?Sized), failed: &Completed) -> Result<()> {
        let (what, advice) = if ask(executor, "kills")?.output != self.kills_for_memory {
            ("ran out of memory", "Free some memory, or build with fewer jobs.")
        } else if ask(executor, "room")?.exit_code != Some(0) {
            (
                "has no room to write",
                "Free some space in the cache (WARPCHECK_CACHE), TMPDIR or the sandbox.",
            )
        } else if ask(executor, "programs")?.exit_code != Some(0) {
            (
                "cannot run programs in its folder",
                "Point WARPCHECK_CACHE and TMPDIR at folders that are not mounted noexec.",
            )
        } else if matches!(failed.exit_code, None | Some(KILLED)) {
            ("was killed, ran out of time or did not start", "Check the free memory.")
        } else {
            return Ok(());
        };
        let message = format!("a build could not finish: it {what}\n{}", failed.output.trim());
        Err(Error::trouble(message.trim_end(), advice))
    }
}

fn ask(executor: &mut (impl Executor + ?Sized), question: &str) -> Result<Completed> {
    let argv = ["/bin/sh", "-c", include_str!("machine.sh"), "sh", question];
    let path = std::env::var("PATH").unwrap_or_default();
    let env = BTreeMap::from([("PATH".to_owned(), format!("/usr/bin:/bin:{path}"))]);
    executor.run(&Command { argv: argv.map(String::from).into(), env }, QUESTION_TIME)
}
