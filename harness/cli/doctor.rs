//! `warpcheck doctor`.

use crate::support::{Exit, Result};

/// Check this machine, with no container and no download
#[derive(clap::Args)]
pub struct Args {}

pub fn main(_args: Args) -> Result<Exit> {
    unimplemented!()
}
