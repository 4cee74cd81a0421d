//! The core dump that a bug report brings, so that its reader needs no GPU.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use camino::Utf8Path;
use liblzma::write::XzEncoder;
use warpcheck_core::model::Cell;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::stops::{CORE_FILE, Origin, PackedCore, StopSet, shipped_sets};

/// The most bytes of a compressed core that a report holds. With more, GitHub would refuse the text.
const TEXT_LIMIT: usize = 36 << 10;
/// A core is nearly all zeros, so a higher level gains little.
const XZ_LEVEL: u32 = 4;

pub struct CoreDump {
    pub origin: Origin,
    /// Whether the cell was judged on this very core.
    pub is_the_cells: bool,
    /// The core as xz has compressed it.
    compressed: Vec<u8>,
}

impl CoreDump {
    /// The shipped core for the failure of a built-in scenario. A core of the user's holds their
    /// data, so it is taken only from the folder that they name as `own_stops`.
    pub fn of(cell: &Cell, own_stops: Option<&Utf8Path>) -> Result<Option<Self>> {
        let Some(folder) = own_stops else {
            let shipped = shipped_sets().iter().filter(|_| !cell.is_users_scenario);
            return Self::among(shipped.map(AsRef::as_ref), cell, cell.stack.has_shipped_stops());
        };
        let is_the_cells = cell.stack.is_stored() && !cell.stack.has_shipped_stops();
        match Self::among(&StopSet::all_in(folder)?, cell, is_the_cells)? {
            None => Err(Error::input(format!(
                "{folder} has no stop for this failure of {}; report on a run with `--driver \
                 stored:{folder}`",
                cell.scenario
            ))),
            found => Ok(found),
        }
    }

    fn among<'a>(
        sets: impl IntoIterator<Item = &'a StopSet>,
        cell: &Cell,
        is_the_cells: bool,
    ) -> Result<Option<Self>> {
        let Some(stop) = &cell.stop_of_failure else { return Ok(None) };
        let has_it = |set: &&StopSet| {
            set.target().file_name() == stop.set && set.has_stop(&cell.scenario, &stop.key)
        };
        let Some(set) = sets.into_iter().find(has_it) else { return Ok(None) };
        let compressed = compress(&set.stop(&cell.scenario, &stop.key)?.core)?;
        let origin = set.origin_of(&cell.scenario).cloned().unwrap_or_default();
        Ok(Some(Self { origin, is_the_cells, compressed }))
    }

    pub fn is_too_long_to_paste(&self) -> bool {
        self.compressed.len() > TEXT_LIMIT
    }

    /// The shell command that writes the core.
    pub fn command(&self) -> String {
        let text = BASE64_STANDARD.encode(&self.compressed);
        format!("echo {text} | base64 -d | xz -d > {CORE_FILE}")
    }
}

fn compress(core: &PackedCore) -> Result<Vec<u8>> {
    let scratch = Scratch::new()?;
    let path = scratch.path.join(CORE_FILE);
    core.unpack(path.as_ref())?;
    let mut encoder = XzEncoder::new(Vec::new(), XZ_LEVEL);
    io::copy(&mut fs_err::File::open(path)?, &mut encoder)?;
    Ok(encoder.finish()?)
}
