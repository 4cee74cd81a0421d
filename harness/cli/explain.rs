//! `warpcheck explain`.

use crate::support::{Exit, Result};

/// Name the cause in a cuda-gdb log
#[derive(clap::Args)]
pub struct Args {}

pub fn main(_args: Args) -> Result<Exit> {
    unimplemented!()
}
