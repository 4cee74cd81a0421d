//! `warpcheck man`.

use camino::Utf8PathBuf;
use warpcheck_core::support::{Exit, Result};

/// Print the manual page, or write one for each command
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  warpcheck man | man -l -\n  warpcheck man --dir /usr/local/share/man/man1"
)]
pub struct Args {
    /// Write warpcheck.1, warpcheck-run.1 and the others here
    #[arg(long, value_name = "DIR")]
    dir: Option<Utf8PathBuf>,
}

pub fn main(args: Args, program: clap::Command) -> Result<Exit> {
    if let Some(folder) = args.dir {
        fs_err::create_dir_all(&folder)?;
        clap_mangen::generate_to(program, folder)?;
        return Ok(Exit::Ok);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(program).render(&mut page)?;
    super::print(String::from_utf8_lossy(&page)).map(|()| Exit::Ok)
}
