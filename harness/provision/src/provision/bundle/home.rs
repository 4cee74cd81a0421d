//! Keeps the home folder out of the files that tools have made for the user.
//!
//! Debug information, run paths, build folders and Python environments hold full paths. There the
//! folder is overwritten with a name of the same length, so that no offset in the file moves. The
//! user's own texts and data are taken as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use regex::bytes::Regex;
use warpcheck_core::progress;
use warpcheck_core::support::{digest, files, text, variable};

use super::contents::BundleContents;
use crate::provision::INTERPRETER;
use crate::provision::cache::manifest::{Node, Nodes};
use crate::provision::programs::Built;

pub struct Home {
    /// Each spelling of the folder.
    pattern: Regex,
}

enum Content {
    WithoutHome,
    Masked(Vec<u8>),
    /// A text of the user's that names the folder.
    NamesHome,
}

impl Home {
    pub fn of_this_user() -> Option<Self> {
        let written = variable("HOME")?;
        let real = Utf8Path::new(&written).canonicalize_utf8().ok().map(String::from);
        let spellings = chain([written], real).map(|it| it.trim_end_matches('/').to_owned());
        let spellings = spellings.filter(|it| it.starts_with('/') && it != "/tmp");
        let pattern = spellings.map(|it| regex::escape(&it)).join("|");
        (!pattern.is_empty()).then(|| Regex::new(&pattern).ok())?.map(|pattern| Self { pattern })
    }

    /// Rewrites the user's trees in the index. Returns the files that take the place of others, by
    /// their hashes. They are written into `folder`.
    pub fn remove_from(
        &self,
        contents: &mut BundleContents,
        trees: &mut BTreeMap<String, Nodes>,
        folder: &Utf8Path,
    ) -> io::Result<BTreeMap<String, Utf8PathBuf>> {
        let copies = contents.copies.iter_mut().flat_map(|it| &mut it.answer).collect_vec();
        let users_own: BTreeSet<_> = copies
            .iter()
            .flat_map(|tree| trees[&tree.digest].values())
            .filter_map(|node| match node {
                Node::File { sha256, .. } => Some(sha256.clone()),
                _ => None,
            })
            .collect();
        let mut of_user = copies.into_iter().map(|tree| (tree, false)).collect_vec();
        for Built { program, .. } in contents.programs.iter_mut().flat_map(|it| &mut it.answer) {
            let is_built_project = program.built_in.is_some();
            if let Some(path) = &mut program.built_in {
                *path = String::from_utf8_lossy(&self.mask(path.as_str().into())).as_ref().into();
            }
            of_user.push((&mut program.tree, is_built_project));
        }

        let (mut replacements, mut kept) = (BTreeMap::new(), BTreeSet::new());
        for (tree, is_built_project) in of_user {
            let mut nodes = trees[&tree.digest].clone();
            let is_environment = nodes.contains_key(Utf8Path::new(INTERPRETER));
            for (path, node) in &mut nodes {
                let Node::File { sha256, .. } = node else { continue };
                let is_product = is_built_project && !users_own.contains(sha256);
                match self.check(&tree.root.join(path), is_environment || is_product)? {
                    Content::WithoutHome => {}
                    Content::NamesHome => _ = kept.insert(path.clone()),
                    Content::Masked(bytes) => {
                        *sha256 = digest::of_bytes(&bytes);
                        fs_err::write(folder.join(&sha256), bytes)?;
                        replacements.insert(sha256.clone(), folder.join(&sha256));
                    }
                }
            }
            tree.digest = digest::of_value(&nodes);
            trees.insert(tree.digest.clone(), nodes);
        }
        let used: BTreeSet<_> = contents.trees().iter().map(|tree| tree.digest.clone()).collect();
        trees.retain(|digest, _| used.contains(digest));
        if !kept.is_empty() {
            let files = text::some_of(&kept, 10);
            progress::notice(format_args!(
                "The bundle holds these files as you wrote them, with your home folder: {files}"
            ));
        }
        Ok(replacements)
    }

    /// A program or a library always counts as made by a tool.
    fn check(&self, file: &Utf8Path, is_made_by_tool: bool) -> io::Result<Content> {
        let (mut opened, mut bytes) = (fs_err::File::open(file)?, Vec::new());
        opened.by_ref().take(7).read_to_end(&mut bytes)?;
        let may_mask = is_made_by_tool || bytes.starts_with(b"\x7fELF") || bytes == b"!<arch>";
        opened.take(if may_mask { u64::MAX } else { files::TEXT_LIMIT }).read_to_end(&mut bytes)?;
        Ok(if self.places(&bytes).is_empty() {
            Content::WithoutHome
        } else if may_mask {
            Content::Masked(self.mask(bytes))
        } else {
            Content::NamesHome
        })
    }

    fn mask(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for place in self.places(&bytes) {
            let name = chain(*b"/HOME", std::iter::repeat(b'_'));
            bytes[place].iter_mut().zip(name).for_each(|(byte, new)| *byte = new);
        }
        bytes
    }

    fn places(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
        let is_home = |place: &Range<usize>| match &bytes[place.end..] {
            [next, ..] if is_in_name(next) => false,
            _ if bytes[place.start + 1..place.end].contains(&b'/') => true,
            // A folder at the top, such as `/root`, also occurs in texts that mean something else.
            [b'/', rest @ ..] => {
                let child = rest.iter().take_while(|byte| is_in_name(byte)).count();
                let path = String::from_utf8_lossy(&bytes[place.start..place.end + 1 + child]);
                child > 0 && Utf8Path::new(&path).exists()
            }
            _ => false,
        };
        self.pattern.find_iter(bytes).map(|found| found.range()).filter(is_home).collect()
    }
}
