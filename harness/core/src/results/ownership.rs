//! Tells which files in a run's folder warpcheck wrote. All paths are relative to that folder.
//!
//! `run.json` and the journal are known by their content, and a transcript by its name, which holds a
//! digest. Reproducers and bug reports invite editing, so they are known by their checksums.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::{Itertools, chain};
use regex::Regex;

use super::{FILE, JOURNAL, Journal};
use crate::model::{Cell, Explored, FoundDefect, Run};
use crate::support::{digest, files};

pub const TRANSCRIPTS: &str = "transcripts";
pub const MERGED_TRANSCRIPTS: &str = "merged-transcripts";
/// Where `bisect` keeps the run of each version.
pub const TRIES: &str = "tries";
/// The bug report of `bisect`.
pub const BUG_REPORT: &str = "issue.md";
pub const PREVIOUS: &str = "previous";
/// An empty file in [`PREVIOUS`]. A run that the user has put there lacks it.
pub const MARKER: &str = "kept-by-warpcheck";
/// In the format of `sha256sum`.
pub const CHECKSUMS: &str = "warpcheck.sha256";

/// The digest of each reproducer's files and of the bug report, by path.
pub type Checksums = BTreeMap<String, String>;

/// The first of a run's names that something of the user's has taken.
pub fn foreign_name(folder: &Utf8Path) -> Option<&'static str> {
    let is_foreign = |name: &&str| {
        let path = folder.join(name);
        let Ok(metadata) = path.symlink_metadata() else { return false };
        let is_own = match *name {
            FILE => metadata.is_file() && is_run(&path),
            JOURNAL => metadata.is_file() && Journal::has_header(&path),
            PREVIOUS => {
                metadata.is_dir() && (path.join(MARKER).is_file() || names_in(&path).is_empty())
            }
            _ => metadata.is_dir(),
        };
        !is_own
    };
    [FILE, JOURNAL, TRANSCRIPTS, MERGED_TRANSCRIPTS, PREVIOUS].into_iter().find(is_foreign)
}

/// A run that is cut short, or is of a newer format, still begins as every run does.
fn is_run(path: &Utf8Path) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\{\s*"format":\s*\d+,\s*"warpcheck":"#).expect("a constant pattern")
    });
    let mut start = Vec::new();
    let read = fs_err::File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    read.is_ok() && (start.is_empty() || START.is_match(&String::from_utf8_lossy(&start)))
        || Run::load(path).is_ok()
}

/// Every file of the run in `folder`, with `run.json` first.
pub fn all(folder: &Utf8Path) -> Vec<String> {
    let fixed = [FILE, JOURNAL, CHECKSUMS].map(String::from);
    let fixed = fixed.into_iter().filter(|name| is_plain_file(folder, name));
    let tries = tries(folder).into_iter().flat_map(|name| {
        all(&folder.join(&name)).into_iter().map(move |path| format!("{name}/{path}"))
    });
    fixed.chain(transcripts(folder)).chain(documents(folder).into_keys()).chain(tries).collect()
}

pub fn transcripts(folder: &Utf8Path) -> Vec<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[a-zA-Z0-9-]*-[0-9a-f]{12}(-\d+)?(\.(try)?\d+|\.shared)?\.mi$")
            .expect("a constant pattern")
    });
    let mut found = Vec::new();
    for parent in [TRANSCRIPTS, MERGED_TRANSCRIPTS] {
        let names = names_in(&folder.join(parent)).into_iter().filter(|name| NAME.is_match(name));
        found.extend(names.map(|name| format!("{parent}/{name}")));
    }
    found.retain(|path| is_plain_file(folder, path));
    found
}

/// The transcripts that a cell refers to.
pub fn transcripts_of(cell: &Cell) -> impl Iterator<Item = &String> {
    chain(&cell.tries, &cell.shared_try).flat_map(|one| &one.transcript).chain(&cell.transcript)
}

