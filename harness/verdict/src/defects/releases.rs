//! The releases that a user asks about, and what the list of defects can say of them.

use itertools::Itertools;
use warpcheck_core::support::Version;

use super::{Coverage, Defect, Part};

/// A release of each part. A part with none is not asked about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Releases {
    pub debugger: Option<Version>,
    pub compiler: Option<Version>,
    pub driver: Option<Version>,
}

impl Releases {
    pub fn of(&self, part: Part) -> Option<&Version> {
        match part {
            Part::Debugger => self.debugger.as_ref(),
            Part::Compiler => self.compiler.as_ref(),
            Part::Driver => self.driver.as_ref(),
        }
    }

    /// The parts that are asked about, each with its release.
    pub fn parts(&self) -> impl Iterator<Item = (Part, &Version)> {
        <Part as strum::IntoEnumIterator>::iter().filter_map(|part| Some((part, self.of(part)?)))
    }

    /// `None` if the defect's part is not asked about.
    pub fn coverage(&self, defect: &Defect) -> Option<Coverage> {
        let release = self.of(defect.part)?;
        let can_show = self.driver.is_none() || defect.can_show_with(self.driver.as_ref());
        let can_show = can_show && defect.can_show_in_code_of(self.compiler.as_ref());
        Some(if can_show { defect.coverage(release) } else { Coverage::Outside })
    }

    /// A sentence on the releases that lie outside all that were tried, if there are any.
    pub(super) fn beyond_tried(&self, defects: &[Defect]) -> Option<String> {
        let beyond = self.parts().filter_map(|(part, release)| {
            let tried = tried(defects, part);
            let (oldest, newest) = (tried.first()?, tried.last()?);
            let is_newer = release > newest && !release.is_in(newest);
            let is_older = release < oldest && !oldest.is_in(release);
            let nearest = if is_newer { newest } else { oldest };
            (is_newer || is_older)
                .then(|| (format!("{part} {release}"), format!("{part} {nearest}")))
        });
        let (asked, nearest): (Vec<_>, Vec<_>) = beyond.unzip();
        let verb = if asked.len() > 1 { "were" } else { "was" };
        (!asked.is_empty()).then(|| {
            format!(
                "{} {verb} never tried, so this is inferred from {}, and may miss defects.",
                asked.join(" and "),
                nearest.join(" and ")
            )
        })
    }
}

/// The series of `part`, or the branches of the driver, that the list names, the oldest first.
pub(super) fn tried<'a>(defects: impl IntoIterator<Item = &'a Defect>, part: Part) -> Vec<Version> {
    let depth = if part == Part::Driver { 1 } else { 2 };
    let series = |listed: &'a Version| &listed.parts()[..depth.min(listed.parts().len())];
    let own = defects.into_iter().filter(|defect| defect.part == part);
    let listed = own.flat_map(|defect| defect.wrong.iter().chain(&defect.right));
    let distinct = listed.map(series).sorted().dedup();
    distinct.filter_map(|parts| parts.iter().join(".").parse().ok()).collect()
}
