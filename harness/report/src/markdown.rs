//! A run in Markdown, as the summary of a CI job.

use itertools::{Itertools, chain};
use warpcheck_core::model::Run;
use warpcheck_core::support::text;

use super::ability::Ability;
use super::markup::{escaped, fenced, table_head, table_row};
use super::matrix::{Matrix, Row};
use super::nodes::OddNode;
use super::overview::{self, Overview};
use super::scenarios::ScenarioRow;
use super::sections::{self, Body, Brief, Section};
use super::status::Status;
use super::summary::{Group, Summary};
use super::{Detail, History};

/// GitHub drops a step's summary that is larger than 1 MiB. Each section gets a share of that.
const SECTION_BYTES: usize = 100_000;
const BLOCK_CHARACTERS: usize = 8000;
/// More stacks than this side by side cannot be read.
const MATRIX_STACKS: usize = 30;

pub fn render(detail: Detail, run: &Run, history: &History, allow_skips: bool) -> String {
    let summary = Summary::of(run);
    let mut out = format!("## warpcheck: {}\n\n", escaped(&summary.headline(allow_skips)));
    out += &format!("{}. Started {}.\n\n", summary.size(), escaped(&run.started));
    let show = |one| render_section(&summary, history, detail, one);
    if detail != Detail::Brief {
        out.extend(sections::all(&summary, allow_skips).map(show));
        return out;
    }
    let overview = Overview::of(&summary, allow_skips);
    out += &list(&overview.news);
    let changes = sections::changes(&summary, allow_skips, detail);
    out.extend(chain(changes, sections::tables(&summary, Detail::Brief)).map(show));
    out + &in_brief(&summary, &overview)
}

fn list(items: &[String]) -> String {
    let lines = items.iter().map(|item| format!("- {}\n", with_code(item))).join("");
    if lines.is_empty() { lines } else { lines + "\n" }
}

/// `text` as prose, in which only warpcheck's own commands are code.
fn with_code(text: &str) -> String {
    let commands = ["`warpcheck defects`", "`warpcheck report RUN --verbose`"];
    commands.into_iter().fold(escaped(text), |text, code| text.replace(&escaped(code), code))
}

fn in_brief(summary: &Summary, overview: &Overview) -> String {
    let mut out = "### Stacks\n\n".to_owned();
    let shared = summary.matrix.notable_labels();
    if !shared.is_empty() {
        out += &format!("Every stack: {}.\n\n", escaped(&shared));
    }
    if let Some((head, rows)) = overview.table.split_first() {
        out += &format!("{}{}\n", table_head(head), rows.iter().map(table_row).join(""));
    }
    if overview.has_defects {
        out += &format!("{}\n\n", overview::LEGEND);
    }
    format!("{out}{}{}\n", list(&overview.remarks), with_code(&overview.footer))
}

fn render_section(summary: &Summary, history: &History, detail: Detail, one: Section) -> String {
    let item = |text: &String| format!("- {}\n", escaped(text));
    let diff = |(heading, diff): &(String, &str)| {
        let block = fenced("diff", &text::clip(diff, BLOCK_CHARACTERS));
        format!("**{}**\n\n{block}", escaped(heading))
    };
    let node = |node: &OddNode| {
        format!("**{}**\n\n{}\n", escaped(&node.title), node.lines.iter().map(item).join(""))
    };
    let Section { title, body, .. } = one;
    match body {
        Body::Nodes(nodes) => section(title, "", nodes.iter().map(node)),
        Body::Unexpected(groups) => section(
            title,
            "",
            groups.iter().map(|it| unexpected_group(summary, history, detail, it)),
        ),
        Body::Diffs(diffs) => section(title, "", diffs.iter().map(diff)),
        Body::Matrix => stacks(title, &summary.matrix) + &scenarios(summary),
        Body::Table(table) => {
            section(title, &table_head(&table.head), table.rows.iter().map(table_row))
        }
        // A defect's description is a whole sentence, with its full stop.
        Body::Defects(defects) => {
            let line = |Brief { what, cells }: &Brief| item(&format!("{what} {cells}"));
            section(title, "", defects.iter().map(line))
        }
        Body::Groups(groups) => {
            let line = |Brief { what, cells }: &Brief| item(&format!("{what}: {cells}"));
            section(title, "", groups.iter().map(line))
        }
        Body::Missing(lines) | Body::Notes(lines) => section(title, "", lines.iter().map(item)),
    }
}

/// A section with as many whole items as fit. It is empty if there are no items.
fn section(title: &str, head: &str, mut items: impl Iterator<Item = String>) -> String {
    let mut body = String::new();
    while let Some(item) = items.next() {
        if body.len() + item.len() > SECTION_BYTES {
            body += &format!("\n{} more are in the HTML report.\n", 1 + items.count());
            break;
        }
        body += &item;
    }
    if body.is_empty() { body } else { format!("### {title}\n\n{head}{}\n\n", body.trim_end()) }
}

