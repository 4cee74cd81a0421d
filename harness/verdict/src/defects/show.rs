//! Defects as text, for the terminal and the manual.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use warpcheck_core::support::Version;
use warpcheck_core::support::text::wrap;

use super::releases::tried;
use super::{Coverage, Defect, Fate, Retired, Severity, Symptom};

impl Defect {
    /// What a reader needs besides the summary, each under its label.
    pub(super) fn details(&self) -> Vec<(&'static str, String)> {
        let listed = |label, list: &[Version], text| (label, (!list.is_empty()).then_some(text));
        let releases = |list: &[Version]| format!("{} {}", self.part, list.iter().join(", "));
        let build = self.build.iter().map(|build| format!(", in {build}'s build")).join("");
        let steadiness = if self.intermittent { "; it comes and goes" } else { "" };
        let drivers = format!("{} and later", self.only_on_drivers.iter().join(", "));
        let tested = self.workaround_shown_by.join(", ");
        let details = [
            ("severity", Some(self.severity.to_string())),
            ("at fault", Some(format!("The {}. {}", self.at_fault, self.control))),
            ("wrong in", Some(format!("{}{build}{steadiness}", releases(&self.wrong)))),
            listed("on driver", &self.only_on_drivers, drivers),
            ("built by", self.since_compiler.as_ref().map(|it| format!("nvcc {it} and later"))),
            listed("right in", &self.right, releases(&self.right)),
            ("seen on", Some(self.hardware())),
            ("shown by", Some(self.shown_by.iter().map(|by| &by.scenario).unique().join(", "))),
            ("workaround", Some(self.workaround.clone())),
            ("tested by", (!tested.is_empty()).then_some(tested)),
            ("NVIDIA", self.nvidia_note.clone()),
        ];
        details.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    fn hardware(&self) -> String {
        let driver = |label: &String| match label.strip_prefix("compat:") {
            Some(branch) => format!("the forward-compatibility libraries of {branch}"),
            None => format!("driver {label} as installed"),
        };
        let drivers = self.seen_on.drivers.iter().map(driver).join(", and with ");
        format!("{}, with {drivers}", self.seen_on.gpus.iter().join(", "))
    }

    /// For a terminal: the entry, with when it strikes any program and what the scenarios see of it.
    pub fn in_full(&self) -> String {
        let triggers = self.triggers.iter().map(|it| labelled("strikes", &format!("When {it}.")));
        let symptoms = self.shown_by.iter().map(|it| labelled("symptom", &it.to_string()));
        format!("{self}{}", triggers.chain(symptoms).format(""))
    }

    /// One line for someone who has `release` installed. `None` if the defect does not cover it.
    pub fn warning(&self, release: &Version) -> Option<String> {
        let Self { id, summary, workaround, .. } = self;
        let has = match self.coverage(release) {
            Coverage::Seen => "has",
            Coverage::Inferred => "was not tried, and likely has",
            Coverage::SeenRight | Coverage::Outside => return None,
        };
        let build = self.build.iter().map(|build| format!("{build}'s build of ")).join("");
        let tool = self.part;
        Some(format!("{build}{tool} {release} {has} the known defect {id}: {summary} {workaround}"))
    }
}

impl Severity {
    /// What such defects cost, as a plural noun.
    pub fn harm(self) -> &'static str {
        match self {
            Self::Wrong => "wrong answers",
            Self::Lost => "crashes and lost stops",
            Self::Unavailable => "refusals",
            Self::Cosmetic => "cosmetic faults",
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Wrong => "Wrong answers, with no warning",
            Self::Lost => "Crashes, hangs and lost stops",
            Self::Unavailable => "Refusals of what should work",
            Self::Cosmetic => "Cosmetic faults",
        }
    }
}

/// `text` after `indent`, wrapped so that its later lines stand further in than its first.
pub(super) fn hanging(indent: &str, text: &str) -> String {
    wrap(&format!("{indent}  "), text).split_off(2)
}

/// The tool, and those of its releases in `list` that have `defect`. Three or more in a row are a range.
pub(super) fn affected_releases(list: &[Defect], defect: &Defect) -> String {
    let tried = tried(list, defect.part);
    let runs = tried.iter().chunk_by(|release| defect.coverage(release).is_covered());
    let runs = runs.into_iter().filter(|(has_it, _)| *has_it).map(|(_, run)| run.collect_vec());
    let mut runs = runs.map(|run| match &run[..] {
        [first, _, .., last] => format!("{first} to {last}"),
        few => few.iter().join(", "),
    });
    format!("{} {}", defect.part, runs.join(", "))
}

fn labelled(label: &str, text: &str) -> String {
    wrap(&format!("  {label:12}"), text)
}

/// For a terminal: several lines, wrapped to 80 columns.
impl Display for Defect {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&wrap(&format!("{}: ", self.id), &self.summary))?;
        f.write_str(&self.details().iter().map(|(label, text)| labelled(label, text)).join(""))
    }
}

impl Display for Symptom {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let checks = self.checks.iter().map(|check| format!("`{check}`")).join(", ");
        let stored = if self.stored { " on stored stops" } else { "" };
        write!(f, "{}{stored} ({} at {checks}) sees {}", self.scenario, self.outcome, self.seen)
    }
}

impl Display for Retired {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.fate {
            Fate::MergedInto(other) => {
                write!(f, "{} was merged into {other}, which has the same root cause.", self.id)
            }
            Fate::Withdrawn(why) => write!(f, "{} was withdrawn. {why}", self.id),
        }
    }
}

/// How many defects there are of each severity, in words.
pub fn count_by_severity(defects: &[Defect]) -> String {
    let count = |severity| defects.iter().filter(|defect| defect.severity == severity).count();
    format!(
        "{} defects: {} give a wrong answer with no warning, {} lose a stop or crash, {} refuse \
         what should work, and {} are cosmetic",
        defects.len(),
        count(Severity::Wrong),
        count(Severity::Lost),
        count(Severity::Unavailable),
        count(Severity::Cosmetic)
    )
}
