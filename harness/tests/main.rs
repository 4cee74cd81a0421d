//! Tests that run the real program as a user would, with real compilers, debuggers and packages.
#![allow(clippy::unwrap_used)]

mod bench;
mod common;
mod compat;
mod defects;
mod doctor;
mod explain;
mod explore;
mod first_pages;
mod init;
mod manual;
mod own_programs;
mod packages;
mod provision;
mod report;
mod run;
