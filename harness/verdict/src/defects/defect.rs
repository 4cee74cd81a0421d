//! One defect, and the releases that it covers.

use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::model::{Cell, Facts};
use warpcheck_core::support::Version;

use super::{Symptom, Trigger};

/// One root cause, with all the symptoms that it has.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Defect {
    pub id: String,
    /// What goes wrong.
    pub summary: String,
    /// That of its worst symptom.
    pub severity: Severity,
    /// Its place among those of its severity, where what people meet most comes first.
    #[serde(default, skip_serializing)]
    pub(super) rank: Option<u32>,
    #[serde(rename = "part")]
    pub at_fault: AtFault,
    /// The part whose releases `wrong` and `right` name. It follows from `at_fault`.
    #[serde(skip)]
    pub part: Part,
    /// The packager, if only that packager's build was seen to have the defect.
    pub build: Option<String>,
    /// The releases in which it was seen. `12.4` stands for every 12.4.x.
    pub wrong: Vec<Version>,
    /// The releases in which it was seen to be gone.
    #[serde(default)]
    pub right: Vec<Version>,
    /// The oldest release that can show it. Older ones lack the feature, or fail in another way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Version>,
    /// The branches of the driver with which it was seen, if an older driver may not show it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only_on_drivers: Vec<Version>,
    /// The oldest nvcc whose programs can show it, for a defect of another part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_compiler: Option<Version>,
    /// Whether it comes and goes on one stack.
    #[serde(default)]
    pub intermittent: bool,
    pub seen_on: SeenOn,
    /// What shows that the fault is this part's.
    pub control: String,
    pub workaround: String,
    /// The built-in scenarios that take the workaround's steps. Without any, none is known.
    #[serde(default)]
    pub workaround_shown_by: Vec<String>,
    /// What NVIDIA's release notes say of it.
    pub nvidia_note: Option<String>,
    pub shown_by: Vec<Symptom>,
    /// The ways in which it can show in any program.
    #[serde(default, rename(deserialize = "trigger"))]
    pub triggers: Vec<Trigger>,
}

/// What a defect costs a developer, the worst first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// A wrong answer with no warning.
    Wrong,
    /// A lost stop, a hang or a crash.
    Lost,
    /// An honest refusal.
    Unavailable,
    Cosmetic,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AtFault {
    Debugger,
    Compiler,
    Driver,
    /// A packager has damaged the debugger's files.
    Package,
}

/// The hardware and the drivers on which a defect showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeenOn {
    pub gpus: Vec<Arch>,
    /// A branch as it was installed, or `compat:` and a branch for forward-compatibility libraries.
    pub drivers: Vec<String>,
}

/// A part of a stack that has releases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    #[default]
    #[strum(to_string = "cuda-gdb")]
    Debugger,
    #[strum(to_string = "nvcc")]
    Compiler,
    #[strum(to_string = "driver")]
    Driver,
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
    /// Fills in what follows from the keys of an entry that has just been read.
    pub(super) fn completed(self) -> Self {
        let part = match self.at_fault {
            AtFault::Debugger | AtFault::Package => Part::Debugger,
            AtFault::Compiler => Part::Compiler,
            AtFault::Driver => Part::Driver,
        };
        Self { part, ..self }
    }

    /// Whether `release` is of a later series than any that the entry names.
    pub fn predates(&self, release: &Version) -> bool {
        let mut listed = self.wrong.iter().chain(&self.right);
        listed.all(|listed| release > listed && !release.is_in(listed))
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
        // A packager's damage says nothing about another release, and one build nothing about
        // the releases before it.
        let may_infer = self.at_fault != AtFault::Package
            && (self.build.is_none() || self.predates(release))
            && self.since.as_ref().is_none_or(|since| release >= since);
        match (closest(&self.wrong), closest(&self.right)) {
            (wrong, right) if right > wrong => Coverage::SeenRight,
            (Some(_), _) => Coverage::Seen,
            _ if may_infer && self.wrong.iter().any(reaches) => Coverage::Inferred,
            _ => Coverage::Outside,
        }
    }

    pub fn can_show_with(&self, driver: Option<&Version>) -> bool {
        let oldest = self.only_on_drivers.iter().min();
        oldest.is_none_or(|oldest| driver.is_some_and(|driver| driver >= oldest))
    }

    /// A compiler that is not known may be new enough.
    pub fn can_show_in_code_of(&self, compiler: Option<&Version>) -> bool {
        self.since_compiler.as_ref().zip(compiler).is_none_or(|(oldest, own)| own >= oldest)
    }

    pub fn can_show_on_driver(&self, facts: &Facts) -> bool {
        self.can_show_with(Part::Driver.release_in(facts).0.as_ref())
    }

    /// The coverage of the stack that a cell ran on.
    pub fn coverage_of(&self, facts: &Facts) -> Coverage {
        let (release, source) = self.part.release_in(facts);
        let is_that_build = self.build.as_ref().is_none_or(|build| source.starts_with(build));
        release
            .filter(|_| is_that_build && self.can_show_on_driver(facts))
            .filter(|_| self.can_show_in_code_of(Part::Compiler.release_in(facts).0.as_ref()))
            .map_or(Coverage::Outside, |it| self.coverage(&it))
    }

    /// Whether the defect covers the cell's release only because nothing newer was seen.
    pub fn is_newer_in(&self, cell: &Cell) -> bool {
        self.coverage_of(&cell.facts).is_covered()
            && self.part.release_in(&cell.facts).0.is_some_and(|it| self.predates(&it))
    }

    /// Whether a pass of this cell speaks for a fix. Another GPU may never have had the defect.
    pub fn would_be_fixed_in(&self, cell: &Cell) -> bool {
        let is_same_gpu = self.seen_on.gpus.iter().any(|gpu| gpu.to_string() == cell.stack.arch);
        is_same_gpu && !self.intermittent && self.is_newer_in(cell)
    }
}
