//! A set of packages that are installed together.

use camino::Utf8PathBuf;
use tempfile::TempDir;
use warpcheck_core::catalogue::Distro;

use super::relations::Relations;
use super::tree::{Entry, Tree};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    Deb,
    Rpm,
    Pacman,
    Conda,
    /// A self-extracting `.run` file, or the folder that it extracts.
    Installer,
    /// A tar archive or a folder.
    #[default]
    Plain,
    /// A folder in the Nix store.
    Nix,
    /// A folder that holds an installed system, such as `/`.
    System,
}

impl Format {
    /// Whether a distribution's package manager installs this format, with paths that start at `/`.
    pub fn is_distribution_package(self) -> bool {
        matches!(self, Self::Deb | Self::Rpm | Self::Pacman)
    }

    /// Whether this format declares a name, a version and dependencies.
    pub fn has_metadata(self) -> bool {
        self.is_distribution_package() || self == Self::Conda
    }
}

#[derive(Clone, Debug, Default)]
pub struct Package {
    pub source: Utf8PathBuf,
    pub format: Format,
    /// The package's name. In a format with no metadata, this is the name of the file or folder.
    pub name: String,
    pub version: String,
    /// conda's build string.
    pub build: String,
    /// The CPU architecture as the format spells it, or empty.
    pub architecture: String,
    pub relations: Relations,
    pub scripts: Vec<Script>,
}

/// A script that runs on installation.
#[derive(Clone, Debug)]
pub struct Script {
    pub text: String,
    /// What the package manager passes as `$1` on a first installation.
    pub argument: &'static str,
}

impl Package {
    pub fn distro(&self) -> Distro {
        match self.format {
            Format::Deb if self.version.contains("ubuntu") => Distro::Ubuntu,
            Format::Deb => Distro::Debian,
            Format::Rpm if self.name.contains("G0") => Distro::Suse,
            Format::Rpm => Distro::Fedora,
            Format::Pacman => Distro::Arch,
            Format::Conda => Distro::Conda,
            Format::Nix => Distro::Nix,
            Format::Installer | Format::Plain | Format::System => Distro::Other,
        }
    }
}

pub struct PackageSet {
    pub packages: Vec<Package>,
    pub tree: Tree,
    /// Holds the file contents that were kept. They are stored under numbers, never under names
    /// from a package.
    pub work: TempDir,
}

impl PackageSet {
    pub fn owner(&self, entry: &Entry) -> &Package {
        &self.packages[entry.package.unwrap_or_default()]
    }

    /// The paths of the packages, for a message.
    pub fn sources(&self) -> String {
        let sources: Vec<_> = self.packages.iter().map(|it| it.source.as_str()).collect();
        sources.join(", ")
    }
}
