//! One defect, and the releases that it covers.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::config::glob_matches;
use warpcheck_core::model::{Cell, Facts, Outcome};
use warpcheck_core::support::Version;

/// Every defect that warpcheck knows, in the order of `defects.toml`.
pub fn all() -> &'static [Defect] {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        defect: Vec<Defect>,
    }
    static FILE: LazyLock<File> =
        LazyLock::new(|| toml::from_str(include_str!("defects.toml")).expect("the file is tested"));
    &FILE.defect
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Defect {
    pub id: String,
    /// What goes wrong, in one sentence.
    pub summary: String,
    pub part: Part,
    /// The packager, if the defect was seen only in that packager's build.
    pub build: Option<String>,
    /// The releases in which it was seen. `12.4` stands for every 12.4.x.
    pub wrong: Vec<Version>,
    /// The releases in which it was seen to be gone.
    #[serde(default)]
    pub right: Vec<Version>,
    /// The branches of the driver with which it was seen, if it was seen to be gone with another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only_on_drivers: Vec<Version>,
    /// Whether it comes and goes on one stack.
    #[serde(default)]
    pub intermittent: bool,
    pub workaround: String,
    /// What NVIDIA's release notes say of it.
    pub nvidia_note: Option<String>,
    pub shown_by: Vec<Symptom>,
    /// Globs for the signatures under which `explore` meets it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<String>,
    /// The words that a log which shows it holds, all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub in_logs: Vec<String>,
}

/// The part of a stack that is at fault.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    #[strum(to_string = "cuda-gdb")]
    Debugger,
    #[strum(to_string = "nvcc")]
    Compiler,
    #[strum(to_string = "driver")]
    Driver,
}

/// How one built-in scenario fails where the defect is present.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Symptom {
    pub scenario: String,
    pub checks: Vec<String>,
    #[serde(default = "fail")]
    pub outcome: Outcome,
    /// Without it, the cause may be any that is about one session and not the whole stack.
    pub cause: Option<Cause>,
    /// Whether it shows only when the scenario is judged on stored stops.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stored: bool,
}

fn fail() -> Outcome {
    Outcome::Fail
}

/// What is known of a defect in one release.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coverage {
    Seen,
    /// No release that was seen to be right lies between this one and one that is wrong.
    Inferred,
    SeenRight,
    Outside,
}

impl Coverage {
    pub fn is_covered(self) -> bool {
        matches!(self, Self::Seen | Self::Inferred)
    }
}

impl Part {
    /// The version of this part in a cell, and where it came from.
    pub fn release_in(self, facts: &Facts) -> (Option<Version>, &str) {
        let (version, source) = match self {
            Self::Debugger => (&facts.debugger_version, &facts.debugger_source),
            Self::Compiler => (&facts.toolkit_version, &facts.toolkit_source),
            Self::Driver => (&facts.driver_version, &facts.driver_source),
        };
        (version.as_ref().and_then(|text| text.parse().ok()), source.as_deref().unwrap_or_default())
    }
}

impl Defect {
    /// Whether `check` failed in a generated kernel's cell, with one of this defect's signatures.
    pub fn has_signature(&self, cell: &Cell, check: &str) -> bool {
        let mut faults = cell.explored.iter().flat_map(|explored| &explored.faults);
        cell.needs_gpu
            && faults.any(|fault| fault.signature == check)
            && self.signatures.iter().any(|glob| glob_matches(glob, check))
    }

    /// The coverage of a release whose packager is not known.
    pub fn coverage(&self, release: &Version) -> Coverage {
        // Either version may be the shorter: some builds of cuda-gdb name only their series.
        let closeness = |listed: &Version| {
            let is_related = release.is_in(listed) || listed.is_in(release);
            is_related.then(|| listed.parts().len().min(release.parts().len()))
        };
        let closest = |listed: &[Version]| listed.iter().filter_map(closeness).max();
        let reaches = |wrong: &Version| {
            let between = release.min(wrong)..=release.max(wrong);
            !self.right.iter().any(|right| between.contains(&right))
        };
        match (closest(&self.wrong), closest(&self.right)) {
            (wrong, right) if right > wrong => Coverage::SeenRight,
            (Some(_), _) => Coverage::Seen,
            // One packager's mistake says nothing about another release.
            _ if self.build.is_none() && self.wrong.iter().any(reaches) => Coverage::Inferred,
            _ => Coverage::Outside,
        }
    }

    pub fn can_show_on_driver(&self, facts: &Facts) -> bool {
        let (driver, listed) = (Part::Driver.release_in(facts).0, &self.only_on_drivers);
        listed.is_empty() || driver.is_some_and(|own| listed.iter().any(|it| own.is_in(it)))
    }

    /// The coverage of the stack that a cell ran on.
    pub fn coverage_of(&self, facts: &Facts) -> Coverage {
        let (release, source) = self.part.release_in(facts);
        let is_that_build = self.build.as_ref().is_none_or(|build| source.starts_with(build));
        release
            .filter(|_| is_that_build && self.can_show_on_driver(facts))
            .map_or(Coverage::Outside, |it| self.coverage(&it))
    }
}
