//! A file or link in which a set of packages differs from its reference.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Change {
    Missing,
    Changed,
    New,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub change: Change,
    /// The path in the reference for a missing file, and the path in the set otherwise.
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub how: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:8} {}", self.change, self.path)?;
        self.how.iter().try_for_each(|how| write!(f, ": {how}"))
    }
}
