//! Tests that run the real program as a user would, with real compilers, debuggers and packages.
#![allow(clippy::unwrap_used, dead_code)]

mod common;
mod doctor;
mod explain;
mod packages;
mod provision;
mod report;
mod run;
