//! Finds the few baseline rules that may match a cell, without looking at the others.

use std::collections::BTreeMap;

use warpcheck_core::config::{WILDCARDS, fold_case};

/// A tree with a level for each label. Each item is filed under one glob for each level.
#[derive(Debug, Default)]
pub struct GlobIndex {
    /// The globs that have no wildcard, in lower case.
    by_name: BTreeMap<String, GlobIndex>,
    /// The other globs, by the text before their first wildcard.
    by_prefix: BTreeMap<String, GlobIndex>,
    items: Vec<usize>,
}

impl GlobIndex {
    /// The subtree for `glob`, which is added if it is new.
    pub fn branch(&mut self, glob: &str) -> &mut Self {
        match glob.split_once(WILDCARDS) {
            Some((prefix, _)) => self.by_prefix.entry(fold_case(prefix)).or_default(),
            None => self.by_name.entry(fold_case(glob)).or_default(),
        }
    }

    pub fn push(&mut self, item: usize) {
        self.items.push(item);
    }

    /// Every item whose globs match `labels`, and possibly some whose globs match only in their
    /// prefix. The caller must check each one.
    pub fn candidates<'a>(&self, labels: impl Iterator<Item = &'a str>) -> Vec<usize> {
        let (mut nodes, mut next) = (vec![self], Vec::new());
        for label in labels.map(fold_case) {
            for node in nodes.drain(..) {
                next.extend(node.by_name.get(&label));
                if !node.by_prefix.is_empty() {
                    let prefixes = (0..=label.len()).filter_map(|end| label.get(..end));
                    next.extend(prefixes.filter_map(|prefix| node.by_prefix.get(prefix)));
                }
            }
            std::mem::swap(&mut nodes, &mut next);
        }
        nodes.iter().flat_map(|node| &node.items).copied().collect()
    }
}
