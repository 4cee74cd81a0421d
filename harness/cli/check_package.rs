//! `warpcheck check-package`.

use crate::support::{Exit, Result};

/// Check a set of driver packages, or a folder
#[derive(clap::Args)]
pub struct Args {}

pub fn main(_args: Args) -> Result<Exit> {
    unimplemented!()
}
