//! `warpcheck cache`.

use std::time::Duration;

use indicatif::{HumanBytes, HumanDuration};
use serde_json::json;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::{Exit, Result};
use warpcheck_provision::provision::cache::{Cache, EntryInfo};
use warpcheck_provision::provision::cache_folder;

use super::{print, print_json};

const EXAMPLES: &str = "\
Examples:
  warpcheck cache                         List the entries of the cache
  warpcheck cache prune                   Remove entries not used for 30 days
  warpcheck cache prune --older-than 7d
  warpcheck cache prune --all

The cache is in WARPCHECK_CACHE, or else in ~/.cache/warpcheck.";

/// Show or prune the cache
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Args {
    /// Print the entries as JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove entries, except those that a running command uses
    #[command(after_help = EXAMPLES)]
    Prune {
        /// Remove entries that have not been used for this long, such as 12h or 7d
        #[arg(long, value_name = "AGE", default_value = "30d")]
        older_than: humantime::Duration,
        /// Remove everything, and forget which release each version resolved to
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
    },
}

pub fn main(args: Args) -> Result<Exit> {
    let folder = cache_folder()?;
    let cache = Cache::at(&folder);
    match args.action {
        Some(Action::Prune { older_than, all }) => prune(&cache, (!all).then_some(*older_than))?,
        None if args.json => {
            let entries: Vec<_> = cache.list()?.iter().map(as_json).collect();
            print_json(&json!({ "folder": folder, "entries": entries }))?;
        }
        None => {
            let entries = cache.list()?;
            print(format_args!("{}{} in {folder}\n", table(&entries), total(&entries)))?;
        }
    }
    Ok(Exit::Ok)
}

fn prune(cache: &Cache, idle: Option<Duration>) -> Result<()> {
    let (removed, kept) = cache.prune(idle)?;
    print(format_args!("Removed {}; kept {}\n", total(&removed), total(&kept)))?;
    match kept.iter().filter(|entry| entry.in_use).count() {
        0 => Ok(()),
        count => print(format_args!("Live runs use {count} of the entries that were kept\n")),
    }
}

fn table(entries: &[EntryInfo]) -> String {
    let heading = entries.first().map(|_| ["KIND", "SIZE", "LAST USED", "WHAT"].map(String::from));
    let rows = entries.iter().map(|entry| {
        let ago = format!("{} ago", HumanDuration(entry.idle()));
        let used = if entry.in_use { "in use".to_owned() } else { ago };
        [kind(entry), HumanBytes(entry.bytes).to_string(), used, entry.title.clone()]
    });
    let rows: Vec<_> = heading.into_iter().chain(rows).map(Vec::from).collect();
    Table::new(&rows).right_aligned(1).text()
}

fn total(entries: &[EntryInfo]) -> String {
    let bytes = HumanBytes(entries.iter().map(|entry| entry.bytes).sum());
    let noun = if entries.len() == 1 { "entry" } else { "entries" };
    format!("{} {noun} ({bytes})", entries.len())
}

fn kind(entry: &EntryInfo) -> String {
    entry.kind.map_or_else(|| "damaged".to_owned(), |kind| kind.to_string())
}

fn as_json(entry: &EntryInfo) -> serde_json::Value {
    json!({
        "kind": kind(entry),
        "title": entry.title,
        "bytes": entry.bytes,
        "idle_seconds": entry.idle().as_secs(),
        "in_use": entry.in_use,
    })
}
