//! Checks that a bundle's index is safe to unpack.

use camino::{Utf8Component, Utf8Path};
use warpcheck_core::support::digest;

use super::index::Index;
use crate::provision::cache::manifest::{Node, Nodes};

/// The most that a bundle may unpack to.
const SIZE_LIMIT: u64 = 64 << 30;

/// Checks the digests and the total size, and that no path or link leads out of its tree.
pub fn check(index: &mut Index) -> Result<(), String> {
    let mut total = 0_u64;
    for (digest, nodes) in &index.trees {
        if *digest != digest::of_value(nodes) {
            return Err("a tree does not match its digest".to_owned());
        }
        for (path, node) in nodes {
            if !is_safe(nodes, path, node) {
                return Err(format!("{path:?} leads out of its tree"));
            }
            if let Node::File { size, .. } = node {
                total = total.saturating_add(*size);
            }
        }
    }
    if total > SIZE_LIMIT {
        return Err("it would unpack to more than the limit of 64 GiB".to_owned());
    }
    let is_described = |digest| index.trees.get(digest).is_some_and(|nodes| !nodes.is_empty());
    if !index.contents.trees().iter().all(|tree| is_described(&tree.digest)) {
        return Err("a tree is missing".to_owned());
    }
    let debuggers = index.contents.debuggers.iter().flat_map(|held| &held.answer);
    let drivers = index.contents.drivers.iter().flat_map(|held| &held.answer);
    let mut folders = debuggers
        .flat_map(|debugger| debugger.folders.values())
        .chain(drivers.flat_map(|driver| &driver.library_path));
    match folders.find(|folder| !stays_inside("link".into(), folder)) {
        Some(folder) => Err(format!("{folder:?} leads out of its tree")),
        None => Ok(()),
    }
}

fn is_safe(nodes: &Nodes, path: &Utf8Path, node: &Node) -> bool {
    let is_folder = |path| matches!(nodes.get(path), Some(Node::Folder { .. }));
    let is_name = |name: &str| ![".", ".."].contains(&name) && is_storable(name);
    let is_plain = path == "" || path.as_str().split('/').all(is_name);
    let leads_inside = match node {
        Node::Link { target } => is_storable(target.as_str()) && stays_inside(path, target),
        _ => true,
    };
    // The root, which has no parent, must be a folder itself.
    is_plain && leads_inside && is_folder(path.parent().unwrap_or(path))
}

fn is_storable(name: &str) -> bool {
    (1..=255).contains(&name.len()) && !name.contains('\0')
}

/// Whether a link at the relative path `link` stays inside its tree, provided that every other link
/// in the tree does. `..` is refused after a name, because that name may be a link.
fn stays_inside(link: &Utf8Path, target: &Utf8Path) -> bool {
    let mut parts = target.components().filter(|part| *part != Utf8Component::CurDir).peekable();
    let climbs = std::iter::from_fn(|| parts.next_if_eq(&Utf8Component::ParentDir)).count();
    climbs < link.components().count() && parts.all(|part| matches!(part, Utf8Component::Normal(_)))
}
