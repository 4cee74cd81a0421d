//! The whole text: the headline, what changed, and then an overview or every other section.

use console::{Style, style};
use itertools::{Itertools, chain};
use warpcheck_core::model::Run;
use warpcheck_core::support::Exit;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::text::{self, wrap};

use super::{explored, grid};
use crate::matrix::CellInRow;
use crate::nodes::OddNode;
use crate::overview::{self, Overview, hanging};
use crate::sections::{self, Body, Brief, Section};
use crate::summary::{Group, Summary};
use crate::{Detail, History};

/// The most groups and diff lines to print. The rest are counted; the HTML page has them.
const GROUPS: usize = 20;
const DIFF_LINES: usize = 30;
/// A brief report gives the evidence for this many causes. With more, each gets a reason and its fix.
const CAUSES_IN_FULL: usize = 2;
/// The most groups in its other sections.
const BRIEF_GROUPS: usize = 4;
/// The headline of a longer report has scrolled out of sight, and so comes again at its end.
const SCREEN_LINES: usize = 40;

/// The brief report. With `allow_skips`, it agrees with the exit code under `--allow-skips`.
pub fn render(run: &Run, allow_skips: bool) -> String {
    render_in(Detail::Brief, run, &History::default(), allow_skips)
}

pub fn render_in(detail: Detail, run: &Run, history: &History, allow_skips: bool) -> String {
    let summary = Summary::of(run);
    let colour = match run.exit(allow_skips) {
        Exit::Ok | Exit::Improved => Style::new().green(),
        Exit::Found => Style::new().red(),
        _ => Style::new().yellow(),
    };
    let found = run.defects.as_deref().filter(|_| detail == Detail::Brief);
    let own = found.and_then(|found| explored::headline(&summary, found, run.exit(allow_skips)));
    let headline = wrap("", &own.clone().unwrap_or_else(|| summary.headline(allow_skips)));
    let headline = format!("{}\n", colour.bold().apply_to(headline.trim_end()));
    let show = |Section { title, hint, body }| match body {
        Body::Matrix => format!("\n{}", grid::render(&summary, detail)),
        body => {
            let title = hint.map_or(title.to_owned(), |hint| format!("{title}: {hint}"));
            let is_cut = detail == Detail::Brief && !matches!(body, Body::Unexpected(_));
            first_of(
                if is_cut { BRIEF_GROUPS } else { GROUPS },
                &title,
                items(&summary, history, detail, body).into_iter(),
            )
        }
    };
    let found = found.filter(|_| own.is_some());
    let size = if found.is_some() { explored::size(&summary) } else { summary.size() };
    let mut out = headline.clone() + &wrap("", &size);
    if let Some(found) = found {
        // The new faults stand for each cell that has one.
        let has_no_fault = |it: &CellInRow| it.cell.explored.iter().all(|it| it.faults.is_empty());
        let is_told = |it: &Section| matches!(it.body, Body::Unexpected(all) if !all.iter().flat_map(|it| &it.cells).any(has_no_fault));
        let changes = sections::changes(&summary, allow_skips, detail).into_iter();
        out += &explored::new_faults(found);
        out.extend(changes.filter(|it| !is_told(it)).map(show));
        out += &explored::rest(&summary, found);
    } else if detail == Detail::Brief {
        let overview = Overview::of(&summary, allow_skips);
        out.extend(overview.news.iter().map(|news| hanging(news)));
        let changes = sections::changes(&summary, allow_skips, detail);
        out.extend(chain(changes, sections::tables(&summary, detail)).map(show));
        out += &in_brief(&summary, &overview);
    } else {
        out.extend(sections::all(&summary, allow_skips).map(show));
    }
    if out.lines().count() > SCREEN_LINES { format!("{out}\n{headline}") } else { out }
}

fn in_brief(summary: &Summary, overview: &Overview) -> String {
    let mut out = "\n".to_owned();
    let lead = if summary.matrix.rows.len() > 1 { "Every stack: " } else { "Stack: " };
    let shared = summary.matrix.notable_labels();
    if !shared.is_empty() {
        out += &wrap(lead, &text::clip(&shared, 2 * (text::WIDTH - lead.len()) - 20));
    }
    out += &Table::new(&overview.table).narrowed().text();
    if overview.has_defects {
        out += &wrap("", overview::LEGEND);
    }
    if !overview.table.is_empty() {
        out += "\n";
    }
    out.extend(overview.remarks.iter().map(|remark| hanging(remark)));
    out + &wrap("", &overview.footer)
}

