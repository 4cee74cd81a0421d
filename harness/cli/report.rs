//! `warpcheck report`.

use crate::support::{Exit, Result};

/// Render stored runs
#[derive(clap::Args)]
pub struct Args {}

pub fn main(_args: Args) -> Result<Exit> {
    unimplemented!()
}
