//! `warpcheck merge`.

use crate::support::{Exit, Result};

/// Join runs of several hosts or shards
#[derive(clap::Args)]
pub struct Args {}

pub fn main(_args: Args) -> Result<Exit> {
    unimplemented!()
}
