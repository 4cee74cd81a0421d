//! Writes a set of stored stops, in the format that `set` describes.

use std::collections::BTreeMap;
use std::io;
use std::thread;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::support::{Result, digest, files};

use super::packed::PackedCore;
use super::set::{FORMAT, HEADING, Index, IndexedCore, IndexedScenario};
use super::{Origin, SetTarget, StopSet, StoredStop};

/// The stops of one scenario, by their keys.
#[derive(Clone, Debug)]
pub struct SavedScenario {
    pub origin: Origin,
    pub stops: BTreeMap<String, StoredStop>,
}

/// Puts `scenarios` into the set for `target` in `folder`, and returns that file's path. Each takes
/// the place of the scenario of its name, and the set's other scenarios stay.
pub fn add_to_set(
    folder: &Utf8Path,
    target: &SetTarget,
    mut scenarios: BTreeMap<String, SavedScenario>,
) -> Result<Utf8PathBuf> {
    let path = folder.join(target.file_name());
    // Shards and runners may save into one folder at the same time.
    fs_err::create_dir_all(folder)?;
    let lock = std::fs::File::from(fs_err::File::open(folder)?);
    lock.lock()?;
    if !files::is_absent(&path) {
        let earlier = StopSet::open(&path)?;
        for (name, saved) in &earlier.index.scenarios {
            if !scenarios.contains_key(name) {
                let stop = |(key, place): (&String, &usize)| {
                    earlier.stop_at(*place).map(|stop| (key.clone(), stop))
                };
                let stops = saved.stops.iter().map(stop).try_collect()?;
                let origin = earlier.index.origins[saved.origin].clone();
                scenarios.insert(name.clone(), SavedScenario { origin, stops });
            }
        }
    }
    let (index, frames) = lay_out(target, &scenarios)?;
    let mut contents = format!("{HEADING}{FORMAT}\n{}\n", serde_json::json!(index)).into_bytes();
    contents.extend(frames.into_iter().flatten());
    contents.extend(digest::of_bytes(&contents).into_bytes());
    files::replace(&path, contents)?;
    Ok(path)
}

/// The index, and the frame of each of its cores. Scenarios that share a stop share its core.
fn lay_out(
    target: &SetTarget,
    scenarios: &BTreeMap<String, SavedScenario>,
) -> io::Result<(Index, Vec<Vec<u8>>)> {
    let all = scenarios.values().flat_map(|saved| &saved.stops);
    let mut distinct = Vec::new();
    for stop in all.sorted_by_key(|(key, _)| *key) {
        if !distinct.contains(&stop) {
            distinct.push(stop);
        }
    }
    let mut index = Index {
        target: target.clone(),
        origins: Vec::new(),
        scenarios: BTreeMap::new(),
        cores: Vec::new(),
    };
    for (name, saved) in scenarios {
        if !index.origins.contains(&saved.origin) {
            index.origins.push(saved.origin.clone());
        }
        let origin = index.origins.iter().position(|it| *it == saved.origin);
        let stops = saved
            .stops
            .iter()
            .filter_map(|stop| Some((stop.0.clone(), distinct.iter().position(|it| *it == stop)?)));
        let origin = origin.expect("it has been added");
        index.scenarios.insert(name.clone(), IndexedScenario { origin, stops: stops.collect() });
    }

    let program = |key| super::key::program_part(key);
    let by_program = distinct.chunk_by(|(one, _), (next, _)| program(one) == program(next));
    let by_program = by_program.collect_vec();
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let mut compressed = Vec::new();
    for turn in by_program.chunks(threads) {
        thread::scope(|scope| {
            let tasks = turn.iter().map(|stops| scope.spawn(|| compress(stops))).collect_vec();
            compressed.extend(tasks.into_iter().map(|task| task.join().expect("it has no panic")));
        });
    }
    let mut frames = Vec::new();
    for (stops, cores) in by_program.into_iter().zip(compressed) {
        let (first, cores) = (frames.len(), cores?);
        for ((_, stop), core) in stops.iter().zip(&cores) {
            let base = cores.iter().position(|base| base.frame == core.base);
            let (length, size) = (core.length, core.frame.len());
            let base = base.map(|place| first + place);
            index.cores.push(IndexedCore { length, size, base, focus: stop.focus });
        }
        frames.extend(cores.into_iter().map(|core| core.frame));
    }
    Ok((index, frames))
}

/// Compresses the cores of one program against the first of them that is small.
fn compress(stops: &[(&String, &StoredStop)]) -> io::Result<Vec<PackedCore>> {
    let (mut base, mut cores) = (None, Vec::new());
    for (_, stop) in stops {
        let small = stop.core.recompressed(base.as_ref())?;
        base = base.or_else(|| small.clone());
        cores.push(small.unwrap_or_else(|| stop.core.clone()));
    }
    Ok(cores)
}
