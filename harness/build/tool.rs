//! Runs a compiler or another tool to its end, or until a stop is asked for.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::{Result, interrupt};

/// Long enough for `--version` on a loaded machine.
pub const QUESTION_TIME: Duration = Duration::from_secs(20);
/// How much of a tool's output is kept.
const OUTPUT_LIMIT: u64 = 64 << 10;

pub struct Finished {
    /// `None` if it could not start, or was killed, or ran out of time.
    pub code: Option<i32>,
    /// stdout and stderr together.
    pub output: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }
}

pub fn run(command: &mut Command, limit: Duration) -> Result<Finished> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    // nvcc starts a dozen programs, and all of them must end with it.
    let mut child = match command.process_group(0).spawn() {
        Ok(child) => child,
        Err(error) => {
            let output = format!("cannot start {}: {error}", command.get_program().display());
            return Ok(Finished { code: None, output });
        }
    };
    let status = wait(&mut child, limit);
    if !matches!(status, Ok(Some(_))) {
        // It may have ended by itself just now.
        killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL).ok();
        child.wait()?;
    }
    let code = status?.and_then(|status| status.code());
    let mut output = Vec::new();
    log.rewind()?;
    log.take(OUTPUT_LIMIT).read_to_end(&mut output)?;
    Ok(Finished { code, output: String::from_utf8_lossy(&output).into_owned() })
}

fn wait(child: &mut Child, limit: Duration) -> Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        pause(start)?;
    }
    Ok(None)
}

/// One sleep of a wait that began at `start`: short at first, so that a short wait ends soon.
pub fn pause(start: Instant) -> Result<()> {
    std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), interrupt::POLL));
    interrupt::check()
}
