//! The whole text: the matrix, a section for each kind of result, and the headline.

use console::{Style, style};
use warpcheck_core::model::Run;
use warpcheck_core::support::Exit;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::text::{self, wrap};

use super::grid::{self, Rows};
use crate::nodes::OddNode;
use crate::sections::{self, Body, Brief, Section};
use crate::summary::{Group, Summary};

/// The most groups and diff lines to print. The rest are counted; the HTML page has them.
const GROUPS: usize = 20;
const DIFF_LINES: usize = 30;

/// With `allow_skips`, the last line agrees with the exit code under `--allow-skips`.
pub fn render(run: &Run, allow_skips: bool) -> String {
    render_rows(run, allow_skips, Rows::Notable)
}

pub fn render_rows(run: &Run, allow_skips: bool, rows: Rows) -> String {
    let summary = Summary::of(run);
    let mut out = grid::render(&summary, rows);
    for Section { title, hint, body } in sections::of(&summary) {
        let title = hint.map_or(title.to_owned(), |hint| format!("{title}: {hint}"));
        out += &section(&title, items(&summary, body).into_iter());
    }

    let colour = match run.exit(allow_skips) {
        Exit::Ok | Exit::Improved => Style::new().green(),
        Exit::Found => Style::new().red(),
        _ => Style::new().yellow(),
    };
    let headline = wrap("", &summary.headline(allow_skips));
    let out =
        format!("{out}\n{}\n{}\n", summary.size(), colour.bold().apply_to(headline.trim_end()));
    out.trim_start_matches('\n').to_owned()
}

fn items(summary: &Summary, body: Body) -> Vec<String> {
    let brief = |brief: &Brief| wrap("  ", &brief.what) + &wrap("    ", &brief.cells);
    let node = |node: &OddNode| {
        let lines = node.lines.iter().map(|line| wrap("  - ", line));
        wrap("  ", &node.title) + &lines.collect::<String>()
    };
    match body {
        Body::Nodes(nodes) => nodes.iter().map(node).collect(),
        Body::Unexpected(groups) => groups.iter().map(|it| unexpected_group(summary, it)).collect(),
        Body::Diffs(diffs) => {
            diffs.iter().map(|(heading, diff)| wrap("  ", heading) + &diff_lines(diff)).collect()
        }
        Body::Matrix => Vec::new(),
        Body::Table(table) => {
            vec![Table::new(&[vec![table.head], table.rows].concat()).narrowed().text()]
        }
        // As one item, so that every defect is named however many there are.
        Body::Defects(defects) => vec![defects.iter().map(brief).collect()],
        Body::Groups(groups) => groups.iter().map(brief).collect(),
        Body::Missing(parts) => parts.iter().map(|part| wrap("  ", part)).collect(),
        Body::Notes(notes) => notes.iter().map(|note| wrap("  - ", note)).collect(),
    }
}

/// A titled list. It is empty if there are no items.
pub fn section(title: &str, mut items: impl Iterator<Item = String>) -> String {
    let shown: String = items.by_ref().take(GROUPS).collect();
    if shown.is_empty() {
        return shown;
    }
    let more = match items.count() {
        0 => String::new(),
        more => format!("  and {more} more\n"),
    };
    format!("\n{}\n{}\n{more}", style(title).bold().underlined(), shown.trim_end())
}

fn unexpected_group(summary: &Summary, group: &Group) -> String {
    let verdicts = group.verdicts().to_uppercase();
    let title = wrap("  ", &format!("{verdicts}: {}", summary.scope(group)));
    let mut out = format!("{}\n", style(title.trim_end()).red().bold());
    out.extend(group.reasons().iter().map(|reason| wrap("  - ", reason)));
    match group.finding() {
        // A finding is already wrapped to 80 columns, so it cannot be indented.
        Some(finding) => out += text::plain(&finding.to_string()).trim_end(),
        None => out += wrap("  ", &format!("{}: {}", group.title, group.scenarios())).trim_end(),
    }
    out + "\n\n"
}

/// A unified diff, indented, without its file names.
pub fn diff_lines(diff: &str) -> String {
    let diff = text::plain(diff);
    let mut lines =
        diff.lines().skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ "));
    let mut out = String::new();
    for line in lines.by_ref().take(DIFF_LINES) {
        let colour = match line.chars().next() {
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            _ => Style::new(),
        };
        out += &format!("    {}\n", colour.apply_to(line));
    }
    match lines.count() {
        0 => out,
        more => format!("{out}    and {}\n", text::count(more, "more line")),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::sample;

    fn shown(run: &Run) -> String {
        console::strip_ansi_codes(&render_rows(run, false, Rows::All)).into_owned()
    }

    #[rstest]
    fn every_size_fits_80_columns(
        #[values(1, 2, 7, 12, 20, 40, 130)] stacks: usize,
        #[values(1, 4, 12, 45)] scenarios: usize,
    ) {
        let text = shown(&sample::grid(stacks, scenarios));
        // A long path stays in one piece, so that it can be copied.
        let fits = |line: &str| line.chars().count() <= 80 || !line.trim().contains(' ');
        assert!(text.lines().all(fits), "{text}");
        assert!(text.contains(&format!("scenario-{}", scenarios - 1)), "{text}");
    }

    #[test]
    fn a_small_matrix_is_words_and_says_shared_labels_once() {
        let text = shown(&sample::mixed());
        assert_eq!(text.matches("sm_90").count(), 1, "{text}");
        assert!(text.contains("REGRESSED: 4 cells on stacks 5-6 (driver=compat:595)"), "{text}");
        assert_eq!(text.matches("libprotobuf FATAL").count(), 1, "{text}");
        assert!(text.contains("skipped: needs two GPUs\n    6 cells on all 6 stacks"), "{text}");
        assert!(
            text.contains("Failed: 4 regressed, 1 changed, 6 untested, 2 known, 5 ok"),
            "{text}"
        );
    }

    #[test]
    fn a_matrix_that_is_nearly_empty_is_not_drawn() {
        let cells = (0..500).map(|at| sample::pass(&at.to_string(), "13.2", &at.to_string()));
        assert!(shown(&sample::run(cells.collect())).len() < 200);
    }

    #[test]
    fn an_empty_run_is_not_green() {
        assert!(shown(&Run::default()).contains("Incomplete: no cells"));
    }
}
