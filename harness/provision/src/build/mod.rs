//! Compiles kernels with `nvcc -g -G`. A [`Compiler`] turns a recipe into commands, and an
//! [`Executor`] runs them, on this machine or inside a sandbox.

mod compiler;
mod excerpt;
mod executor;
mod inputs;
mod machine;
mod nvcc;
mod opened;
mod project;
mod source_folder;
mod watch;

pub use compiler::Compiler;
pub use excerpt::first_error;
pub use executor::{Command, Completed, Executor, Local};
pub use inputs::Inputs;
pub use nvcc::{HostCompiler, Nvcc, installed_host_compilers};
pub use project::{BUILT, FOR_BUNDLE, FailedBuild, ProjectJob, Toolchain, named_by_command};
pub use source_folder::SourceFolder;
pub use watch::{WATCH_COMMAND, serve_watch};
