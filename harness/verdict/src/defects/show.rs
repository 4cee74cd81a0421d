//! Defects as text, for the terminal and the manual.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use strum::IntoEnumIterator;
use warpcheck_core::support::Version;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::text::wrap;

use super::defect::{Coverage, Defect, Part, Symptom};

impl Defect {
    /// What a reader needs besides the summary, each under its label.
    pub(super) fn details(&self) -> Vec<(&'static str, String)> {
        let releases = |listed: &[Version]| format!("{} {}", self.part, listed.iter().join(", "));
        let build = self.build.as_ref().map(|build| format!(", only in {build}'s build"));
        let steadiness = if self.intermittent { "; it comes and goes" } else { "" };
        let wrong = format!("{}{}{steadiness}", releases(&self.wrong), build.unwrap_or_default());
        let details = [
            ("wrong in", Some(wrong)),
            (
                "on driver",
                (!self.only_on_drivers.is_empty()).then(|| self.only_on_drivers.iter().join(", ")),
            ),
            ("right in", (!self.right.is_empty()).then(|| releases(&self.right))),
            ("shown by", Some(self.shown_by.iter().join("; "))),
            ("workaround", Some(self.workaround.clone())),
            ("NVIDIA", self.nvidia_note.clone()),
        ];
        details.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    /// One line for someone who has `release` installed. `None` if the defect does not cover it.
    pub fn warning(&self, release: &Version) -> Option<String> {
        let Self { id, part, summary, workaround, .. } = self;
        let has = match (self.coverage(release), &self.build) {
            (Coverage::Seen, Some(build)) => format!("{build}'s build of {part} {release} has"),
            (Coverage::Seen, None) => format!("{part} {release} has"),
            (Coverage::Inferred, _) => format!("{part} {release} was not tried, and likely has"),
            (Coverage::SeenRight | Coverage::Outside, _) => return None,
        };
        Some(format!("{has} the known defect {id}: {summary} {workaround}"))
    }
}

/// For a terminal: several lines, wrapped to 80 columns.
impl Display for Defect {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&wrap(&format!("{}: ", self.id), &self.summary))?;
        let line = |(label, text): &(&str, String)| wrap(&format!("  {label:12}"), text);
        f.write_str(&self.details().iter().map(line).join(""))
    }
}

impl Display for Symptom {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let checks = self.checks.iter().map(|check| format!("`{check}`")).join(", ");
        let stored = if self.stored { " on stored stops" } else { "" };
        write!(f, "{}{stored} ({} at {checks})", self.scenario, self.outcome)
    }
}

/// A Markdown table for each part that has defects, padded to read well in a terminal too.
pub fn table_by_release(defects: &[Defect]) -> String {
    let tables = Part::iter().filter_map(|part| {
        let own = defects.iter().filter(|defect| defect.part == part).collect_vec();
        (!own.is_empty()).then(|| table(part, &own))
    });
    let key = "`wrong` and `ok` were seen on hardware. `likely` is inferred from other releases.\n";
    tables.chain([key.to_owned()]).join("\n")
}

fn table(part: Part, defects: &[&Defect]) -> String {
    let depth = if part == Part::Driver { 1 } else { 2 };
    let series = |listed: &Version| listed.parts().iter().take(depth).join(".").parse().ok();
    let listed = defects.iter().flat_map(|defect| defect.wrong.iter().chain(&defect.right));
    let releases: Vec<Version> = listed.filter_map(series).sorted().dedup().collect();
    let row = |defect: &&Defect| {
        let word = |release| match defect.coverage(release) {
            Coverage::Seen => "wrong",
            Coverage::Inferred => "likely",
            Coverage::SeenRight => "ok",
            Coverage::Outside => "",
        };
        let build = defect.build.as_ref().map(|build| format!(" ({build})")).unwrap_or_default();
        let driver = defect.only_on_drivers.iter().map(|it| format!(" (on {it})")).join("");
        [format!("{}{build}{driver}", defect.id)]
            .into_iter()
            .chain(releases.iter().map(word).map_into())
            .collect()
    };
    let head = [part.to_string()].into_iter().chain(releases.iter().map(Version::to_string));
    let rows: Vec<Vec<String>> =
        [head.collect()].into_iter().chain(defects.iter().map(row)).collect();
    Table::new(&rows).markdown()
}
