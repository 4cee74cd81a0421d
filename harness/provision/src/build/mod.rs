//! Compiles kernels with `nvcc -g -G`. A [`Compiler`] turns a recipe into commands, and an
//! [`Executor`] runs them, on this machine or inside a sandbox.

mod compiler;
mod executor;
mod inputs;
mod nvcc;
mod project;
mod source_folder;

pub use compiler::Compiler;
pub use executor::{Command, Completed, Executor, Local};
pub use inputs::Inputs;
pub use nvcc::{HostCompiler, Nvcc, installed_host_compilers};
pub use project::{BUILT, FailedBuild, ProjectJob, Toolchain};
pub use source_folder::SourceFolder;
