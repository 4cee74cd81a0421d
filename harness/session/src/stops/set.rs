//! Reads a set of stored stops: the cores of one compiler's programs on one GPU architecture.
//!
//! The file has four parts: the line `warpcheck stored stops, format 1`, the [`Index`] as one line
//! of JSON, the frame of each core, and the SHA-256 of all that in hexadecimal.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::support::{Error, Result, Version, digest, format};

use super::packed::{self, PackedCore};

pub const EXTENSION: &str = "stops";
pub(super) const HEADING: &str = "warpcheck stored stops, format ";
pub(super) const FORMAT: u32 = 1;
const INDEX_LIMIT: u64 = 8 << 20;
const DIGEST_LENGTH: u64 = 64;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Index {
    pub target: SetTarget,
    pub origins: Vec<Origin>,
    pub scenarios: BTreeMap<String, IndexedScenario>,
    /// In the order of their frames in the file.
    pub cores: Vec<IndexedCore>,
}

/// What all the stops of a set have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SetTarget {
    /// The compiler's release, such as 13.2. Prebuilt programs and scripts have none.
    pub toolkit: Option<Version>,
    pub arch: Arch,
}

/// The stack on which a scenario's stops were saved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub gpu_model: Option<String>,
    pub driver_version: Option<String>,
    pub toolkit_version: Option<String>,
    /// Whether the compiler is a release on conda-forge, which has a debugger of the same release.
    pub is_toolkit_on_conda: bool,
    pub debugger_version: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct IndexedScenario {
    /// Its place among the index's origins.
    pub origin: usize,
    /// The place of each stop's core among the index's cores, by the stop's key.
    pub stops: BTreeMap<String, usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct IndexedCore {
    /// The bytes of the core, and of its frame.
    pub length: u64,
    pub size: usize,
    /// The place of the core that it was compressed against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub focus: Option<SavedFocus>,
}

/// The thread that had the focus. A core does not record it, and opens on its first thread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedFocus {
    /// Its device, SM, warp and lane. These name it even where two kernels run.
    pub place: [u32; 4],
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredStop {
    pub core: PackedCore,
    pub focus: Option<SavedFocus>,
}

/// A set whose index has been read. A core is read only when it is asked for.
#[derive(Debug)]
pub struct StopSet {
    /// Absent for a set that ships in the binary.
    pub path: Option<Utf8PathBuf>,
    /// The SHA-256 of its contents.
    pub digest: String,
    pub(super) index: Index,
    /// The offset of each core's frame.
    offsets: Vec<u64>,
    contents: Contents,
}

#[derive(Debug)]
enum Contents {
    Embedded(&'static [u8]),
    File(File),
}

impl Contents {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::Embedded(bytes) => bytes.get(offset as usize..).unwrap_or_default().read(buffer),
            Self::File(file) => file.read_at(buffer, offset),
        }
    }

    fn reader(&self, offset: u64) -> ContentsReader<'_> {
        ContentsReader { contents: self, offset }
    }
}

/// Several threads read one set, so each read has a position of its own.
struct ContentsReader<'a> {
    contents: &'a Contents,
    offset: u64,
}

impl Read for ContentsReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.contents.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl SavedFocus {
    /// The parts of `place`, as cuda-gdb names them.
    pub const PLACE: [&str; 4] = ["device", "sm", "warp", "lane"];
}

impl SetTarget {
    /// Its value on the toolkit axis.
    pub fn toolkit_label(&self) -> String {
        self.toolkit.as_ref().map_or("prebuilt".into(), Version::to_string)
    }

    pub fn file_name(&self) -> String {
        format!("{}-{}.{EXTENSION}", self.toolkit_label(), self.arch)
    }
}

impl StopSet {
    /// Every set in `folder`. A folder with none is refused.
    pub fn all_in(folder: &Utf8Path) -> Result<Vec<Self>> {
        let sets = Self::present_in(folder)?;
        if sets.is_empty() {
            let why = format!("{folder} has no .{EXTENSION} file; `run --save-stops` writes them");
            return Err(Error::input(why));
        }
        Ok(sets)
    }

    pub fn present_in(folder: &Utf8Path) -> Result<Vec<Self>> {
        let unreadable =
            |error| Error::input(format!("cannot read the stops in {folder}: {error}"));
        let entries = folder.read_dir_utf8().map_err(unreadable)?;
        let paths: Vec<_> =
            entries.map_ok(|entry| entry.into_path()).try_collect().map_err(unreadable)?;
        let paths = paths.into_iter().filter(|path| path.extension() == Some(EXTENSION));
        let sets: Vec<_> = paths.sorted().map(|path| Self::open(&path)).try_collect()?;
        if let Some(target) =
            sets.iter().map(Self::target).duplicates_by(|it| it.file_name()).next()
        {
            let (toolkit, arch) = (target.toolkit_label(), target.arch);
            let why = format!("{folder} has two sets of stops for toolkit {toolkit} on {arch}");
            return Err(Error::input(why));
        }
        Ok(sets)
    }

