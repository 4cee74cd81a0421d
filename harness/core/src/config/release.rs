//! How a label names a published release, such as `12.4`, `latest` or `pypi:13.5`.

use std::fmt;
use std::str::FromStr;

use crate::support::Version;

/// Where a release is published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repository {
    CondaForge,
    /// NVIDIA's wheels.
    Pypi,
    /// NVIDIA's redistributable archives.
    Nvidia,
}

impl Repository {
    /// What a label has in front of the version.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::CondaForge => "",
            Self::Pypi => "pypi:",
            Self::Nvidia => "nvidia:",
        }
    }

    /// The repository that `label` names, and the rest of the label.
    pub fn split(label: &str) -> (Self, &str) {
        let with_rest = |it: Self| Some((it, label.strip_prefix(it.prefix())?.trim()));
        let named = [Self::Pypi, Self::Nvidia].into_iter().find_map(with_rest);
        named.unwrap_or((Self::CondaForge, label))
    }
}

/// Which of a repository's releases is meant.
#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    Latest,
    /// The newest release that starts with these numbers.
    Series(Version),
}

impl Wanted {
    pub fn series(&self) -> Option<&Version> {
        match self {
            Self::Latest => None,
            Self::Series(series) => Some(series),
        }
    }

    pub fn admits(&self, version: &Version) -> bool {
        self.series().is_none_or(|series| version.is_in(series))
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Series(version) => version.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReleaseName {
    pub repository: Repository,
    pub wanted: Wanted,
}

impl ReleaseName {
    pub fn on_conda(wanted: Wanted) -> Self {
        Self { repository: Repository::CondaForge, wanted }
    }
}

impl FromStr for ReleaseName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (repository, version) = Repository::split(text);
        let wanted = match version {
            "latest" => Wanted::Latest,
            _ => Wanted::Series(version.parse()?),
        };
        Ok(Self { repository, wanted })
    }
}

impl fmt::Display for ReleaseName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.repository.prefix(), self.wanted)
    }
}
