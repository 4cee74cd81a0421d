//! Compiles kernels with `nvcc -g -G`. A [`Compiler`] turns a recipe into commands, and an
//! [`Executor`] runs them, on this machine or inside a sandbox.

mod compiler;
mod executor;
mod nvcc;

pub use compiler::Compiler;
pub use executor::{Command, Completed, Executor};
pub use nvcc::{HostCompiler, Nvcc, installed_host_compilers};
