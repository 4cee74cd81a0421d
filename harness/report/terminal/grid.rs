//! The matrix itself, in the roomiest of three layouts that fits.

use console::{Alignment, Style, measure_text_width as width, pad_str};
use itertools::Itertools;

use crate::report::mark::Mark;
use crate::report::matrix::{Matrix, Row};
use crate::support::text::{clip, line, wrap};

const WIDTH: usize = 80;
/// Forty signs in fives leave this much for a scenario's name.
const NAME_WIDTH: usize = 31;

/// Runs with few stacks and scenarios in common make a matrix far larger than their cells.
const PLACES: usize = 200_000;

type Table = Vec<Vec<String>>;

pub fn render(matrix: &Matrix) -> String {
    if matrix.rows.is_empty() {
        return String::new();
    }
    if matrix.rows.len() * matrix.scenarios.len() > PLACES {
        return "The matrix is too large for a terminal.\n".into();
    }
    let shared = matrix.shared_labels();
    let mut out = match (matrix.rows.len(), shared.is_empty()) {
        (_, true) => String::new(),
        (1, _) => wrap("Stack: ", &shared) + "\n",
        _ => wrap("Every stack: ", &shared) + "\n",
    };
    let words = |row: &Row| {
        let columns = 0..matrix.scenarios.len();
        columns.map(|column| word(row.mark(column))).collect_vec()
    };
    let names = matrix.scenarios.iter().map(|name| line(name)).collect_vec();
    let stacks = stack_table(matrix);
    let marks = matrix.rows.iter().flat_map(|row| row.slots.values().map(|slot| Mark::of(*slot)));
    let marks = marks.unique().sorted_by_key(|mark| mark.letter()).collect_vec();
    let capitals = match marks.iter().any(|mark| mark.differs_from_baseline()) {
        true => "CAPITALS mark what differs from the baseline.\n",
        false => "",
    };

    let outcomes = [names.clone()].into_iter().chain(matrix.rows.iter().map(words)).collect_vec();
    let across = stacks.iter().zip(&outcomes).map(|(left, right)| [&left[..], right].concat());
    if let Some(table) = fitting(&across.collect()) {
        return out + &table + capitals;
    }
    if matrix.rows.len() > 1 {
        out += &(squeezed(stacks) + "\n");
    }
    let numbers = (1..=matrix.rows.len()).map(|number| number.to_string());
    let head = ["stack".to_owned()].into_iter().chain(numbers).collect();
    let turned = (0..names.len()).map(|at| outcomes.iter().map(|row| row[at].clone()).collect());
    let head = (matrix.rows.len() > 1).then_some(head);
    if let Some(table) = fitting(&head.into_iter().chain(turned).collect()) {
        return out + &table + capitals;
    }
    let legend = marks.iter().map(|mark| format!("{}={}", mark.letter(), mark.text())).join(" ");
    out + &signs(matrix, &names) + &wrap("", &legend) + capitals
}

/// Each stack's number and the labels that set it apart, under a heading.
fn stack_table(matrix: &Matrix) -> Table {
    let hosts = matrix.rows.iter().any(|row| !row.apart.is_empty());
    let texts = |first: String, labels: &[&str], host: &str| {
        let labels = labels.iter().copied().chain(hosts.then_some(host));
        let labels = labels.map(|label| if label.is_empty() { "-".into() } else { line(label) });
        (matrix.rows.len() > 1).then_some(first).into_iter().chain(labels).collect_vec()
    };
    let rows = matrix.rows.iter().zip(1..);
    let rows = rows.map(|(row, number)| texts(format!("{number}"), &row.labels, &row.apart));
    [texts("#".into(), &matrix.axes, "on")].into_iter().chain(rows).collect()
}

fn widths(table: &Table) -> Vec<usize> {
    let widest = |at: usize| table.iter().map(|row| width(&row[at])).max().unwrap_or(0);
    (0..table[0].len()).map(widest).collect()
}

fn total(widths: &[usize]) -> usize {
    widths.iter().map(|width| width + 2).sum::<usize>().saturating_sub(2)
}

fn fitting(table: &Table) -> Option<String> {
    let widths = widths(table);
    (total(&widths) <= WIDTH).then(|| lay_out(table, &widths))
}

/// Takes from the widest column until the table fits.
fn squeezed(table: Table) -> String {
    let mut widths = widths(&table).into_iter().map(|width| width.min(WIDTH)).collect_vec();
    while let Some(widest) = widths.iter().position_max().filter(|_| total(&widths) > WIDTH) {
        widths[widest] -= 1;
    }
    lay_out(&table, &widths)
}

fn lay_out(table: &Table, widths: &[usize]) -> String {
    let pad = |(text, width): (&String, &usize)| {
        pad_str(&clip(text, *width), *width, Alignment::Left, None).into_owned()
    };
    let row = |row: &Vec<String>| row.iter().zip(widths).map(pad).join("  ").trim_end().to_owned();
    table.iter().map(|texts| row(texts) + "\n").collect()
}

/// A line for each scenario and a sign for each stack, in as many blocks as it takes.
fn signs(matrix: &Matrix, names: &[String]) -> String {
    let left = names.iter().map(|name| width(name)).max().unwrap_or(0).clamp(5, NAME_WIDTH);
    let room = WIDTH - left - 1;
    // Where there is no room to number every stack, they stand in fives under the first's number.
    let (together, span) = if matrix.rows.len() * 3 <= room { (1, 3) } else { (5, 6) };
    let per_block = room / span * together;
    let mut out = String::new();
    for (block, rows) in matrix.rows.chunks(per_block).enumerate() {
        let firsts = (0..rows.len()).step_by(together).map(|at| block * per_block + at + 1);
        let numbers: String = firsts.map(|number| format!("{number:<span$}")).collect();
        out += &format!("{:left$}  {}\n", "stack", numbers.trim_end());
        for (column, name) in names.iter().enumerate() {
            let bunch = |rows: &[Row]| rows.iter().map(|row| sign(row.mark(column))).join("");
            let signs = rows.chunks(together).map(bunch).join(&" ".repeat(span - together));
            let name = clip(name, left);
            out += &format!("{}  {signs}\n", pad_str(&name, left, Alignment::Left, None));
        }
        out += "\n";
    }
    out
}

fn style(mark: Mark) -> Style {
    let plain = Style::new();
    match mark.word {
        _ if mark.news => plain.red().bold(),
        "pass" => plain.green(),
        "fixed" => plain.green().bold(),
        "skipped" => plain.yellow(),
        "missing" | "error" => plain.yellow().bold(),
        "unsupported" | "-" => plain.dim(),
        _ => plain.magenta(),
    }
}

fn word(mark: Mark) -> String {
    style(mark).apply_to(mark.text()).to_string()
}

fn sign(mark: Mark) -> String {
    style(mark).apply_to(mark.letter()).to_string()
}
