//! The files of a set of packages as they would be once installed. Names and links are kept and
//! resolved in memory, as under `chroot`, so that no link can lead to a file of this machine.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The most links that Linux follows in one path.
pub const LINK_LIMIT: usize = 40;
const TEXT_LIMIT: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Folder,
    Link(String),
    /// `content` is the file that holds the bytes. It is set for the files that a check may read.
    File {
        size: u64,
        content: Option<PathBuf>,
    },
    /// A device, a pipe or a socket.
    Special,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u32,
    /// The index of the package that ships the entry. `None` if the entry is assumed to exist
    /// already.
    pub package: Option<usize>,
}

impl Entry {
    pub fn implied(kind: Kind) -> Self {
        Self { kind, mode: 0o755, package: None }
    }

    /// The entry for `path` on this machine. A link is not followed.
    pub fn on_disk(path: &Path, package: usize) -> std::io::Result<Self> {
        let metadata = fs_err::symlink_metadata(path)?;
        let kind = if metadata.is_dir() {
            Kind::Folder
        } else if metadata.is_symlink() {
            Kind::Link(fs_err::read_link(path)?.to_string_lossy().into_owned())
        } else if metadata.is_file() {
            Kind::File { size: metadata.len(), content: Some(path.to_owned()) }
        } else {
            Kind::Special
        };
        Ok(Self { kind, mode: metadata.permissions().mode() & 0o7777, package: Some(package) })
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, Kind::File { .. })
    }

    /// The text of a configuration file, up to a size limit.
    pub fn text(&self) -> Option<String> {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(self.content()?).ok()?;
        file.take(TEXT_LIMIT).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn content(&self) -> Option<&Path> {
        match &self.kind {
            Kind::File { content, .. } => content.as_deref(),
            _ => None,
        }
    }
}

/// An entry under its real path, which has no link in it. The root's path is empty.
#[derive(Clone, Debug)]
pub struct Node {
    pub path: String,
    pub entry: Entry,
}

impl Node {
    pub fn folder(&self) -> &str {
        split(&self.path).0
    }

    pub fn name(&self) -> &str {
        split(&self.path).1
    }
}

/// Splits a path into its folder and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// A folder too large to list, such as `/`, whose entries are looked up as they are needed.
#[derive(Clone, Debug)]
pub struct LazyFolder {
    pub root: PathBuf,
    /// Only paths under this one are looked up.
    pub within: &'static str,
    pub package: usize,
}

#[derive(Debug, Default)]
pub struct Tree {
    entries: BTreeMap<String, Entry>,
    pub lazy: Option<LazyFolder>,
}

impl Tree {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Adds an entry as an installer would: it follows existing links, and replaces an existing
    /// entry.
    pub fn insert(&mut self, path: &str, mut entry: Entry) {
        let (folder, name) = split(path);
        let folder = self.real_path(folder).unwrap_or_else(|| folder.to_owned());
        let mut parent = folder.as_str();
        while !parent.is_empty() && self.get(parent).is_none() {
            self.entries.insert(parent.to_owned(), Entry::implied(Kind::Folder));
            parent = split(parent).0;
        }
        let path = format!("{folder}/{name}");
        if let (Kind::Folder, Some(old)) = (&entry.kind, self.entries.get(&path)) {
            if matches!(old.kind, Kind::Link(_)) || entry.package.is_none() {
                return;
            }
            entry.mode &= old.mode;
        }
        self.entries.insert(path, entry);
    }

    pub fn remove(&mut self, path: &str) -> Option<Entry> {
        self.entries.remove(path)
    }

    pub fn merge(&mut self, other: Tree) {
        self.lazy = self.lazy.take().or(other.lazy);
        for (path, entry) in other.entries {
            self.insert(&path, entry);
        }
    }

    /// The entry at a real path.
    pub fn get(&self, path: &str) -> Option<Entry> {
        self.entries.get(path).cloned().or_else(|| {
            let lazy = self.lazy.as_ref().filter(|it| path.starts_with(it.within))?;
            Entry::on_disk(&lazy.root.join(path.trim_start_matches('/')), lazy.package).ok()
        })
    }

