//! The small program inside each sandbox, and the harness's end of the line to it.
//!
//! The agent is warpcheck itself, started with its own loader and libraries so that it runs in
//! any image. It starts the debugger, keeps the channels apart, reads `/proc`, and ends every
//! process that descends from it: an engine cannot kill an exec, and the back end forks away.
//! When its input closes it does the same and exits, so a killed harness leaves nothing behind.

mod client;
mod files;
mod load;
mod processes;
mod protocol;
mod serve;
mod spawn;

pub use client::{Agent, Ran, Wire};
pub use files::prepare_lock;
pub use load::Load;
pub use protocol::*;
pub use serve::serve;