    pub fn open(path: &Utf8Path) -> Result<Self> {
        if !path.is_file() {
            return Err(Error::input(format!("{path} is no file of stored stops")));
        }
        let file = fs_err::File::open(path).map_err(Error::input_from)?;
        let set = Self::read(Contents::File(file.into()));
        let set = set.map_err(|why| Error::input(format!("{path} cannot be used: {why}")))?;
        Ok(Self { path: Some(path.to_owned()), ..set })
    }

    pub(super) fn embedded(bytes: &'static [u8]) -> io::Result<Self> {
        Self::read(Contents::Embedded(bytes))
    }

    fn read(contents: Contents) -> io::Result<Self> {
        let (index, mut end) = read_index(&contents)?;
        let mut offsets = Vec::new();
        for core in &index.cores {
            offsets.push(end);
            end += core.size as u64;
        }
        let mut stated = Vec::new();
        contents.reader(end).take(DIGEST_LENGTH + 1).read_to_end(&mut stated)?;
        if (stated.len() as u64) < DIGEST_LENGTH {
            return Err(io::Error::other(CUT_SHORT));
        }
        let digest = digest::of_reader(contents.reader(0).take(end))?;
        if stated != digest.as_bytes() {
            return Err(io::Error::other(CHANGED));
        }
        Ok(Self { path: None, digest, index, offsets, contents })
    }

    pub fn target(&self) -> &SetTarget {
        &self.index.target
    }

    pub fn origins(&self) -> &[Origin] {
        &self.index.origins
    }

    pub fn scenario_names(&self) -> impl Iterator<Item = &str> {
        self.index.scenarios.keys().map(String::as_str)
    }

    /// `None` means that the set has nothing of this scenario.
    pub fn origin_of(&self, scenario: &str) -> Option<&Origin> {
        self.index.scenarios.get(scenario).map(|saved| &self.index.origins[saved.origin])
    }

    pub fn has_stop(&self, scenario: &str, key: &str) -> bool {
        self.place_of(scenario, key).is_some()
    }

    pub fn keys_of(&self, scenario: &str) -> impl Iterator<Item = &str> {
        let saved = self.index.scenarios.get(scenario).into_iter();
        saved.flat_map(|saved| saved.stops.keys()).map(String::as_str)
    }

    pub(super) fn focus_of(&self, scenario: &str, key: &str) -> Option<SavedFocus> {
        self.index.cores[self.place_of(scenario, key)?].focus
    }

    fn place_of(&self, scenario: &str, key: &str) -> Option<usize> {
        self.index.scenarios.get(scenario)?.stops.get(key).copied()
    }

    pub fn stop(&self, scenario: &str, key: &str) -> Result<StoredStop> {
        let place = self.place_of(scenario, key);
        self.stop_at(place.ok_or_else(|| Error::input(format!("{scenario} has no such stop")))?)
    }

    pub(super) fn stop_at(&self, place: usize) -> Result<StoredStop> {
        let frame = |place: usize| {
            let mut frame = vec![0; self.index.cores[place].size];
            let read = self.contents.reader(self.offsets[place]).read_exact(&mut frame);
            read.map(|()| frame).map_err(Error::input_from)
        };
        let IndexedCore { length, base, focus, .. } = self.index.cores[place];
        let base = base.map(frame).transpose()?.unwrap_or_default();
        Ok(StoredStop { core: PackedCore { length, frame: frame(place)?, base }, focus })
    }
}

const CUT_SHORT: &str = "it is cut short; copy or save it again";
const CHANGED: &str = "it has been changed since it was saved; copy or save it again";

/// Returns the index, and the offset of the first frame.
fn read_index(contents: &Contents) -> io::Result<(Index, u64)> {
    let mut reader = BufReader::new(contents.reader(0).take(INDEX_LIMIT));
    let (mut heading, mut line) = (Vec::new(), Vec::new());
    reader.read_until(b'\n', &mut heading)?;
    let format = String::from_utf8_lossy(&heading);
    match format.strip_prefix(HEADING).and_then(|format| format.trim().parse::<u32>().ok()) {
        Some(found) if found > 0 => format::check(found, FORMAT).map_err(io::Error::other)?,
        _ if HEADING.as_bytes().starts_with(&heading) => return Err(io::Error::other(CUT_SHORT)),
        _ => return Err(io::Error::other("it is no set of stored stops")),
    }
    reader.read_until(b'\n', &mut line)?;
    let end = (heading.len() + line.len()) as u64;
    if !line.ends_with(b"\n") {
        let too_long = "its index is larger than the limit of 8 MiB";
        return Err(io::Error::other(if end < INDEX_LIMIT { CUT_SHORT } else { too_long }));
    }
    let index: Index = serde_json::from_slice(&line).map_err(|_| io::Error::other(CHANGED))?;
    for core in &index.cores {
        packed::check_length(core.length)?;
        packed::check_packed_size(core.size)?;
    }
    let scenarios = || index.scenarios.values();
    let bases = index.cores.iter().filter_map(|core| core.base.as_ref());
    let mut cores = scenarios().flat_map(|saved| saved.stops.values()).chain(bases);
    let is_whole = cores.all(|place| *place < index.cores.len())
        && scenarios().all(|saved| saved.origin < index.origins.len());
    if is_whole { Ok((index, end)) } else { Err(io::Error::other(CHANGED)) }
}
