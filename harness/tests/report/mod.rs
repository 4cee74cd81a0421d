//! `report`, `diff` and `merge`, the page in a real browser, and the scripts of `ci/`.

mod browser;
pub mod cluster;
mod commands;
mod formats;
mod kubernetes;
mod length;
mod nights;
mod nodes;
mod page;
mod publish;
mod reproducer;
mod reuse;
mod runs;
mod scenarios;
mod slurm;
mod stored_reports;
mod two_stacks;