/// The temporary files of a command that was killed.
pub fn leftovers(folder: &Utf8Path) -> Vec<String> {
    let in_parent = |parent: &str| {
        let names = names_in(&folder.join(parent)).into_iter();
        let names = names.filter(|name| files::is_temporary(name));
        names.map(|name| Utf8Path::new(parent).join(name).into_string()).collect_vec()
    };
    ["", TRANSCRIPTS].into_iter().flat_map(in_parent).collect()
}

/// The folders of the versions that a bisection has run.
fn tries(folder: &Utf8Path) -> BTreeSet<String> {
    let run = folder.join(TRIES).exists().then(|| Run::load(folder).ok()).flatten();
    let paths = run.iter().flat_map(|run| &run.cells).flat_map(transcripts_of);
    let names = paths.filter_map(|path| path.strip_prefix(TRIES)?.split('/').nth(1));
    let is_own = |name: &String| {
        is_plain_file(folder, &format!("{name}/{FILE}"))
            && foreign_name(&folder.join(name)).is_none()
    };
    names.map(|name| format!("{TRIES}/{name}")).filter(is_own).collect()
}

/// The reproducers, traces and bug report that are as warpcheck wrote them. Once the user has edited a
/// file of a reproducer or added one, all of its folder is theirs.
pub fn documents(folder: &Utf8Path) -> Checksums {
    let checksum = |path: &str| {
        is_plain_file(folder, path).then(|| digest::of_file(folder.join(path)).ok()).flatten()
    };
    let mut own: Checksums = match fs_err::read_to_string(folder.join(CHECKSUMS)) {
        Ok(text) => {
            let lines = text.lines().filter_map(|line| line.split_once("  "));
            let intact = lines.filter(|(sum, path)| checksum(path).as_deref() == Some(sum));
            intact.map(|(sum, path)| (path.to_owned(), sum.to_owned())).collect()
        }
        Err(_) => {
            let named = named_documents(folder).into_iter();
            named.filter_map(|path| checksum(&path).map(|sum| (path, sum))).collect()
        }
    };
    let intact: BTreeSet<_> = own.keys().cloned().collect();
    own.retain(|path, _| match path.split('/').collect_vec()[..] {
        [BUG_REPORT] => true,
        [FoundDefect::FOLDER, name, _] => {
            let parent = format!("{}/{name}", FoundDefect::FOLDER);
            let names = names_in(&folder.join(&parent));
            names.iter().all(|file| intact.contains(&format!("{parent}/{file}")))
        }
        _ => Explored::is_trace_path(path),
    });
    own
}

/// A folder of an earlier release has no checksums, so its run says what belongs to it.
fn named_documents(folder: &Utf8Path) -> Vec<String> {
    let run = folder.join(FoundDefect::FOLDER).exists().then(|| Run::load(folder).ok()).flatten();
    let defects = run.and_then(|run| run.defects).into_iter().flatten();
    let reproducers = defects
        .flat_map(|defect| FoundDefect::FILES.map(|file| format!("{}/{file}", defect.reproducer)));
    reproducers.chain((!tries(folder).is_empty()).then(|| BUG_REPORT.into())).collect()
}

pub fn write_checksums(folder: &Utf8Path, checksums: &Checksums) -> io::Result<()> {
    let lines = checksums.iter().map(|(path, sum)| format!("{sum}  {path}\n"));
    files::replace(&folder.join(CHECKSUMS), lines.collect::<String>())
}

/// Whether `path` is a file inside `folder`, with no link on the way.
fn is_plain_file(folder: &Utf8Path, path: &str) -> bool {
    let path = Utf8Path::new(path);
    let is_inside = path.components().all(|it| matches!(it, camino::Utf8Component::Normal(_)));
    let mut on_the_way = path.ancestors().filter(|part| *part != "");
    is_inside
        && !on_the_way.any(|part| folder.join(part).is_symlink())
        && folder.join(path).is_file()
}

fn names_in(folder: &Utf8Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}
