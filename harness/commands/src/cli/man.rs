//! `warpcheck man`.

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::support::files::{self, Scratch};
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
    // `help` has no page, so no page may cite one.
    let program = program.disable_help_subcommand(true);
    if let Some(folder) = args.dir {
        return write_pages(program, &folder).map(|()| Exit::Ok);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(program).render(&mut page)?;
    super::print(String::from_utf8_lossy(&page)).map(|()| Exit::Ok)
}

fn write_pages(program: clap::Command, folder: &Utf8Path) -> Result<()> {
    let scratch = Scratch::new()?;
    clap_mangen::generate_to(program, &scratch.path)?;
    let pages = scratch.path.read_dir_utf8()?.collect::<Result<Vec<_>, _>>()?;
    for page in &pages {
        let title = format!("\n.TH {} 1 ", page.path().file_stem().unwrap_or_default());
        let is_own = |path: &Utf8Path| files::read_text(path).is_ok_and(|it| it.contains(&title));
        files::check_replaceable(&folder.join(page.file_name()), "that page", is_own)?;
    }
    for page in &pages {
        files::replace(&folder.join(page.file_name()), fs_err::read(page.path())?)?;
    }
    Ok(())
}
