//! `.run` installers: a shell script, which is never run, and then a tar archive.

use std::collections::BTreeSet;
use std::io::{Read, Seek, SeekFrom};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::sink::{METADATA_LIMIT, ReadResult, Sink, bad, corrupt, normalise};
use super::stream::{self, Input};
use super::tar;
use crate::package::names;
use crate::package::set::Format;
use crate::package::tree::{Kind, split};

pub fn read(mut input: Input, sink: &mut Sink) -> ReadResult {
    let mut script = Vec::new();
    input.by_ref().take(METADATA_LIMIT / 4).read_to_end(&mut script)?;
    input.seek(SeekFrom::Start(archive_start(&script)? as u64))?;
    sink.package.format = Format::Installer;
    tar::read(input, sink)
}

fn archive_start(script: &[u8]) -> ReadResult<usize> {
    static SKIP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^(?:skip="?|offset=`head -n )([0-9]{1,9})"#).expect("a constant pattern")
    });
    let found =
        SKIP.captures(script).ok_or(bad("not a package: a script with no archive in it"))?;
    let skip: usize = String::from_utf8_lossy(&found[1]).parse().map_err(corrupt)?;
    // In NVIDIA's installer, the number is the archive's first line. In makeself's, it is the
    // script's last line.
    let line_starts = memchr::memchr_iter(b'\n', script).map(|end| end + 1);
    let mut candidates = line_starts.skip(skip.saturating_sub(2)).take(2);
    let start = candidates.find(|start| stream::is_archive(&script[*start..]));
    start.ok_or_else(|| corrupt(format!("no archive starts at line {skip}")))
}

/// One line of `.manifest`, which lists what the installer installs.
struct ManifestLine<'a> {
    name: &'a str,
    mode: u32,
    is_32_bit: bool,
    target: Option<&'a str>,
}

impl<'a> ManifestLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let words: Vec<_> =
            line.split_whitespace().filter(|it| !it.starts_with("MODULE:")).collect();
        let [name, mode, kind, rest @ ..] = words.as_slice() else { return None };
        let is_link = kind.contains("SYMLINK") || kind.contains("NEWSYM");
        Some(Self {
            name,
            mode: u32::from_str_radix(mode, 8).ok()?,
            is_32_bit: rest.contains(&"COMPAT32"),
            target: rest.last().copied().filter(|_| is_link),
        })
    }
}

/// If the tree has an installer's `.manifest`, applies the links and modes that it lists, and
/// removes the CUDA libraries that it does not list.
pub fn take_metadata(sink: &mut Sink) -> ReadResult {
    let manifests = sink.tree.named(|name| name == ".manifest");
    let Some(manifest) = manifests.iter().find(|it| it.path.matches('/').count() <= 2) else {
        return Ok(());
    };
    let text = sink.take_text(&manifest.path)?.unwrap_or_default();
    let listing: Vec<_> = text.lines().filter_map(ManifestLine::parse).collect();
    if listing.is_empty() {
        return Ok(());
    }
    let top = manifest.folder();
    sink.package.format = Format::Installer;
    let mut installed = BTreeSet::new();
    for listed in listing {
        let in_32 = listed.is_32_bit && !listed.name.contains("32/");
        let path = normalise(&format!("{top}/{}{}", if in_32 { "32/" } else { "" }, listed.name))?;
        let kind = match listed.target {
            Some(target) => Some(Kind::Link(target.to_owned())),
            None => sink.tree.get(&path).map(|entry| entry.kind),
        };
        if let Some(kind) = kind {
            sink.add(&path, listed.mode, kind)?;
        }
        installed.insert(path);
    }
    for node in sink.tree.named(names::is_cuda_library) {
        let is_the_installers = node.folder() == top || split(node.folder()) == (top, "32");
        if is_the_installers && node.entry.is_file() && !installed.contains(&node.path) {
            sink.tree.remove(&node.path);
        }
    }
    Ok(())
}
