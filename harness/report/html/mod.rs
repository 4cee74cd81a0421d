//! A run as one page that needs no network. What changed is plain HTML; the page's script draws
//! the matrix and each cell's details from the JSON of [`data`].

mod data;
mod transcripts;

use askama::Template;

use super::summary::{Group, Summary, is_news};
use super::{History, Stored};
use crate::catalogue::Finding;
use crate::support::Exit;
use crate::support::text;

/// Past this many, a section's groups are counted; the matrix has every cell.
const CARDS: usize = 50;
const REASONS: usize = 4;

#[derive(Template)]
#[template(path = "page.html", config = "harness/report/html/askama.toml")]
pub struct Page<'a> {
    headline: String,
    /// The colour of the headline: `bad`, `unsure` or `good`.
    tone: &'static str,
    size: String,
    started: &'a str,
    shared: Vec<(&'static str, &'a str)>,
    missing: Vec<String>,
    /// What goes above the matrix, and what goes below it.
    changes: Section<'a>,
    rest: Vec<Section<'a>>,
    notes: &'a [String],
    data: String,
    transcripts: String,
}

struct Section<'a> {
    title: &'static str,
    cards: Vec<Card<'a>>,
    more: usize,
}

/// Cells with one thing to say.
struct Card<'a> {
    tone: &'static str,
    badge: String,
    title: String,
    extent: String,
    /// The id of the first cell.
    link: String,
    lines: Vec<String>,
    turn: Option<String>,
    finding: Option<&'a Finding>,
    diff: Option<&'a str>,
}

impl<'a> Page<'a> {
    pub fn of(stored: &'a Stored, history: &History, allow_skips: bool) -> Self {
        let run = &stored.run;
        let summary = Summary::of(run);
        let brief = |tone, group: &Group<'a>| Card {
            tone,
            badge: group.verdicts(),
            title: text::line(&group.title),
            extent: summary.extent(group),
            link: summary.matrix.id(group.cells[0]),
            lines: vec![group.scenarios()],
            turn: history.turn(group.first()),
            finding: None,
            diff: None,
        };
        let full = |tone, group: &Group<'a>| Card {
            lines: reasons(group),
            finding: group.finding(),
            diff: group.first().snapshot_diff.as_deref(),
            ..brief(tone, group)
        };
        let news = summary.news.iter().map(|group| full("bad", group));
        let fixed = summary.fixed.iter().map(|group| brief("good", group));
        let known = summary.known.iter().map(|group| full("known", group));
        let untested = summary.untested.iter().map(|group| brief("unsure", group));
        let remarks = summary.snapshots.iter().filter(|(_, group)| !is_news(group.first()));
        let remarks = remarks.map(|(_, group)| full("good", group));
        let (data, transcripts) = data::of(stored, &summary.matrix, history);
        Self {
            headline: text::line(&summary.headline(allow_skips)),
            tone: match run.exit(allow_skips) {
                Exit::Found => "bad",
                Exit::Ok | Exit::Improved => "good",
                _ => "unsure",
            },
            size: summary.size(),
            started: &run.started,
            shared: summary.matrix.shared.clone(),
            missing: summary.missing(),
            changes: Section::of("What changed", news.chain(fixed)),
            rest: vec![
                Section::of("Known failures", known),
                Section::of("Not tested", untested),
                Section::of("Snapshots that differ without turning the run red", remarks),
            ],
            notes: &run.notes,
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
    let all = group.reasons();
    if all.is_empty() {
        return vec![group.scenarios()];
    }
    let more = (all.len() > REASONS).then(|| format!("and {} more", all.len() - REASONS));
    all.iter().take(REASONS).map(|line| text::clip(&text::line(line), 300)).chain(more).collect()
}
