//! Writes a bundle.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Error, Result, files, interrupt};

use super::contents::BundleContents;
use super::home::Home;
use super::index::{CONTENT, FORMAT, INDEX, Index};
use crate::provision::cache::manifest::{Manifest, Node};
use crate::provision::fetch::platform;

/// The zstd level. For a bundle of two drivers, level 15 saves 5% more and takes seven times as
/// long.
const LEVEL: i32 = 9;
/// Whoever opens the bundle holds the whole window in memory, so it is no larger than 32 MiB.
const WINDOW_LOG: u32 = 25;

struct Content {
    file: Utf8PathBuf,
    size: u64,
    sha256: String,
}

pub fn pack(mut contents: BundleContents, bundle: &Utf8Path) -> Result<()> {
    files::check_replaceable(bundle, "a bundle", |path| {
        begins_with_index(path).is_ok_and(|it| it)
    })?;
    let mut trees = BTreeMap::new();
    let mut sources = BTreeMap::new();
    for tree in contents.trees().into_iter().unique_by(|tree| tree.digest.clone()) {
        let manifest = Manifest::of(&tree.root)?;
        if manifest.digest() != tree.digest {
            let what = format!("{} changed while the bundle was being made", tree.root);
            return Err(Error::trouble(what, "Run the command again: it repairs the cache."));
        }
        for (path, node) in &manifest.nodes {
            if let Node::File { sha256, .. } = node {
                sources.insert(sha256.clone(), tree.root.join(path));
            }
        }
        trees.insert(tree.digest.clone(), manifest.nodes);
    }
    let masked = Scratch::new()?;
    if let Some(home) = Home::of_this_user() {
        sources.extend(home.remove_from(&mut contents, &mut trees, &masked.path)?);
    }
    // Different releases of one file compress well together, so files are sorted by name.
    let nodes = trees.values().flatten().sorted_by_key(|(path, _)| path.file_name());
    let members = nodes.filter_map(|(_, node)| match node.clone() {
        Node::File { size, sha256, .. } => {
            Some(Content { file: sources[&sha256].clone(), size, sha256 })
        }
        _ => None,
    });
    let members = members.unique_by(|it| it.sha256.clone()).collect_vec();
    contents.redact();
    let index = Index { format: FORMAT, platform: platform(), contents, trees };
    let bar =
        progress::transfer(format!("Packing {bundle}"), members.iter().map(|it| it.size).sum());
    let written = files::replace_with(bundle, |file| write(file, &index, &members, &bar));
    interrupt::check()?;
    Ok(written?)
}

/// Whether `path` begins as a bundle of any format does.
fn begins_with_index(path: &Utf8Path) -> io::Result<bool> {
    let mut name = [0; INDEX.len()];
    zstd::Decoder::new(fs_err::File::open(path)?)?.read_exact(&mut name)?;
    Ok(name == INDEX.as_bytes())
}

fn write(
    to: &mut dyn Write,
    index: &Index,
    members: &[Content],
    bar: &progress::Task,
) -> io::Result<()> {
    let mut encoder = zstd::Encoder::new(to, LEVEL)?;
    encoder.include_checksum(true)?;
    encoder.long_distance_matching(true)?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.multithread(std::thread::available_parallelism()?.get().min(8) as u32)?;
    let mut archive = tar::Builder::new(encoder);
    let json = serde_json::to_vec(index)?;
    append(&mut archive, INDEX, json.len() as u64, &json[..])?;
    for content in members {
        let file = Stoppable(bar.counting(fs_err::File::open(&content.file)?));
        append(&mut archive, &format!("{CONTENT}/{}", content.sha256), content.size, file)?;
    }
    archive.into_inner()?.finish().map(drop)
}

/// Adds a member with no owner and no time, so that the same content always gives the same bundle.
fn append(
    archive: &mut tar::Builder<impl Write>,
    name: &str,
    size: u64,
    content: impl Read,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o644);
    archive.append_data(&mut header, name, content)
}

/// A reader that fails once a stop is requested.
struct Stoppable<R>(R);

impl<R: Read> Read for Stoppable<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        interrupt::check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
