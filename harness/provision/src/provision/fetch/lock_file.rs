//! The lock file, which pins each configured version to exact builds.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use warpcheck_core::support::{Error, Result, digest, files, format};

use super::release::{Release, platform};
use crate::provision::Component;
use crate::provision::cache::Cache;

const FORMAT: u32 = 1;
const HEADING: &str = "# Written by warpcheck. Commit it; `--update` refreshes it.\n";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    format: u32,
    #[serde(default, rename = "release")]
    releases: Vec<Release>,
}

pub struct LockFile {
    path: Utf8PathBuf,
    /// The releases that the file held when it was opened.
    releases: Vec<Release>,
    update: bool,
}

/// Why a lock file cannot be used.
enum Fault {
    Newer(format::Newer),
    Damaged(String),
}

impl LockFile {
    /// The file need not exist. With `update`, a damaged file is replaced.
    pub fn open(path: &Utf8Path, update: bool) -> Result<Self> {
        Ok(Self { path: path.to_owned(), releases: read(path, update)?, update })
    }

    pub fn find(&self, component: Component, wanted: &impl ToString) -> Option<Release> {
        let sought = (&platform(), component, &wanted.to_string());
        self.releases.iter().find(|release| key(release) == sought).cloned()
    }

    /// A digest of each release that the lock file pins for this run.
    pub fn pins(&self) -> BTreeSet<String> {
        self.releases.iter().filter(|_| !self.update).map(digest::of_value).collect()
    }

    /// Adds a release. The file is read again first, because other threads and runs add to it too.
    pub fn add(&self, cache: &Cache, release: &Release) -> Result<()> {
        if self.releases.contains(release) {
            return Ok(());
        }
        cache.exclusively(|| {
            let mut releases = read(&self.path, self.update)?;
            releases.retain(|other| key(other) != key(release));
            releases.push(release.clone());
            releases.sort_by(|a, b| key(a).cmp(&key(b)));
            let text = toml::to_string(&Contents { format: FORMAT, releases });
            let text = text.map_err(std::io::Error::other)?;
            files::update(&self.path, format!("{HEADING}{text}")).map_err(|error| {
                Error::trouble(&error, "The lock file needs a folder that you can write to.")
                    .caused_by(error)
            })
        })
    }
}

fn key(release: &Release) -> (&String, Component, &String) {
    (&release.platform, release.component, &release.wanted)
}

fn read(path: &Utf8Path, update: bool) -> Result<Vec<Release>> {
    if files::is_absent(path) {
        return Ok(Vec::new());
    }
    let text = files::read_text(path)?;
    // Another tool's lock file can have the same name, as `pixi.lock` has beside `pixi.toml`.
    let is_own = text.contains(HEADING.trim_end()) || text.contains("[[release]]");
    match parse(&text) {
        Ok(releases) => Ok(releases),
        Err(Fault::Damaged(_)) if !is_own => Err(Error::input(format!(
            "{path} is damaged, or is not warpcheck's lock file; remove it, or rename the config"
        ))),
        Err(Fault::Damaged(_)) if update => Ok(Vec::new()),
        Err(Fault::Damaged(why)) => Err(Error::input(format!(
            "the lock file {path} is damaged: {}\nRestore it, or replace it with --update.",
            why.trim_end()
        ))),
        Err(Fault::Newer(newer)) => Err(Error::input(format!("{path}: {newer}"))),
    }
}

fn parse(text: &str) -> Result<Vec<Release>, Fault> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let damaged = |error: toml::de::Error| Fault::Damaged(error.to_string());
    let header: format::Header = toml::from_str(text).map_err(damaged)?;
    format::check(header.format, FORMAT).map_err(Fault::Newer)?;
    let Contents { releases, .. } = toml::from_str(text).map_err(damaged)?;
    for release in &releases {
        if release.packages.is_empty() {
            return Err(Fault::Damaged(format!("{} has no packages", release.title())));
        }
        release
            .packages
            .iter()
            .try_for_each(|it| it.check(release.repository()))
            .map_err(Fault::Damaged)?;
    }
    Ok(releases)
}
