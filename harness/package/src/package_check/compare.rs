//! Compares a set of packages with a reference, such as the vendor's installer or the last release.

use std::collections::BTreeMap;

use warpcheck_core::binary::driver::BACKEND;
use warpcheck_core::catalogue::{Cause, Detail};
use warpcheck_core::support::{Result, digest};

use super::difference::{Change, Difference};
use super::report::Report;
use crate::package::driver::{Driver, Drivers};
use crate::package::installation::{Follow, Installation};
use crate::package::library::Library;
use crate::package::names;
use crate::package::tree::{Kind, Node, split};

/// Parts of the names of the driver's libraries for graphics, video, OpenCL and settings.
const NOT_FOR_CUDA: &str = "libgl libegl libopengl -gl -egl -gtk vdpau cuvid -encode -opticalflow \
    -fbc -ifr optix -rtcore -cbl -ngx opencl -cfg -allocator -wayland -vksc -vulkan -present -tls \
    wfb -api. -compiler. -sandboxutils -nscq";

/// One side of the comparison.
struct Side<'a> {
    driver: &'a Driver<'a>,
}

pub fn compare(ours: &Drivers, reference: &Drivers, report: &mut Report) -> Result<()> {
    let (Some(ours), Some(theirs)) = (ours.preferred(), reference.preferred()) else {
        report.skip("the comparison: one side has no libcuda that can be read");
        return Ok(());
    };
    let (ours, theirs) = (Side { driver: ours }, Side { driver: theirs });
    // Paths cannot be compared between two different layouts, so names are compared instead.
    let by_path = ours.libcuda_folder() == theirs.libcuda_folder();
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
    fn without_version(&self, text: &str) -> String {
        let version = self.driver.version.as_ref();
        version.map_or_else(|| text.to_owned(), |it| text.replace(it.as_str(), "VERSION"))
    }

    fn libcuda_folder(&self) -> String {
        self.without_version(self.driver.libcuda.node.folder())
    }

    fn is_foreign(&self, node: &Node) -> bool {
        let file = self.driver.set.tree.file(&node.path).filter(|it| it.name().contains(".so"));
        let library = file.and_then(|file| Library::read(&file).ok());
        library.is_some_and(|library| !library.elf.fits(&self.driver.libcuda.elf))
    }

    /// The files and links, each under a key that identifies it on both sides.
    fn entries(&self, by_path: bool) -> BTreeMap<(String, bool), Node> {
        let mut nodes = self.driver.set.tree.named(|_| true);
        nodes.retain(|node| node.entry.package.is_some() && node.entry.kind != Kind::Folder);
        let key =
            |node: &Node| self.without_version(if by_path { &node.path } else { node.name() });
        nodes.into_iter().map(|node| ((key(&node), self.is_foreign(&node)), node)).collect()
    }

    /// Describes an entry. A link is described by the file that it finally leads to.
    fn describe(&self, node: &Node) -> String {
        match (&node.entry.kind, self.driver.set.tree.resolve(&node.path)) {
            (Kind::Link(_), Some(end)) => format!("a link to {}", self.without_version(end.name())),
            (Kind::Link(target), None) => {
                format!("a dangling link to {}", self.without_version(target))
            }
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
    /// Whether `node` is a library or a soname link that CUDA may need, because it has no other
    /// known use.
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

    /// Whether this side has the other side's library or link under another path or version.
    fn has_counterpart(&self, theirs: &Side, node: &Node) -> bool {
        // The two builds of the PKCS#11 library are alternatives, for OpenSSL 1.1 and 3.
        let is_pkcs11 = |name: &str| name.starts_with("libnvidia-pkcs11");
        let named = self.driver.set.tree.named(|name| {
            if is_pkcs11(node.name()) {
                is_pkcs11(name) && names::stem(name).is_some()
            } else if node.entry.is_file() || self.driver.loader_path.has_guessed_links {
                names::is_of(name, node.name())
            } else {
                self.without_version(name) == theirs.without_version(node.name())
            }
        });
        named.iter().any(|node| !self.is_foreign(node))
    }
}

/// Reports a finding for a library that the reference has and the set lacks.
fn judge_missing(ours: &Side, theirs: &Side, old: &Node, report: &mut Report) {
    let Some(stem) = names::stem(old.name()).filter(|it| it.starts_with("lib")) else { return };
    if !theirs.may_serve_cuda(old) || ours.has_counterpart(theirs, old) {
        return;
    }
    let (set, distro) = (ours.driver.set, ours.driver.distro());
    let mut external =
        (0..set.packages.len()).flat_map(|it| Installation::of(set, it, Follow::Required).external);
    let evidence = format!("the reference has {}, and the set does not", old.path);
    if let Some(name) = external.find(|name| name.starts_with(stem)) {
        report.skip(format!("{stem}, which the reference has: {name} is not in the set"));
    } else if names::is_of(old.name(), BACKEND) {
        report.missing(Detail::NotShipped, distro, evidence);
    } else {
        report.fault(Cause::PackageBroken, distro, evidence);
    }
}
