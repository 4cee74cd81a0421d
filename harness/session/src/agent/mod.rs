//! The small program inside each sandbox, and the harness's connection to it.
//!
//! The agent is warpcheck itself, started with its own loader and libraries so that it runs in any
//! image. It starts the debugger, keeps the output channels apart, and reads `/proc`. It also ends
//! every process that descends from it, because Docker cannot kill a process started with `exec`,
//! and libcudadebugger starts a helper process that outlives its parent. When the agent's input
//! closes it ends them all and exits, so a killed harness leaves nothing behind.

mod client;
mod copies;
mod cores;
mod emit;
mod files;
mod load;
mod processes;
mod protocol;
mod serve;
mod spawn;
mod statx;
mod working_copy;

pub use client::{Agent, Ran, Wire};
pub use files::prepare_lock;
pub use load::Load;
pub use protocol::*;
pub use serve::serve;
pub use warpcheck_core::support::tool::own_command;
