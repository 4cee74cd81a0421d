//! Findings that a packager has accepted, each with a reason.

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use warpcheck_core::catalogue::{Cause, Detail, Finding};
use warpcheck_core::config::glob_matches;
use warpcheck_core::support::{Document, Result};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaiverFile {
    #[serde(default, rename = "format")]
    _format: u32,
    #[serde(default)]
    waiver: Vec<Spanned<Waiver>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    cause: Cause,
    detail: Option<Detail>,
    /// Text that the evidence must hold. It can have wildcards.
    #[serde(default)]
    evidence: String,
    reason: String,
    /// The file and the line, for a message.
    #[serde(skip)]
    place: String,
    #[serde(skip)]
    is_used: bool,
}

/// A finding that does not count.
#[derive(Debug, PartialEq, Serialize)]
pub struct Waived {
    pub cause: Cause,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    pub evidence: Vec<String>,
    pub reason: String,
}

impl Waiver {
    pub fn load_all(path: &Utf8Path) -> Result<Vec<Self>> {
        let document = Document::read(path)?;
        let check = |waiver: Spanned<Self>| {
            if waiver.get_ref().reason.trim().is_empty() {
                return Err(document.error(waiver.span(), "a waiver needs its `reason`"));
            }
            let place = format!("{path}:{}", document.line_at(waiver.span().start).0);
            Ok(Self { place, ..waiver.into_inner() })
        };
        document.parse_versioned::<WaiverFile>(FORMAT)?.waiver.into_iter().map(check).collect()
    }

    pub fn apply(&mut self, finding: &Finding) -> Option<Waived> {
        let Finding { cause, detail, evidence, .. } = finding.clone();
        let glob = format!("*{}*", self.evidence);
        let matches = self.cause == cause
            && self.detail.is_none_or(|own| Some(own) == detail)
            && evidence.iter().any(|line| glob_matches(&glob, line));
        self.is_used |= matches;
        matches.then(|| Waived { cause, detail, evidence, reason: self.reason.clone() })
    }

    pub fn note_if_unused(&self) -> Option<String> {
        (!self.is_used).then(|| format!("the waiver at {} matches no finding", self.place))
    }
}
