//! Whether a library loads by itself, tried in a process of the sandbox's own.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Agent, Ran, Spawn, Status};
use crate::support::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Load {
    /// With the file that the loader found.
    Loaded(Utf8PathBuf),
    /// The loader finds no such library, or none that it can read.
    NotFound,
    /// Something that it needs is missing. Holds the loader's words.
    Refused(String),
    /// Its own code died or hung. Holds the last of what it said, and how it ended.
    Crashed(Vec<String>),
}

impl Agent {
    /// The shell is made to preload `soname`, so the loader and the C library are the image's.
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
            Some(Status::Code(_)) => Load::Refused(output.join(" ").replace("/bin/sh: ", "")),
            _ => {
                output.drain(..output.len().saturating_sub(3));
                output.push(status.map_or("no end in 10 s".into(), |status| status.to_string()));
                Load::Crashed(output)
            }
        })
    }
}
