//! A set beside a reference: the vendor's installer, or the last release.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::report::Report;
use crate::binary::driver::BACKEND;
use crate::catalogue::{Cause, Detail};
use crate::package::driver::{Driver, Drivers};
use crate::package::library::Library;
use crate::package::names;
use crate::package::relations::{Follow, Reach};
use crate::package::tree::{Kind, Node, split};
use crate::support::{Result, digest};

/// Parts of the names of the driver's libraries for graphics, video, OpenCL and settings.
const NOT_FOR_CUDA: &str = "libgl libegl libopengl -gl -egl -gtk vdpau cuvid -encode -opticalflow \
    -fbc -ifr optix -rtcore -cbl -ngx opencl -cfg -allocator -wayland -vksc -vulkan -present -tls \
    wfb -api. -compiler. -sandboxutils -nscq";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Missing,
    Changed,
    New,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub change: Change,
    /// In the reference for what is missing, and in the set otherwise.
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub how: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:8} {}", format!("{:?}", self.change).to_lowercase(), self.path)?;
        self.how.iter().try_for_each(|how| write!(f, ": {how}"))
    }
}

/// One set, seen with no regard to its version.
struct Side<'a> {
    driver: &'a Driver<'a>,
}

pub fn compare(ours: &Drivers, reference: &Drivers, report: &mut Report) -> Result<()> {
    let (Some(ours), Some(theirs)) = (ours.foremost(), reference.foremost()) else {
        report.skip("the comparison: one side has no libcuda that can be read");
        return Ok(());
    };
    let (ours, theirs) = (Side { driver: ours }, Side { driver: theirs });
    // Paths mean nothing between two layouts, so names are compared instead.
    let by_path = ours.home() == theirs.home();
    let mut unmatched = ours.entries(by_path);
    let mut differences = Vec::new();
    for (key, old) in theirs.entries(by_path) {
        let Some(new) = unmatched.remove(&key) else {
            judge_missing(&ours, &theirs, &old, report);
            differences.push(Difference { change: Change::Missing, path: old.path, how: None });
            continue;
        };
        if let Some(how) = changes((&theirs, &old), (&ours, &new))? {
            differences.push(Difference {
                change: Change::Changed,
                path: new.path,
                how: Some(how),
            });
        }
    }
    let added = unmatched.into_values().map(|node| node.path);
    differences.extend(added.map(|path| Difference { change: Change::New, path, how: None }));
    differences.sort_by_key(|it| (it.change, names::stem(split(&it.path).1).is_none()));
    report.differences = Some(differences);
    Ok(())
}

impl Side<'_> {
    fn general(&self, text: &str) -> String {
        let version = self.driver.version.as_ref();
        version.map_or_else(|| text.to_owned(), |it| text.replace(it.as_str(), "VERSION"))
    }

    fn home(&self) -> String {
        self.general(self.driver.libcuda.node.folder())
    }

    fn is_foreign(&self, node: &Node) -> bool {
        let file = self.driver.set.tree.file(&node.path).filter(|it| it.name().contains(".so"));
        let library = file.and_then(|file| Library::read(&file).ok());
        library.is_some_and(|library| !library.elf.fits(&self.driver.libcuda.elf))
    }

    /// Files and links by what identifies them on both sides.
    fn entries(&self, by_path: bool) -> BTreeMap<(String, bool), Node> {
        let mut nodes = self.driver.set.tree.named(|_| true);
        nodes.retain(|node| node.entry.package.is_some() && node.entry.kind != Kind::Folder);
        let key = |node: &Node| self.general(if by_path { &node.path } else { node.name() });
        nodes.into_iter().map(|node| ((key(&node), self.is_foreign(&node)), node)).collect()
    }

    /// A link by the file that it leads to, however many steps that takes.
    fn describe(&self, node: &Node) -> String {
        match (&node.entry.kind, self.driver.set.tree.resolve(&node.path)) {
            (Kind::Link(_), Some(end)) => format!("a link to {}", self.general(end.name())),
            (Kind::Link(target), None) => format!("a dangling link to {}", self.general(target)),
            (Kind::File { .. }, _) => "a file".to_owned(),
            _ => "a special file".to_owned(),
        }
    }
}

fn changes((theirs, old): (&Side, &Node), (ours, new): (&Side, &Node)) -> Result<Option<String>> {
    let (was, is) = (theirs.describe(old), ours.describe(new));
    if was != is {
        return Ok(Some(format!("{is}, was {was}")));
    }
    let mut changes = Vec::new();
    if new.entry.is_file() && old.entry.mode != new.entry.mode {
        changes.push(format!("mode {:04o}, was {:04o}", new.entry.mode, old.entry.mode));
    }
    // Between two releases, every library differs.
    if theirs.driver.version == ours.driver.version && contents_differ(old, new)? {
        changes.push("other content".to_owned());
    }
    Ok((!changes.is_empty()).then(|| changes.join("; ")))
}

fn contents_differ(old: &Node, new: &Node) -> Result<bool> {
    let (Some(old), Some(new)) = (old.entry.content(), new.entry.content()) else {
        return Ok(false);
    };
    let sizes_differ = fs_err::metadata(old)?.len() != fs_err::metadata(new)?.len();
    Ok(sizes_differ || digest::of_file(old)? != digest::of_file(new)?)
}

impl Side<'_> {
    /// Whether `node` is a library, or its soname link, that is not known to serve something
    /// other than CUDA.
    fn may_serve_cuda(&self, node: &Node) -> bool {
        let file = self.driver.set.tree.file(&node.path);
        let Some(library) = file.and_then(|file| Library::read(&file).ok()) else { return false };
        let name = node.name();
        let is_opened = node.entry.is_file() || library.elf.soname.as_deref() == Some(name);
        let has_other_use =
            NOT_FOR_CUDA.split_whitespace().any(|it| name.to_lowercase().contains(it));
        is_opened
            && library.elf.fits(&self.driver.libcuda.elf)
            && (!has_other_use || names::is_cuda_library(name))
    }

    /// Whether it has the other side's library or link under another path or version.
    fn has_counterpart(&self, theirs: &Side, node: &Node) -> bool {
        let named = self.driver.set.tree.named(|name| {
            if node.entry.is_file() || self.driver.search.is_unlinked {
                names::is_of(name, node.name())
            } else {
                self.general(name) == theirs.general(node.name())
            }
        });
        named.iter().any(|node| !self.is_foreign(node))
    }
}

/// Makes a finding of a library that the reference has and the set lacks.
fn judge_missing(ours: &Side, theirs: &Side, old: &Node, report: &mut Report) {
    let Some(stem) = names::stem(old.name()).filter(|it| it.starts_with("lib")) else { return };
    if !theirs.may_serve_cuda(old) || ours.has_counterpart(theirs, old) {
        return;
    }
    let (set, distro) = (ours.driver.set, ours.driver.distro());
    let mut outside =
        (0..set.packages.len()).flat_map(|it| Reach::of(set, it, Follow::Required).outside);
    let evidence = format!("the reference has {}, and the set does not", old.path);
    if let Some(name) = outside.find(|name| name.starts_with(stem)) {
        report.skip(format!("{stem}, which the reference has: {name} is not in the set"));
    } else if names::is_of(old.name(), BACKEND) {
        report.missing(Detail::NotShipped, distro, evidence);
    } else {
        report.fault(Cause::PackageBroken, distro, evidence);
    }
}
