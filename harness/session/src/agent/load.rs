//! Tries whether a library loads by itself, in a process inside the sandbox.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use warpcheck_core::support::Result;

use super::{Agent, Ran, Spawn, Status};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Load {
    /// It loaded, from this file.
    Loaded(Utf8PathBuf),
    /// The loader finds no such library, or none that it can read.
    NotFound,
    /// The loader refused it, with this message.
    Refused(String),
    /// Its own code crashed or hung. The lines are its last output and how it ended.
    Crashed(Vec<String>),
}

impl Agent {
    /// Preloads `soname` into the sandbox's shell, so that the image's loader and C library are
    /// used.
    pub fn load(&mut self, soname: &str, env: &BTreeMap<String, String>) -> Result<Load> {
        let mut shell = |variables: &[(&str, &str)]| {
            let mut env = env.clone();
            env.extend(variables.iter().map(|(name, value)| ((*name).into(), (*value).into())));
            let argv = ["/bin/sh", "-c", ":"].map(String::from).to_vec();
            self.run(Spawn { argv, env, ..Spawn::default() }, Duration::from_secs(10))
        };
        let listing = shell(&[("LD_PRELOAD", soname), ("LD_TRACE_LOADED_OBJECTS", "1")])?;
        let found = listing.output.iter().find_map(|line| {
            line.trim().strip_prefix(soname)?.strip_prefix(" => ")?.rsplit_once(" (")
        });
        let Some((path, _)) = found else { return Ok(Load::NotFound) };
        let Ran { status, mut output } = shell(&[("LD_PRELOAD", soname)])?;
        Ok(match status {
            Some(Status::Code(0)) => Load::Loaded(path.into()),
            // The loader exits with 127, or with 1 for a missing symbol version.
            Some(Status::Code(1 | 127)) => Load::Refused(output.join(" ").replace("/bin/sh: ", "")),
            _ => {
                output.drain(..output.len().saturating_sub(3));
                output.push(
                    status.map_or("it did not end within 10 s".into(), |status| status.to_string()),
                );
                Load::Crashed(output)
            }
        })
    }
}