    /// The entry that `path` leads to, with every link followed.
    pub fn resolve(&self, path: &str) -> Option<Node> {
        let path = self.real_path(path)?;
        let entry = if path.is_empty() { Entry::implied(Kind::Folder) } else { self.get(&path)? };
        Some(Node { path, entry })
    }

    /// The regular file that `path` leads to.
    pub fn file(&self, path: &str) -> Option<Node> {
        self.resolve(path).filter(|node| node.entry.is_file())
    }

    /// The entries that were listed, in the order of their paths.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(path, entry)| (path.as_str(), entry))
    }

    /// The listed entries whose name `wanted` accepts.
    pub fn named(&self, wanted: impl Fn(&str) -> bool) -> Vec<Node> {
        let found = self.entries().filter(|(path, _)| wanted(split(path).1));
        found.map(|(path, entry)| Node { path: path.to_owned(), entry: entry.clone() }).collect()
    }

    /// The names in the folder that `path` leads to, sorted.
    pub fn names_in(&self, path: &str) -> Vec<String> {
        let Some(folder) = self.resolve(path).filter(|node| node.entry.kind == Kind::Folder) else {
            return Vec::new();
        };
        let prefix = format!("{}/", folder.path);
        let below = self.entries.range(prefix.clone()..).map(|(path, _)| path);
        let below = below.map_while(|path| path.strip_prefix(&prefix));
        let mut names: Vec<_> = below.filter(|rest| !rest.contains('/')).map(Into::into).collect();
        if let Some(lazy) = self.lazy.as_ref().filter(|it| prefix.starts_with(it.within)) {
            let listing = std::fs::read_dir(lazy.root.join(&prefix[1..]));
            let items = listing.into_iter().flatten().flatten();
            names.extend(items.filter_map(|item| item.file_name().into_string().ok()));
        }
        names.sort();
        names.dedup();
        names
    }

    /// `path` with every link resolved, whether or not an entry exists there. `None` if no entry
    /// can exist there.
    pub fn real_path(&self, path: &str) -> Option<String> {
        let mut ahead: Vec<String> = path.rsplit('/').map(Into::into).collect();
        let mut real = String::new();
        let (mut links, mut exists) = (0, true);
        while let Some(name) = ahead.pop() {
            match name.as_str() {
                "" | "." => continue,
                ".." if !exists => return None,
                ".." => {
                    real.truncate(split(&real).0.len());
                    continue;
                }
                _ => {}
            }
            let next = format!("{real}/{name}");
            match self.get(&next).map(|entry| entry.kind) {
                Some(Kind::Link(_)) if links == LINK_LIMIT => return None,
                Some(Kind::Link(target)) => {
                    links += 1;
                    if target.starts_with('/') {
                        real.clear();
                    }
                    ahead.extend(target.rsplit('/').map(Into::into));
                }
                Some(Kind::File { .. } | Kind::Special) if !ahead.is_empty() => return None,
                kind => (real, exists) = (next, kind.is_some()),
            }
        }
        Some(real)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::beside("libx.so.2", true)]
    #[case::absolute("/usr/lib/libx.so.2", true)]
    #[case::through_a_linked_folder("/lib/libx.so.2", true)]
    #[case::stops_at_the_root("../../../../usr/lib/libx.so.2", true)]
    #[case::through_a_missing_folder("gone/../libx.so.2", false)]
    #[case::through_a_file("libx.so.2/../libx.so.2", false)]
    #[case::itself("libx.so", false)]
    #[case::a_file_of_this_machine("/etc/passwd", false)]
    #[case::the_same_by_climbing("../../../../etc/passwd", false)]
    fn links_resolve_inside_the_tree(#[case] target: &str, #[case] resolves: bool) {
        let mut tree = Tree::default();
        tree.insert("/lib", Entry::implied(Kind::Link("usr/lib".into())));
        tree.insert("/lib/libx.so.2", Entry::implied(Kind::File { size: 1, content: None }));
        tree.insert("/usr/lib/libx.so", Entry::implied(Kind::Link(target.into())));
        let found = tree.file("/usr/lib/libx.so").map(|node| node.path);
        assert_eq!(found.as_deref(), resolves.then_some("/usr/lib/libx.so.2"));
    }
}
