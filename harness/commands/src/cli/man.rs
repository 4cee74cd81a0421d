//! `warpcheck man`.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::support::{Error, Exit, Result, files};

use crate::manual::{self, Page};

/// Print a manual page, or write them all
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpcheck man | man -l -
  warpcheck man scenario | man -l -
  warpcheck man --dir /usr/local/share/man/man1")]
pub struct Args {
    /// A command, `config` or `scenario`
    #[arg(conflicts_with = "dir")]
    page: Option<String>,
    /// Write every page here. If DIR is named man1, the file formats go to the man5 beside it
    #[arg(long, value_name = "DIR")]
    dir: Option<Utf8PathBuf>,
}

pub fn main(args: Args, program: clap::Command) -> Result<Exit> {
    let pages = manual::pages(program)?;
    if let Some(folder) = args.dir {
        return write(&pages, &folder).map(|()| Exit::Ok);
    }
    let topic = |page: &Page| page.name.strip_prefix("warpcheck-").map(str::to_owned);
    match pages.iter().find(|page| topic(page) == args.page) {
        Some(page) => super::print(&page.roff).map(|()| Exit::Ok),
        None => {
            let topics = pages.iter().filter_map(topic).sorted().join(", ");
            Err(Error::input(format!("there is no such manual page; there are: {topics}")))
        }
    }
}

fn write(pages: &[Page], folder: &Utf8Path) -> Result<()> {
    let path = |Page { name, section, .. }: &Page| {
        let folder = match folder.file_name() {
            Some("man1") => folder.with_file_name(format!("man{section}")),
            _ => folder.to_owned(),
        };
        folder.join(format!("{name}.{section}"))
    };
    for page in pages {
        let title = format!("\n.TH {} {} ", page.name, page.section);
        let is_own = |path: &Utf8Path| files::read_text(path).is_ok_and(|it| it.contains(&title));
        files::check_replaceable(&path(page), "that page", is_own)?;
    }
    Ok(pages.iter().try_for_each(|page| files::replace(&path(page), &page.roff))?)
}
