//! The values that the template `page.html` shows.

use askama::Template;
use warpcheck_core::catalogue::Finding;
use warpcheck_core::support::Exit;
use warpcheck_core::support::text;

use super::data;
use crate::cell::is_unexpected;
use crate::summary::{Group, Summary};
use crate::versions::Label;
use crate::{History, StoredRun, explored, nodes};

/// The most cards in a section. The other groups are only counted, since the matrix has every cell.
const CARDS: usize = 50;

#[derive(Template)]
#[template(path = "page.html", config = "src/html/askama.toml")]
pub struct Page<'a> {
    headline: String,
    tone: Tone,
    size: String,
    started: &'a str,
    shared: Vec<(&'static str, Label<'a>)>,
    missing: Vec<String>,
    new_releases: Vec<String>,
    /// The sections between the compatibility table and the matrix.
    nodes: Section<'a>,
    changes: Section<'a>,
    /// The folded sections below the matrix.
    rest: Vec<Section<'a>>,
    tables: Vec<explored::Table>,
    notes: Vec<String>,
    data: String,
    transcripts: String,
}

/// The CSS class that colours the headline or a card.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Tone {
    Good,
    Bad,
    Known,
    Incomplete,
    Neutral,
}

struct Section<'a> {
    title: &'static str,
    cards: Vec<Card<'a>>,
    more: usize,
}

/// One group of cells.
struct Card<'a> {
    tone: Tone,
    badge: String,
    title: String,
    scope: String,
    /// The id of the first cell.
    link: String,
    lines: Vec<String>,
    first_failure: Option<String>,
    finding: Option<&'a Finding>,
    diff: Option<&'a str>,
}

impl<'a> Page<'a> {
    pub fn of(stored: &'a StoredRun, history: &History, allow_skips: bool) -> Self {
        let run = &stored.run;
        let summary = Summary::of(run);
        let brief = |tone, group: &Group<'a>| Card {
            tone,
            badge: group.verdicts(),
            title: text::line(&group.title),
            scope: summary.scope(group),
            link: summary.matrix.id(group.cells[0]),
            lines: vec![group.scenarios()],
            first_failure: history.first_failure(group.first()),
            finding: None,
            diff: None,
        };
        let full = |tone, group: &Group<'a>| Card {
            lines: reasons(group),
            finding: group.finding(),
            diff: group.first().snapshot_diff(),
            ..brief(tone, group)
        };
        let remark = |badge: &str, group: &Group<'a>| Card {
            badge: badge.into(),
            first_failure: None,
            ..brief(Tone::Neutral, group)
        };
        let unexpected = summary.unexpected.iter().map(|group| full(Tone::Bad, group));
        let fixed = summary.fixed.iter().map(|group| brief(Tone::Good, group));
        let known = summary.known.iter().map(|group| full(Tone::Known, group));
        let untested = summary.untested.iter().map(|group| brief(Tone::Incomplete, group));
        let remarks = summary.snapshots.iter().filter(|(_, group)| !is_unexpected(group.first()));
        let remarks = remarks.map(|(_, group)| full(Tone::Good, group));
        let odd_nodes = summary.odd_nodes.iter().map(|node| Card {
            title: node.title.clone(),
            lines: node.lines.clone(),
            tone: Tone::Bad,
            ..remark("node", &Group { title: String::new(), cells: node.cells.clone() })
        });
        let (data, transcripts) = data::of(stored, &summary, history);
        Self {
            headline: text::line(&summary.headline(allow_skips)),
            tone: match run.exit(allow_skips) {
                Exit::Found => Tone::Bad,
                Exit::Ok | Exit::Improved => Tone::Good,
                _ => Tone::Incomplete,
            },
            size: summary.size(),
            started: &run.started,
            shared: summary.matrix.shared.clone(),
            missing: summary.missing(),
            new_releases: crate::news::lines(run),
            nodes: Section::of(nodes::TITLE, odd_nodes),
            changes: Section::of("What changed", unexpected.chain(fixed)),
            rest: vec![
                Section::of("Known failures", known),
                Section::of("Not tested", untested),
                Section::of("Reused", summary.reused.iter().map(|group| remark("reused", group))),
                Section::of(
                    "Shared tries",
                    summary.run_again.iter().map(|it| remark("shared", it)),
                ),
                Section::of("Snapshots that differ without turning the run red", remarks),
            ],
            tables: explored::tables(run),
            notes: summary.notes(),
            data,
            transcripts,
        }
    }
}

impl<'a> Section<'a> {
    fn of(title: &'static str, mut cards: impl Iterator<Item = Card<'a>>) -> Self {
        Self { title, cards: cards.by_ref().take(CARDS).collect(), more: cards.count() }
    }
}

fn reasons(group: &Group) -> Vec<String> {
    let reasons = group.reasons();
    if reasons.is_empty() { vec![group.scenarios()] } else { reasons }
}
