//! The files that make up the agent inside a sandbox.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::binary::Elf;
use warpcheck_core::probe::Loader;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent::COMMAND;

use super::mount::{Mount, identity};

/// This program with its own loader and libraries, so that it starts whatever the image holds.
pub struct Payload {
    folder: Utf8PathBuf,
    /// The source of each file, by its name in the folder.
    files: BTreeMap<String, Utf8PathBuf>,
}

impl Payload {
    pub fn gather() -> Result<Self> {
        let own = Utf8PathBuf::try_from(std::env::current_exe()?).map_err(Error::input_from)?;
        let mut files = Loader::of_host().closure(&own)?.found;
        files.extend(Elf::read(&own)?.interpreter.map(|path| ("ld.so".into(), path.into())));
        files.insert("warpcheck".into(), own);
        for path in files.values_mut() {
            *path = path.canonicalize_utf8()?;
        }
        let folder = identity(&files.values().cloned().collect::<Vec<_>>())?;
        Ok(Self { folder, files })
    }

    pub fn mounts(&self) -> impl Iterator<Item = Mount> {
        let mount = |(name, source): (&String, &Utf8PathBuf)| Mount {
            copies: None,
            name: self.folder.join(name),
            source: source.clone(),
        };
        self.files.iter().map(mount)
    }

    pub fn command(&self, root: &Utf8Path) -> Vec<String> {
        let folder = root.join(&self.folder);
        let mut command = vec![folder.join("warpcheck").into(), COMMAND.into()];
        if self.files.contains_key("ld.so") {
            command
                .splice(..0, [folder.join("ld.so").into(), "--library-path".into(), folder.into()]);
        }
        command
    }
}
