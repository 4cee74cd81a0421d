//! A release of a toolkit, debugger or driver, as a list of conda packages.

use serde::{Deserialize, Serialize};
use warpcheck_core::support::Version;

use crate::provision::Component;

/// The exact builds that a version resolves to. This is also a table of the lock file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub(super) component: Component,
    /// The version as configured.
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
    /// The path is relative to the channel, so that any mirror can serve it.
    pub(super) file: String,
    pub(super) sha256: String,
    pub(super) size: u64,
}

impl Package {
    /// Checks the fields. The file's name becomes part of a URL and of a path, so it must be plain.
    pub(super) fn check(&self) -> Result<(), String> {
        let is_plain = |part: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "._-+!=".contains(c);
            !part.is_empty() && !part.starts_with('.') && part.chars().all(allowed)
        };
        let has_two_parts =
            self.file.split_once('/').is_some_and(|(a, b)| is_plain(a) && is_plain(b));
        if !has_two_parts || self.build() == self.file_name() {
            return Err(format!(
                "`{}` is not a package's file, such as linux-64/a-1-0.conda",
                self.file
            ));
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
        self.file_name().trim_end_matches(".conda").trim_end_matches(".tar.bz2")
    }
}

impl Release {
    pub fn title(&self) -> String {
        match &self.further[..] {
            [] => format!("{} {}", self.component, self.version),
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
    one.parts().iter().take(2).eq(other.parts().iter().take(2))
}
