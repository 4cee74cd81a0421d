//! Runs a compiler or another tool to its end, to a time limit, or until a stop is asked for.

use std::io::Seek;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::{Error, KeptOutput, Result, interrupt};

/// Long enough for `--version` on a loaded machine.
pub const QUESTION_TIME: Duration = Duration::from_secs(20);

pub struct Finished {
    /// `None` if the tool could not start, or ran out of time.
    pub status: Option<ExitStatus>,
    /// stdout and stderr together, as [`KeptOutput`] keeps them.
    pub output: String,
}

pub fn run(command: &duct::Expression, limit: Duration) -> Result<Finished> {
    // A file, because a pipe would stay open for as long as any process that the tool forked.
    let mut log = tempfile::tempfile()?;
    let logged = command.stdin_null().stderr_to_stdout().stdout_file(log.try_clone()?).unchecked();
    // nvcc starts a dozen programs, and all of them must end with it.
    let grouped = logged.before_spawn(|command| {
        command.process_group(0);
        Ok(())
    });
    let running = match grouped.start() {
        Ok(running) => running,
        Err(error) => {
            return Ok(Finished { status: None, output: format!("cannot start: {error}") });
        }
    };
    let (start, mut status) = (Instant::now(), None);
    while status.is_none() && start.elapsed() < limit && interrupt::check().is_ok() {
        status = running.wait_timeout(interrupt::POLL)?.map(|output| output.status);
    }
    // The group is already empty, unless the tool was cut short or has left a child behind.
    killpg(Pid::from_raw(running.pids()[0].cast_signed()), Signal::SIGKILL).ok();
    running.wait()?;
    interrupt::check()?;
    let mut output = KeptOutput::default();
    log.rewind()?;
    std::io::copy(&mut log, &mut output)?;
    Ok(Finished { status, output: output.into_text() })
}

/// The command that starts this program again. In a sandbox, its own loader may have started it.
pub fn own_command() -> Result<Vec<String>> {
    let own = Utf8PathBuf::try_from(std::env::current_exe()?).map_err(Error::input_from)?;
    Ok(match own.parent().filter(|_| own.ends_with("ld.so")) {
        Some(folder) => {
            let program = folder.join("warpcheck").into();
            vec![own.to_string(), "--library-path".into(), folder.to_string(), program]
        }
        None => vec![own.into()],
    })
}
