//! Lists the files of a user's project: those that git would track, without warpcheck's own.

use std::collections::HashMap;
use std::sync::LazyLock;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::files::{self, Scratch};
use super::{Error, Result, interrupt};

const FILE_LIMIT: usize = 200_000;

/// A folder with one of these holds an earlier build, a Python environment or warpcheck's cache.
const SIGNS_OF_OUTPUT: [&str; 5] =
    ["CMakeCache.txt", "meson-private", "pyvenv.cfg", "conda-meta", "v1/gate"];

/// The project's sources, relative to `folder`.
pub fn sources(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut found = Vec::new();
    match listed_by_git(folder)? {
        None => found = walk(folder, "".into(), &is_output)?,
        Some(listed) => {
            for path in listed {
                match folder.join(&path).metadata() {
                    // git names a submodule, or a link to a folder, without its content.
                    Ok(it) if it.is_dir() && !folder.join(&path).is_symlink() => {
                        found.extend(sources(&folder.join(&path))?.iter().map(|it| path.join(it)));
                    }
                    Ok(it) if it.is_dir() => found.extend(walk(folder, &path, &is_output)?),
                    Ok(it) if it.is_file() => found.push(path),
                    _ => {}
                }
            }
        }
    }
    // git lists a file once for each side of a conflict.
    found.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    found.dedup_by(|a, b| a.as_str() == b.as_str());
    // A project has far fewer folders than files, so each is judged once.
    let mut left_out = HashMap::new();
    found.retain(|file| {
        let (parent, name) = file.as_str().rsplit_once('/').unwrap_or(("", file.as_str()));
        let judge = || {
            let mut parents = Utf8Path::new(parent).ancestors().filter(|it| *it != "");
            parent.split('/').any(has_warpchecks_name)
                || parents.any(|it| is_output(&folder.join(it)))
        };
        let is_left_out = *left_out.entry(parent.to_owned()).or_insert_with(judge);
        !is_left_out && !is_warpchecks(name, || folder.join(file))
    });
    Ok(found)
}

/// The file `part` of `folder`, or all files under it, whether they are ignored or not.
pub fn all_under(folder: &Utf8Path, part: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    walk(folder, part, &|_| false)
}

/// `path` with no `.` or `..`, unless it leads out of the folder that it is relative to.
pub fn inside(path: &str) -> Option<Utf8PathBuf> {
    let mut plain = Utf8PathBuf::new();
    for part in Utf8Path::new(path).components() {
        match part {
            Utf8Component::Normal(name) => plain.push(name),
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}

fn is_output(folder: &Utf8Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    let is_run = has("run.json") && has("journal.jsonl");
    is_run || folder.ends_with("__pycache__") || SIGNS_OF_OUTPUT.into_iter().any(has)
}

/// A change to a scenario, the config or the baseline must not cause a new build.
fn is_warpchecks(name: &str, path: impl Fn() -> Utf8PathBuf) -> bool {
    static STEPS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?mi)^(steps\s*=|\[\[steps)").expect("a constant pattern"));
    let is_scenario = || {
        let text = files::read_text(&path()).unwrap_or_default();
        STEPS.is_match(&text)
    };
    has_warpchecks_name(name)
        || name == "scenario.schema.json"
        || name.ends_with(".snap")
        || name.ends_with(".toml") && is_scenario()
}

fn has_warpchecks_name(name: &str) -> bool {
    name.starts_with("warpcheck.") || name.starts_with("warpcheck-")
}

/// `None` if there is no git.
fn listed_by_git(folder: &Utf8Path) -> Result<Option<Vec<Utf8PathBuf>>> {
    let git = |arguments: &[&str]| {
        let command = duct::cmd("git", arguments).dir(folder).stdin_null().stderr_null();
        command.stdout_capture().run().ok().map(|output| output.stdout)
    };
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let mut listing = git(&list).filter(|_| git(&["check-ignore", "-q", "."]).is_none());
    if listing.is_none() {
        // The folder is in no repository that git accepts, but its .gitignore files still count.
        let empty = Scratch::new()?;
        let options = ["--git-dir", empty.path.as_str(), "--work-tree=."];
        listing = git(&["init", "-q", "--bare", empty.path.as_str()])
            .and_then(|_| git(&[&options[..], &list].concat()));
    }
    let Some(listing) = listing else { return Ok(None) };
    let text = String::from_utf8(listing)
        .map_err(|_| Error::input(format!("a file's name in {folder} is not UTF-8")))?;
    let paths: Vec<_> = text.split_terminator('\0').map(Utf8PathBuf::from).collect();
    within_limit(folder, paths.len()).map(|()| Some(paths))
}

fn walk(
    folder: &Utf8Path,
    part: &Utf8Path,
    is_left_out: &dyn Fn(&Utf8Path) -> bool,
) -> Result<Vec<Utf8PathBuf>> {
    let is_wanted = |entry: &DirEntry| {
        let is_inner_folder = entry.depth() > 0 && entry.file_type().is_dir();
        entry.file_name() != ".git"
            && !(is_inner_folder && Utf8Path::from_path(entry.path()).is_some_and(is_left_out))
    };
    let start = if part == "" { folder.to_owned() } else { folder.join(part) };
    let mut found = Vec::new();
    for entry in WalkDir::new(start).follow_links(true).into_iter().filter_entry(is_wanted) {
        interrupt::check()?;
        within_limit(folder, found.len())?;
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let path = Utf8PathBuf::try_from(entry.into_path()).map_err(Error::input_from)?;
                found.push(path.strip_prefix(folder).map_err(Error::input_from)?.to_owned());
            }
            // A link that dangles, or that leads back to a folder above it, is left out.
            Err(error) if error.io_error().is_some_and(is_more_than_absence) => {
                return Err(Error::input_from(error));
            }
            _ => {}
        }
    }
    Ok(found)
}

fn is_more_than_absence(error: &std::io::Error) -> bool {
    error.kind() != std::io::ErrorKind::NotFound
}

fn within_limit(folder: &Utf8Path, count: usize) -> Result<()> {
    if count > FILE_LIMIT {
        return Err(Error::input(format!("{folder} holds more than the limit of 200,000 files")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignored_files_old_builds_and_warpchecks_own_files_are_no_sources() {
        let scratch = Scratch::new().unwrap();
        let kept = [".gitignore", "pyproject.toml", "src/k.cu"];
        let left_out = [
            "a.log",
            "b/CMakeCache.txt",
            "b/k.o",
            "warpcheck.lock",
            "s/snapshots/a.snap",
            "b/deep/k.cu",
            "warpcheck-out/a/k.cu",
        ];
        for name in kept.iter().chain(&left_out) {
            files::replace(&scratch.path.join(name), "*.log\n").unwrap();
        }
        files::replace(&scratch.path.join("s/a.toml"), "script = 'a'\nsteps = []").unwrap();
        let expected = kept.map(Utf8PathBuf::from);
        assert_eq!(sources(&scratch.path).unwrap(), expected);
        duct::cmd!("git", "init", "-q").dir(&scratch.path).run().unwrap();
        assert_eq!(sources(&scratch.path).unwrap(), expected);
    }

    #[test]
    fn a_path_stays_inside_or_is_refused() {
        assert_eq!(inside("./a/../b/c"), Some("b/c".into()));
        assert_eq!(["../a", "a/../..", "/a"].map(inside), [None, None, None]);
    }
}