fn items(summary: &Summary, history: &History, detail: Detail, body: Body) -> Vec<String> {
    let brief = |brief: &Brief| wrap("  ", &brief.what) + &wrap("    ", &brief.cells);
    let node = |node: &OddNode| {
        let lines = node.lines.iter().map(|line| wrap("  - ", line));
        wrap("  ", &node.title) + &lines.collect::<String>()
    };
    match body {
        Body::Nodes(nodes) => nodes.iter().map(node).collect(),
        Body::Unexpected(groups) => {
            let is_terse = detail == Detail::Brief && groups.len() > CAUSES_IN_FULL;
            let cause = |it| title_of(summary, it) + &explanation(history, detail, is_terse, it);
            groups.iter().map(cause).collect()
        }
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
pub fn section(title: &str, items: impl Iterator<Item = String>) -> String {
    first_of(GROUPS, title, items)
}

fn first_of(most: usize, title: &str, mut items: impl Iterator<Item = String>) -> String {
    let shown: String = items.by_ref().take(most).collect();
    if shown.is_empty() {
        return shown;
    }
    let more = match items.count() {
        0 => String::new(),
        more => format!("  and {more} more\n"),
    };
    format!("\n{}\n{}\n{more}", style(title).bold().underlined(), shown.trim_end())
}

fn title_of(summary: &Summary, group: &Group) -> String {
    let verdicts = group.verdicts().to_uppercase();
    let title = wrap("  ", &format!("{verdicts}: {}; {}", group.title, summary.scope(group)));
    format!("{}\n", style(title.trim_end()).red().bold())
}

fn explanation(history: &History, detail: Detail, is_terse: bool, group: &Group) -> String {
    let mut reasons = group.first_reasons(if is_terse { 1 } else { detail.reasons() });
    if reasons.is_empty() {
        reasons.push(group.scenarios());
    }
    let reasons = chain(reasons, history.first_failure(group.first()));
    let mut out: String = reasons.map(|reason| wrap("  - ", &reason)).collect();
    if let Some(finding) = group.finding() {
        out += &wrap("  cause  ", &finding.summary);
        let cell = group.first();
        let mut evidence = finding.evidence.iter().unique().cloned().collect_vec();
        evidence.retain(|line| Some(line.as_str()) != cell.reason());
        // A session's evidence begins with what it saw, and ends with what the controls showed. A
        // cell with no steps has a compiler's messages there, which are of no use in part.
        if detail == Detail::Brief && !cell.steps.is_empty() && evidence.len() > 5 {
            let cut = 2..evidence.len() - 2;
            let more = format!("({} more lines with --verbose)", cut.len());
            evidence.splice(cut, [more]);
        }
        if !is_terse || cell.steps.is_empty() {
            out.extend(evidence.iter().map(|line| wrap("  seen   ", line)));
        }
        out.extend(finding.check.iter().map(|check| wrap("  if     ", check)));
        out += &wrap("  fix    ", &finding.fix);
    }
    out + "\n"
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
        console::strip_ansi_codes(&render_in(Detail::AllRows, run, &History::default(), false))
            .into_owned()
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
        assert!(
            text.contains("backend-crash; 4 cells on stacks 5-6, with driver compat:595"),
            "{text}"
        );
        assert_eq!(text.matches("libprotobuf FATAL").count(), 1, "{text}");
        assert!(text.contains("skipped: needs two GPUs\n    6 cells on all 6 stacks"), "{text}");
        assert!(text.starts_with("Failed: 4 regressions, 1 changed result. Also"), "{text}");
    }

    #[test]
    fn a_matrix_that_is_nearly_empty_is_not_drawn() {
        let cells = (0..500).map(|at| sample::pass(&at.to_string(), "13.2", &at.to_string()));
        assert!(shown(&sample::run(cells.collect())).len() < 400);
    }

    #[test]
    fn an_empty_run_is_not_green() {
        assert!(shown(&Run::default()).starts_with("Incomplete. Nothing ran on a GPU."));
    }
}
