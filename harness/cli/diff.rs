//! `warpcheck diff`.

use crate::support::{Exit, Result};

/// Compare two runs
#[derive(clap::Args)]
pub struct Args {}

pub fn main(_args: Args) -> Result<Exit> {
    unimplemented!()
}
