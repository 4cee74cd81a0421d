//! A process that initialises CUDA on a GPU, and then only waits.
//!
//! The kernel driver sets a GPU up for its first CUDA process, and undoes that after its last. While
//! this one lives, the sessions between pay for neither. It makes no context, so it takes no turn on
//! the GPU, and no place under an exclusive compute mode.

use std::io::{self, PipeWriter};
use std::time::Duration;

use super::{Gpu, visible_uuids};
use crate::support::{Result, tool};

/// The hidden command that runs [`serve_keep_alive`].
pub const KEEP_ALIVE_COMMAND: &str = "keep-cuda-alive";

/// On a GPU that has stopped working, a process can be stuck in the driver for good.
const EXIT_LIMIT: Duration = Duration::from_secs(2);

/// The process ends when this is dropped.
pub struct KeepAlive {
    process: duct::Handle,
    /// It closes even if the harness is killed, and the process then ends by itself.
    _input: PipeWriter,
}

impl KeepAlive {
    /// Does not wait for CUDA, since a session loses nothing by starting meanwhile.
    pub fn start(gpu: &Gpu) -> Result<Self> {
        let (own, (reader, input)) = (tool::own_command()?, io::pipe()?);
        let arguments = own[1..].iter().map(String::as_str).chain([KEEP_ALIVE_COMMAND]);
        let command = duct::cmd(&own[0], arguments).env("CUDA_VISIBLE_DEVICES", gpu.name());
        let process = command.stdin_file(reader).stdout_null().stderr_null().unchecked().start()?;
        Ok(Self { process, _input: input })
    }
}

impl Drop for KeepAlive {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait_timeout(EXIT_LIMIT).ok();
    }
}

/// Returns when the input closes, or at once if CUDA does not start.
pub fn serve_keep_alive() -> Result<()> {
    if visible_uuids().is_some() {
        io::copy(&mut io::stdin(), &mut io::sink())?;
    }
    Ok(())
}
