//! Many defects at a glance: a line for each, the worst first.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::support::text::{count, wrap};

use super::show::affected_releases;
use super::{Coverage, Defect, Releases};

/// The defects of some releases, or all of them if no release is asked about.
pub struct Listing<'a> {
    pub entries: Vec<Listed<'a>>,
    list: &'a [Defect],
    releases: &'a Releases,
    words: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Listed<'a> {
    #[serde(flatten)]
    pub defect: &'a Defect,
    /// How the defect covers the release that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<Coverage>,
}

impl<'a> Listing<'a> {
    /// With `words`, only the defects that fit them.
    pub fn of(list: &'a [Defect], releases: &'a Releases, words: Option<&'a str>) -> Self {
        let fitting =
            words.map_or_else(|| list.iter().collect(), |it| super::lookup::by_words(list, it));
        let wants_all = *releases == Releases::default();
        let entries = fitting
            .into_iter()
            .map(|defect| Listed { defect, coverage: releases.coverage(defect) })
            .filter(|it| wants_all || it.coverage.is_some_and(Coverage::is_covered))
            .sorted_by_key(|it| it.defect.severity);
        Self { entries: entries.collect(), list, releases, words }
    }

    fn heading(&self) -> String {
        let releases = self.releases.parts().map(|(part, release)| format!("{part} {release}"));
        let releases = Some(releases.format(" and ").to_string()).filter(|it| !it.is_empty());
        let of = releases.map(|releases| format!(" of {releases}")).unwrap_or_default();
        let words = self.words.map(|words| format!(" for \"{words}\"")).unwrap_or_default();
        match self.entries.len() {
            0 => format!("No defect{of} is known{words}. `warpcheck run` tests a release."),
            1 => format!("1 known defect{of}{words}."),
            many => format!("{}{of}{words}, the worst first.", count(many, "known defect")),
        }
    }

    fn columns(&self, entry: &Listed) -> [String; 2] {
        let Listed { defect, coverage } = entry;
        match coverage {
            None => [defect.id.clone(), affected_releases(self.list, defect)],
            Some(Coverage::Inferred) => [format!("{}*", defect.id), defect.part.to_string()],
            Some(_) => [defect.id.clone(), defect.part.to_string()],
        }
    }
}

/// A defect's line is not wrapped, so that `grep` gives all of it.
impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&wrap("", &self.heading()))?;
        f.write_str(&self.releases.beyond_tried(self.list).iter().map(|it| wrap("", it)).join(""))?;
        let rows = self.entries.iter().map(|it| (it.defect, self.columns(it))).collect_vec();
        let widest = |at: usize| rows.iter().map(|(_, row)| row[at].len()).max().unwrap_or(0);
        let (ids, tools) = (widest(0), widest(1));
        for group in rows.chunk_by(|a, b| a.0.severity == b.0.severity) {
            writeln!(f, "\n{} ({}):", group[0].0.severity.heading(), group.len())?;
            for (defect, [id, tool]) in group {
                writeln!(f, "  {id:ids$}  {tool:tools$}  {}", defect.summary)?;
            }
        }
        let has_inferred = self.entries.iter().any(|it| it.coverage == Some(Coverage::Inferred));
        let legend = if has_inferred { "* is inferred from other releases. " } else { "" };
        if rows.is_empty() {
            return Ok(());
        }
        writeln!(f, "\n{legend}`warpcheck defects ID` has the workaround.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::defects::sample::{self, toolkit};

    #[test]
    fn all_have_a_line_with_their_releases() {
        insta::assert_snapshot!(Listing::of(&sample::list(), &Releases::default(), None));
    }

    #[test]
    fn an_untried_release_is_said_to_be_inferred() {
        insta::assert_snapshot!(Listing::of(&sample::list(), &toolkit("99.9"), None));
    }
}
