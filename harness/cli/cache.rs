//! `warpcheck cache`.

use crate::support::{Exit, Result};

/// Show or prune the cache
#[derive(clap::Args)]
pub struct Args {}

pub fn main(_args: Args) -> Result<Exit> {
    unimplemented!()
}
