//! The files that a build read, by the compiler's and the linker's own account.

use std::collections::BTreeSet;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};
use warpcheck_core::support::Walk;

/// With this variable set, every run of GCC's preprocessor appends a make rule to the file that it
/// names. That covers nvcc's host and device passes, at no cost. System headers are listed too.
pub const RULES_VARIABLE: &str = "SUNPRO_DEPENDENCIES";
/// With this, the linker prints each file that it opens.
pub const LINKER_TRACE: &str = "-Xlinker=--trace";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub files: BTreeSet<Utf8PathBuf>,
    /// The folders that the user's flags and sources put on a search path. A new file in one of
    /// them can take the place of a file that was read.
    pub searched: BTreeSet<Utf8PathBuf>,
    /// The folders whose entries a process listed.
    pub listed: BTreeSet<Utf8PathBuf>,
    /// The paths of which a process only learnt whether they exist.
    pub looked_up: BTreeSet<Utf8PathBuf>,
    /// Whether a process may have read more, so that the build must not be kept.
    pub is_incomplete: bool,
}

/// What one run of a compiler says that it read.
pub struct Account<'a> {
    /// The folder that it ran in.
    pub folder: &'a Utf8Path,
    pub arguments: &'a [String],
    /// The preprocessor's make rules.
    pub rules: &'a str,
    /// The linker's list, with a file on each line.
    pub trace: &'a str,
}

impl Inputs {
    /// Adds each path that `account` could mean. [`Self::keep`] then sorts them out, so that a
    /// header is looked at once however many sources include it.
    pub fn add(&mut self, Account { folder, arguments, rules, trace }: &Account) {
        // The linker shows a member of an archive as `(libx.a)x.o`, or as `libx.a(x.o)`.
        let linked = trace.lines().flat_map(|line| line.split(['(', ')']).chain([line]));
        let named = arguments.iter().flat_map(|argument| paths_in(argument)).collect_vec();
        self.searched.extend(named.iter().map(|name| folder.join(name)));
        let all = chain!(prerequisites(rules), linked.map(str::to_owned), named);
        self.files.extend(all.map(|name| folder.join(name)));
    }

    /// Keeps the real files and the possible folders, each under the name that `name_of` gives it.
    /// A path that it gives no name is one that the build's key already stands for.
    pub fn keep(self, name_of: impl Fn(Utf8PathBuf) -> Option<Utf8PathBuf>) -> Self {
        let files = self.files.into_iter().filter(|path| path.is_file());
        let searched = self.searched.into_iter().filter(|path| !path.is_file());
        Self {
            files: files.filter_map(&name_of).collect(),
            searched: searched.filter_map(&name_of).collect(),
            listed: self.listed.into_iter().filter_map(&name_of).collect(),
            looked_up: self.looked_up.into_iter().filter_map(&name_of).collect(),
            is_incomplete: self.is_incomplete,
        }
    }

    /// Those of the paths that were looked up, and of the listed folders' entries, that exist now.
    pub fn existing(&self) -> Vec<Utf8PathBuf> {
        let entries = self.listed.iter().flat_map(|folder| folder.read_dir_utf8()).flatten();
        // Bytecode, locks and editors' backups come and go.
        let is_transient = |name: &str| name == "__pycache__" || name.starts_with('.');
        let entries = entries.flatten().filter(|entry| !is_transient(entry.file_name()));
        let found = self.looked_up.iter().filter(|path| path.exists()).cloned();
        entries.map(camino::Utf8DirEntry::into_path).sorted().chain(found).collect()
    }

    /// A source under `folder` finds the headers beside it before any other.
    pub fn search_beside_sources(&mut self, folder: &Utf8Path) {
        let own = self.files.iter().filter(|file| file.starts_with(folder));
        self.searched.extend(own.filter_map(|file| file.parent()).map(Utf8Path::to_owned));
    }

    /// The files in the searched folders that could be found in the place of an input.
    pub fn shadowing(&self) -> Vec<Utf8PathBuf> {
        let stems: BTreeSet<_> = self.files.iter().flat_map(|file| file.iter().map(stem)).collect();
        let cannot_shadow = |path: &Path| {
            !stems.contains(stem(&path.file_name().unwrap_or_default().to_string_lossy()))
        };
        let paths = self.searched.iter().flat_map(|folder| {
            let found = Walk::new(folder).to_depth(8).skipping(cannot_shadow).entries().skip(1);
            found.filter_map(|found| Some(folder.join(found.ok()?.into_utf8().ok()?.0)))
        });
        let read: BTreeSet<_> = self.files.iter().filter_map(|file| file.file_name()).collect();
        let competes =
            |name: &str| read.contains(name) || name.ends_with(".so") || name.ends_with(".a");
        paths.filter(|path: &Utf8PathBuf| path.file_name().is_some_and(competes)).collect()
    }
}

/// `libx.so` can take the place of `libx.a`, so names are compared up to their first dot.
fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// Each part of a command-line argument that could be a path.
pub fn paths_in(argument: &str) -> Vec<String> {
    let parts = argument.split([',', '=', ':']).chain([argument]);
    let bare = parts.map(|part| {
        let prefixes = ["-I", "-L", "-isystem", "-iquote", "-idirafter", "@"];
        prefixes.iter().find_map(|prefix| part.strip_prefix(prefix)).unwrap_or(part)
    });
    bare.filter(|part| !part.is_empty() && !part.starts_with('-')).unique().map_into().collect()
}

/// The words of make rules. make quotes as a shell does, except for `$`.
fn prerequisites(rules: &str) -> Vec<String> {
    let quoted = rules.replace("$$", "$").replace('\'', "\\'").replace('"', "\\\"");
    shlex::Shlex::new(&quoted).collect()
}

#[cfg(test)]
mod tests {
    use warpcheck_core::support::files::{self, Scratch};

    use super::*;

    #[test]
    fn lists_what_the_tools_read_and_notices_a_file_that_would_hide_one() {
        let scratch = Scratch::new().unwrap();
        let folder = &scratch.path;
        let read = ["b/it's a.h", "k.cu", "lib/libx.a", "options.txt"];
        for name in read.iter().chain(&["b/other.h"]) {
            files::replace(&folder.join(name), "").unwrap();
        }
        let arguments = ["k.cu", "-Ia", "-I", "b", "-Llib", "--options-file=options.txt"];
        let rules = "k.o: \\\n b/it's\\ a.h\n";
        let arguments = &arguments.map(String::from);
        let mut inputs = Inputs::default();
        inputs.add(&Account { folder, arguments, rules, trace: "(lib/libx.a)x.o" });
        let mut inputs = inputs.keep(Some);
        inputs.search_beside_sources(folder);
        assert_eq!(inputs.files, read.map(|name| folder.join(name)).into());

        let before = inputs.shadowing();
        for (name, hides) in
            [("b/new.h", false), ("k.toml", false), ("a/it's a.h", true), ("lib/libx.so", true)]
        {
            files::replace(&folder.join(name), "").unwrap();
            assert_eq!(inputs.shadowing() != before, hides, "{name}");
            fs_err::remove_file(folder.join(name)).unwrap();
        }
    }
}
