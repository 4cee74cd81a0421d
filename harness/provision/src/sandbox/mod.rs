//! Where a stack's sessions run: a container of an engine or of Apptainer, this machine, or
//! a machine that ssh reaches.

mod address;
mod apptainer;
mod capabilities;
mod cdi;
mod container;
mod docker_config;
mod engine;
mod engine_error;
mod fit;
mod image;
mod minimal;
mod mount;
mod payload;
mod provider;
mod spec;
mod ssh;
mod stream;
mod way;

pub use capabilities::Capabilities;
pub use mount::Mount;
pub use provider::{Provider, Sandbox};
pub use spec::{Faults, SandboxSpec};
