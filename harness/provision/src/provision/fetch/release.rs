//! A release of a toolkit, debugger or driver, as a list of packages, wheels or archives.

use serde::{Deserialize, Serialize};
use warpcheck_core::config::Repository;
use warpcheck_core::support::Version;

use crate::provision::Component;

/// The exact builds that a version resolves to. This is also a table of the lock file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub(super) component: Component,
    /// The version as configured, with the prefix of its repository.
    pub(super) wanted: String,
    pub(super) platform: String,
    pub version: Version,
    /// The component's main package, followed by the packages that it needs.
    pub packages: Vec<Package>,
    /// The names that a project's build has asked for, if this is not the component itself.
    #[serde(skip)]
    pub(super) further: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// The path is relative to the repository, so that any mirror can serve it.
    pub(super) file: String,
    pub(super) sha256: String,
    /// It is 0 for a wheel whose index gives no size.
    pub(super) size: u64,
}

/// A repository's answer to a request.
pub struct Solution {
    pub version: Version,
    pub packages: Vec<Package>,
}

impl Solution {
    pub fn into_release(self, component: Component, wanted: &str) -> Release {
        let Self { version, packages } = self;
        let (wanted, further) = (wanted.to_owned(), Vec::new());
        Release { component, wanted, platform: platform(), version, packages, further }
    }
}

impl Package {
    /// Checks the fields. The file's name becomes part of a URL and of a path, so it must be plain.
    pub(super) fn check(&self, repository: Repository) -> Result<(), String> {
        let is_plain = |part: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "._-+!=".contains(c);
            !part.is_empty() && !part.starts_with('.') && part.chars().all(allowed)
        };
        let parts = self.file.split('/').count();
        let ends = |end| self.file.ends_with(end);
        let (has_its_form, example) = match repository {
            Repository::CondaForge => {
                (parts == 2 && (ends(".conda") || ends(".tar.bz2")), "linux-64/a-1-0.conda")
            }
            Repository::Pypi => (parts == 1 && ends(".whl"), "a-1-py3-none-any.whl"),
            Repository::Nvidia => (ends(".tar.xz"), "cuda/redist/a/a-1-archive.tar.xz"),
        };
        if !has_its_form || !self.file.split('/').all(is_plain) {
            return Err(format!("`{}` is not a package's file, such as {example}", self.file));
        }
        if self.sha256.len() != 64 || hex::decode(&self.sha256).is_err() {
            return Err(format!("the sha256 of {} is not 64 hexadecimal digits", self.file));
        }
        Ok(())
    }

    pub(super) fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }

    /// The package's name, version and build string.
    pub(super) fn build(&self) -> &str {
        let ends = [".conda", ".tar.bz2", ".tar.xz"];
        let name = self.file_name();
        // The tags of a wheel only say which machines it runs on.
        let untagged = name.ends_with(".whl").then(|| name.rsplitn(4, '-').last()).flatten();
        untagged.or_else(|| ends.iter().find_map(|end| name.strip_suffix(end))).unwrap_or(name)
    }

    /// The first two fields of a wheel's file name.
    pub(super) fn name_and_version(&self) -> (&str, &str) {
        let mut fields = self.file.split('-');
        (fields.next().unwrap_or_default(), fields.next().unwrap_or_default())
    }
}

impl Release {
    pub fn repository(&self) -> Repository {
        Repository::split(&self.wanted).0
    }

    pub fn title(&self) -> String {
        match &self.further[..] {
            // Only NVIDIA's repositories have a prefix. Their builds are told from conda-forge's.
            [] if self.wanted.contains(':') => {
                format!("{} {} from NVIDIA", self.component, self.version)
            }
            [] => format!("{} {}", self.component, self.version),
            [name] if self.wanted.starts_with(name) => format!("{name} {}", self.version),
            names => format!("{} for toolkit {}", names.join(", "), self.version),
        }
    }
}

/// This machine's platform, as conda names it.
pub fn platform() -> String {
    format!("linux-{}", std::env::consts::ARCH.replace("x86_", ""))
}

/// Whether two tools, such as nvcc and cuda-gdb, belong to the same CUDA release.
pub fn same_toolkit(one: &Version, other: &Version) -> bool {
    one.series() == other.series()
}
