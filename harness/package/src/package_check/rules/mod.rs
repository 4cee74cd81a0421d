//! The rules that a set of packages must meet. None of them runs any of the packages' code.

pub mod backend;
pub mod damage;
mod dependencies;
mod files;
mod installable;
pub mod interpreter;
pub mod libraries;
pub mod programs;
pub mod pull_in;
