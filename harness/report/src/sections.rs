//! The sections of a run's report, in the order in which the terminal and Markdown show them.

use itertools::chain;

use crate::nodes::{self, OddNode};
use crate::summary::{Group, Summary};
use crate::{defects, explored, news};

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
    /// The stacks and the scenarios. The terminal draws those as a grid above all sections instead.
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

pub fn of<'a>(summary: &'a Summary<'a>) -> impl Iterator<Item = Section<'a>> {
    let section = |title, body| Section { title, hint: None, body };
    let brief = |what: String, group: &Group| Brief {
        what,
        cells: format!("{}: {}", summary.scope(group), group.scenarios()),
    };
    let groups = |groups: &[Group]| {
        Body::Groups(groups.iter().map(|group| brief(group.title.clone(), group)).collect())
    };
    let diffs = summary.snapshots.iter();
    let diffs = diffs.map(|(diff, it)| (format!("{}: {}", it.title, summary.scope(it)), *diff));
    let known_defects = summary.defects.iter().map(|it| brief(defects::describe(&it.title), it));
    let first = [
        section(news::TITLE, Body::Notes(news::lines(summary.run))),
        section(nodes::TITLE, Body::Nodes(&summary.odd_nodes)),
        section("What changed", Body::Unexpected(&summary.unexpected)),
        section("Snapshots that differ", Body::Diffs(diffs.collect())),
        section("Missing", Body::Missing(summary.missing())),
        Section {
            hint: Some("`warpcheck accept` updates the baseline"),
            ..section("Fixed", groups(&summary.fixed))
        },
        section("Stacks", Body::Matrix),
    ];
    let tables = explored::tables(summary.run).into_iter();
    let tables = tables.map(move |table| section(table.title, Body::Table(table)));
    let rest = [
        Section {
            hint: Some("`warpcheck defects` has their workarounds"),
            ..section("Known defects", Body::Defects(known_defects.collect()))
        },
        section("Known failures", groups(&summary.known)),
        section("Not tested", groups(&summary.untested)),
        section("Reused (^)", groups(&summary.reused)),
        section("Shared tries", groups(&summary.run_again)),
        section("Notes", Body::Notes(summary.notes())),
    ];
    chain!(first, tables, rest)
}
