//! The sections of a run's report, in the order in which the terminal and Markdown show them.

use itertools::chain;
use warpcheck_core::support::Exit;

use crate::cell::is_unexpected;
use crate::nodes::{self, OddNode};
use crate::summary::{Group, Summary};
use crate::{defects, explored, news};

/// How much a report shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// What changed, and an [overview](crate::overview) of the rest.
    Brief,
    /// Every section, and each scenario that differs between stacks or from the baseline.
    Full,
    /// Every scenario too.
    AllRows,
}

impl Detail {
    /// The most reasons to list for one cause. JUnit and the page have them all.
    pub(crate) fn reasons(self) -> usize {
        if self == Self::Brief { 4 } else { 12 }
    }
}

pub struct Section<'a> {
    pub title: &'static str,
    /// What the reader can do next. Only the terminal shows it.
    pub hint: Option<&'static str>,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Nodes(&'a [OddNode<'a>]),
    Unexpected(&'a [Group<'a>]),
    /// Each diff under its heading.
    Diffs(Vec<(String, &'a str)>),
    /// The stacks and the scenarios.
    Matrix,
    Table(explored::Table),
    Defects(Vec<Brief>),
    Groups(Vec<Brief>),
    Missing(Vec<String>),
    Notes(Vec<String>),
}

/// A group of cells in two parts: what they show, and which they are.
pub struct Brief {
    pub what: String,
    pub cells: String,
}

fn section<'a>(title: &'static str, body: Body<'a>) -> Section<'a> {
    Section { title, hint: None, body }
}

fn brief(summary: &Summary, what: String, group: &Group) -> Brief {
    Brief { what, cells: format!("{}: {}", summary.scope(group), group.scenarios()) }
}

fn groups<'a, 'g>(summary: &Summary, all: impl IntoIterator<Item = &'g Group<'g>>) -> Body<'a> {
    Body::Groups(all.into_iter().map(|it| brief(summary, it.title.clone(), it)).collect())
}

/// What keeps the run from being green. A green run's brief report has none of these.
pub fn changes<'a>(
    summary: &'a Summary<'a>,
    allow_skips: bool,
    detail: Detail,
) -> Vec<Section<'a>> {
    if detail == Detail::Brief && summary.run.exit(allow_skips) == Exit::Ok {
        return Vec::new();
    }
    let diffs = summary.snapshots.iter();
    let diffs = diffs.filter(|(_, it)| detail != Detail::Brief || is_unexpected(it.first()));
    let diffs = diffs.map(|(diff, it)| (format!("{}: {}", it.title, summary.scope(it)), *diff));
    let gaps = summary.untested.iter().filter(|group| group.is_gap(allow_skips));
    vec![
        section(nodes::TITLE, Body::Nodes(&summary.odd_nodes)),
        section("What changed", Body::Unexpected(&summary.unexpected)),
        section("Snapshots that differ", Body::Diffs(diffs.collect())),
        section("Missing", Body::Missing(summary.missing())),
        section("Not tested", groups(summary, gaps)),
        Section {
            hint: Some("`warpcheck accept` updates the baseline"),
            ..section("Fixed", groups(summary, &summary.fixed))
        },
    ]
}

/// Every section of a full report.
pub fn all<'a>(summary: &'a Summary<'a>, allow_skips: bool) -> impl Iterator<Item = Section<'a>> {
    let news = section(news::TITLE, Body::Notes(news::lines(summary.run)));
    let stacks = [
        section("Stacks", Body::Matrix),
        section("Stacks that cannot debug kernels", Body::Notes(summary.unable())),
    ];
    let known_defects = summary.defects.iter();
    let known_defects = known_defects.map(|it| brief(summary, defects::describe(&it.title), it));
    let excused = summary.untested.iter().filter(|group| !group.is_gap(allow_skips));
    let rest = [
        Section {
            hint: Some("`warpcheck defects` has their workarounds"),
            ..section("Known defects", Body::Defects(known_defects.collect()))
        },
        section("Known failures", groups(summary, &summary.known)),
        section("Skipped or unsupported", groups(summary, excused)),
        section("Reused (^)", groups(summary, &summary.reused)),
        section("Retried alone on the GPU", groups(summary, &summary.run_again)),
        section("Notes", Body::Notes(summary.notes())),
    ];
    chain!(
        [news],
        changes(summary, allow_skips, Detail::Full),
        stacks,
        tables(summary, Detail::Full),
        rest
    )
}

/// The tables of a run of `explore`.
pub fn tables<'a>(
    summary: &Summary,
    detail: Detail,
) -> impl Iterator<Item = Section<'a>> + use<'a> {
    let tables = explored::tables(summary.run).into_iter();
    let tables = tables.filter(move |it| detail != Detail::Brief || it.title != explored::BY_KIND);
    tables.map(|table| section(table.title, Body::Table(table)))
}
