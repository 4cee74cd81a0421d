//! The user's own pip or uv. Wheels are fetched only through them, so that the user's settings
//! choose the index and supply its credentials.

use std::time::Duration;

use camino::Utf8Path;
use itertools::Itertools;
use serde::Deserialize;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::redact::Redactor;
use warpcheck_core::support::{Error, Result, digest, tool};

use super::download::Failure;
use super::release::Package;

/// cuBLAS takes half a gigabyte.
const FETCH_TIME: Duration = Duration::from_secs(3600);
/// How much of an installer's output an error quotes.
const QUOTED_LINES: usize = 8;
const PIPS: [&[&str]; 3] = [&["python3", "-m", "pip"], &["pip3"], &["pip"]];

pub enum Installer {
    /// Holds the command that starts it.
    Pip(&'static [&'static str]),
    Uv,
}

/// The parts of a `pylock.toml` that name the wheels.
#[derive(Deserialize)]
struct PyLock {
    packages: Vec<LockedPackage>,
}

#[derive(Deserialize)]
struct LockedPackage {
    name: String,
    #[serde(default)]
    wheels: Vec<LockedWheel>,
}

#[derive(Deserialize)]
struct LockedWheel {
    #[serde(alias = "path")]
    url: String,
    #[serde(default)]
    size: u64,
    #[serde(default)]
    hashes: Hashes,
}

#[derive(Default, Deserialize)]
struct Hashes {
    sha256: Option<String>,
}

impl Installer {
    pub fn find() -> Result<Self> {
        for installer in PIPS.map(Self::Pip).into_iter().chain([Self::Uv]) {
            let answer = tool::run(&installer.command(&["--version"]), tool::QUESTION_TIME)?;
            if answer.status.is_some_and(|status| status.success()) {
                return Ok(installer);
            }
        }
        Err(Error::trouble(
            "NVIDIA's wheels are fetched with pip or uv, and neither is on PATH",
            "Install one of them, such as the package python3-pip, or use `nvidia:VERSION`.",
        ))
    }

    /// The wheels that `requirements` come to on this machine. pip finds that out by downloading
    /// them, and leaves them in `downloads`.
    pub fn resolve(
        &self,
        requirements: &[String],
        downloads: &Utf8Path,
    ) -> Result<Vec<Package>, Failure> {
        let work = Scratch::under(downloads)?;
        let list = work.path.join("requirements.in");
        fs_err::write(&list, requirements.join("\n"))?;
        match self {
            Self::Pip(_) => {
                let folder = work.new_folder("wheels")?;
                self.run(&["download", "--dest", folder.as_str(), "-r", list.as_str()])?;
                let files = folder.read_dir_utf8()?.map_ok(|file| file.into_path());
                let files: Vec<_> = files.try_collect()?;
                files.iter().sorted().map(|file| keep(file, downloads)).collect()
            }
            Self::Uv => {
                let lock = work.path.join("pylock.toml");
                self.run(&["pip", "compile", list.as_str(), "-o", lock.as_str()])?;
                // The parser's message would quote the file, and with it the index's address.
                let unreadable = |_| Failure::Transfer("this uv writes no pylock.toml".into());
                let lock: PyLock =
                    toml::from_str(&fs_err::read_to_string(lock)?).map_err(unreadable)?;
                lock.packages.iter().map(|package| package.for_this_machine(&work.path)).collect()
            }
        }
    }

    /// Installs one wheel into the new folder `to`. The installer checks its hash.
    pub fn install(
        &self,
        wheel: &Package,
        downloads: &Utf8Path,
        to: &Utf8Path,
    ) -> Result<(), Failure> {
        let work = Scratch::under(downloads)?;
        let (list, target) = (work.path.join("requirements.txt"), work.path.join("target"));
        let (name, version) = wheel.name_and_version();
        fs_err::write(&list, format!("{name}=={version} --hash=sha256:{}\n", wheel.sha256))?;
        let mut arguments = match self {
            Self::Pip(_) => vec!["install", "--no-compile"],
            // uv would link the files to those in its own cache.
            Self::Uv => vec!["pip", "install", "--link-mode=copy"],
        };
        arguments.extend(["--no-deps", "--require-hashes", "-r", list.as_str()]);
        arguments.extend(["--target", target.as_str()]);
        if downloads.join(&wheel.file).is_file() {
            arguments.extend(["--no-index", "--find-links", downloads.as_str()]);
        }
        self.run(&arguments)?;
        Ok(fs_err::rename(target, to)?)
    }

    fn run(&self, arguments: &[&str]) -> Result<(), Failure> {
        let arguments = [arguments, &["--quiet", "--only-binary", ":all:"]].concat();
        let finished = tool::run(&self.command(&arguments), FETCH_TIME)?;
        if finished.status.is_some_and(|status| status.success()) {
            return Ok(());
        }
        let lines = finished.output.lines().filter(|line| !line.trim().is_empty());
        let said = Redactor::of_this_process().text(&lines.tail(QUOTED_LINES).join("\n"));
        let name = if matches!(self, Self::Uv) { "uv" } else { "pip" };
        Err(Failure::Transfer(format!("{name} says:\n{said}")))
    }

    fn command(&self, arguments: &[&str]) -> duct::Expression {
        let words = match self {
            Self::Pip(words) => *words,
            Self::Uv => &["uv"],
        };
        // These settings guard the user's own environments, and nothing is installed in those.
        duct::cmd(words[0], words[1..].iter().chain(arguments))
            .env("PIP_REQUIRE_VIRTUALENV", "0")
            .env("PIP_USER", "0")
            .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    }
}

/// Moves a wheel that pip has downloaded into `downloads`, and describes it.
fn keep(file: &Utf8Path, downloads: &Utf8Path) -> Result<Package, Failure> {
    let name = file.file_name().unwrap_or_default();
    let (sha256, size) = (digest::of_file(file)?, fs_err::metadata(file)?.len());
    fs_err::rename(file, downloads.join(name))?;
    Ok(Package { file: name.to_owned(), sha256, size })
}

impl LockedPackage {
    /// A wheel in a local folder may come with no hash, and with a path from `lock_folder`.
    fn for_this_machine(&self, lock_folder: &Utf8Path) -> Result<Package, Failure> {
        let fits = |wheel: &&LockedWheel| {
            let tags = wheel.url.rsplit('-').next().unwrap_or_default();
            tags.starts_with("any")
                || tags.contains("linux") && tags.contains(std::env::consts::ARCH)
        };
        let lacks = |what| Failure::Transfer(format!("uv names no {what} for {}", self.name));
        let wheel = self.wheels.iter().find(fits).ok_or_else(|| lacks("wheel"))?;
        let place = wheel.url.split(['?', '#']).next().unwrap_or_default();
        let local = lock_folder.join(place.trim_start_matches("file://"));
        let sha256 = wheel.hashes.sha256.clone().or_else(|| digest::of_file(&local).ok());
        Ok(Package {
            file: local.file_name().unwrap_or_default().to_owned(),
            sha256: sha256.ok_or_else(|| lacks("hash"))?,
            size: wheel.size,
        })
    }
}