fn unexpected_group(summary: &Summary, history: &History, detail: Detail, group: &Group) -> String {
    let title = format!("{}: {}, {}", group.verdicts(), group.title, summary.scope(group));
    let mut out = format!("#### {}\n\n", escaped(&title));
    for line in group
        .first_reasons(detail.reasons())
        .into_iter()
        .chain(history.first_failure(group.first()))
    {
        out += &format!("- {}\n", escaped(&line));
    }
    let finding = group.finding().map(|finding| text::clip(&finding.to_string(), BLOCK_CHARACTERS));
    out + "\n" + &finding.map(|finding| fenced("text", &finding)).unwrap_or_default()
}

fn stacks(title: &str, matrix: &Matrix) -> String {
    let tally = |row: &Row| {
        if let Ability::Cannot(_) = Ability::of(row) {
            return row.passes();
        }
        let statuses = row.slots.values().map(|slot| Status::of(*slot)).counts().into_iter();
        let statuses = statuses.sorted_by_key(|(status, _)| (!status.unexpected, *status));
        statuses.map(|(status, cells)| format!("{cells} {}", status.text())).join(", ")
    };
    let line = |(row, number): (&Row, usize)| {
        let tally = tally(row);
        let tally = if row.host.is_empty() { tally } else { format!("on {}: {tally}", row.host) };
        table_row(chain!([number.to_string()], row.labels.iter().map(ToString::to_string), [tally]))
    };
    let shared = match matrix.shared_labels().as_str() {
        "" => String::new(),
        shared => format!("Every stack: {}. ", escaped(shared)),
    };
    let titles = table_head([&["stack"], &matrix.axes[..], &["cells"]].concat());
    let head = format!("{shared}CAPITALS mark what differs from the baseline.\n\n{titles}");
    section(title, &head, matrix.rows.iter().zip(1..).map(line))
}

fn scenarios(summary: &Summary) -> String {
    let stacks = &summary.matrix.rows;
    if stacks.len() > MATRIX_STACKS {
        return String::new();
    }
    let numbers = (1..=stacks.len()).map(|number| number.to_string());
    let head = table_head(chain!(["area", "scenario"].map(String::from), numbers));
    let line = |scenario: &ScenarioRow| {
        let statuses = stacks.iter().map(|stack| stack.status(scenario.column).text());
        table_row(chain!([scenario.area, scenario.name].map(String::from), statuses))
    };
    let (differing, same): (Vec<_>, Vec<_>) =
        summary.scenarios().into_iter().partition(|scenario| scenario.differs);
    let title =
        if stacks.len() > 1 { "Scenarios that are the same on every stack" } else { "Scenarios" };
    section("Scenarios that differ between stacks", &head, differing.iter().map(line))
        + &section(title, &head, same.iter().map(line))
}

#[cfg(test)]
mod tests {
    use warpcheck_core::model::{Cell, StoredCell};

    use super::*;
    use crate::sample;

    #[test]
    fn what_changed_comes_before_the_matrix() {
        let text = render(Detail::Full, &sample::mixed(), &History::default(), false);
        assert!(text.starts_with("## warpcheck: Failed: 4 regressions"), "{text}");
        let (unexpected, rest) = text.split_once("### Stacks").unwrap();
        assert!(
            unexpected.contains("libprotobuf FATAL") && unexpected.contains("+line: 13"),
            "{text}"
        );
        assert!(rest.contains("| 5 | compat:595 | 12.2 | 2 CRASH, 1 skipped |"), "{text}");
        assert!(rest.contains("| step | hang | pass | pass | CHANGED | CRASH | CRASH |"), "{text}");
    }

    #[test]
    fn a_run_in_which_every_cell_says_much_fits_githubs_limit() {
        let long = |at: usize| format!("{at} {}", "&驱".repeat(300));
        let cells = (0..1000).map(|at| {
            let cell = sample::pass(&long(at), "13.2", "break");
            let cell = if at % 2 == 0 { sample::crashed(cell) } else { sample::skipped(cell) };
            Cell::from(StoredCell {
                reason: Some(long(at)),
                snapshot_diff: Some(long(at)),
                ..cell.into()
            })
        });
        let run = Run { notes: (0..1000).map(long).collect(), ..sample::run(cells.collect()) };
        let text = render(Detail::Full, &run, &History::default(), false);
        assert!(text.len() < 1 << 20, "{}", text.len());
        assert!(text.contains("more are in the HTML report"));
    }
}
