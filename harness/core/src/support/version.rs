//! Dotted versions of drivers, toolkits and debuggers.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A version that compares as numbers. It keeps its text, because file names have leading zeros
/// (`575.57.08`).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    text: String,
    parts: Vec<u32>,
}

impl Version {
    /// The first number: a driver's branch, or a toolkit's major version.
    pub fn major(&self) -> u32 {
        self.parts[0]
    }

    pub fn parts(&self) -> &[u32] {
        &self.parts
    }

    /// The first two numbers, which the parts of one toolkit share: 12.4 for 12.4.131.
    pub fn series(&self) -> Self {
        let text = self.text.split('.').take(2).collect::<Vec<_>>().join(".");
        Self { text, parts: self.parts.iter().copied().take(2).collect() }
    }

    /// Whether this is a release of `series`: 12.4.131 is in 12.4 and in 12, but not in 12.41.
    pub fn is_in(&self, series: &Version) -> bool {
        self.parts.starts_with(&series.parts)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let parts = text.split('.').map(number).collect::<Option<_>>();
        let parts = parts.ok_or_else(|| format!("`{text}` is not a version such as 12.4"))?;
        Ok(Self { text: text.to_owned(), parts })
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> String {
        version.text
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts.cmp(&other.parts)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Version {}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn compares_as_numbers_and_keeps_the_text() {
        assert!(version("12.10") > version("12.9"));
        assert_eq!(version("575.57.08"), version("575.57.8"));
        assert_eq!(version("575.57.08").to_string(), "575.57.08");
        assert!(version("12.4.131").is_in(&version("12.4")));
        assert!(!version("12.41").is_in(&version("12.4")));
    }

    #[test]
    fn refuses_other_text() {
        for text in ["", "12.", "v12", "12.x", "+1", "99999999999"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
