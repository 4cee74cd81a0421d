//! Draws the matrix in the first of three layouts that fits: a line for each stack, a line for each
//! scenario, or a line for each scenario with symbols in place of words.

use console::{Alignment, Style, measure_text_width as width, pad_str};
use itertools::Itertools;

use crate::report::matrix::{Matrix, Row};
use crate::report::status::{Status, Word};
use crate::support::text::{clip, line, wrap};

const WIDTH: usize = 80;
/// The room that is left for a scenario's name beside forty symbols in groups of five.
const NAME_WIDTH: usize = 31;

/// The largest matrix to draw. Merged runs that share few stacks and scenarios make a matrix that
/// has far more positions than cells.
const MAX_POSITIONS: usize = 200_000;

type Table = Vec<Vec<String>>;

pub fn render(matrix: &Matrix) -> String {
    if matrix.rows.is_empty() {
        return String::new();
    }
    if matrix.rows.len() * matrix.scenarios.len() > MAX_POSITIONS {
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
        columns.map(|column| word(row.status(column))).collect_vec()
    };
    let names = matrix.scenarios.iter().map(|name| line(name)).collect_vec();
    let stacks = stack_table(matrix);
    let statuses =
        matrix.rows.iter().flat_map(|row| row.slots.values().map(|slot| Status::of(*slot)));
    let statuses = statuses.unique().sorted_by_key(|status| status.symbol()).collect_vec();
    let capitals = match statuses.iter().any(|status| status.differs_from_baseline()) {
        true => "CAPITALS mark what differs from the baseline.\n",
        false => "",
    };

    let outcomes = [names.clone()].into_iter().chain(matrix.rows.iter().map(words)).collect_vec();
    let by_stack = stacks.iter().zip(&outcomes).map(|(left, right)| [&left[..], right].concat());
    if let Some(table) = if_it_fits(&by_stack.collect()) {
        return out + &table + capitals;
    }
    if matrix.rows.len() > 1 {
        out += &(narrowed(stacks) + "\n");
    }
    let numbers = (1..=matrix.rows.len()).map(|number| number.to_string());
    let head = ["stack".to_owned()].into_iter().chain(numbers).collect();
    let transposed =
        (0..names.len()).map(|at| outcomes.iter().map(|row| row[at].clone()).collect());
    let head = (matrix.rows.len() > 1).then_some(head);
    if let Some(table) = if_it_fits(&head.into_iter().chain(transposed).collect()) {
        return out + &table + capitals;
    }
    let legend =
        statuses.iter().map(|status| format!("{}={}", status.symbol(), status.text())).join(" ");
    out + &symbols(matrix, &names) + &wrap("", &legend) + capitals
}

/// Each stack's number and the labels that differ between stacks, under a heading.
fn stack_table(matrix: &Matrix) -> Table {
    let hosts = matrix.rows.iter().any(|row| !row.host.is_empty());
    let texts = |first: String, labels: &[&str], host: &str| {
        let labels = labels.iter().copied().chain(hosts.then_some(host));
        let labels = labels.map(|label| if label.is_empty() { "-".into() } else { line(label) });
        (matrix.rows.len() > 1).then_some(first).into_iter().chain(labels).collect_vec()
    };
    let rows = matrix.rows.iter().zip(1..);
    let rows = rows.map(|(row, number)| texts(format!("{number}"), &row.labels, &row.host));
    [texts("#".into(), &matrix.axes, "on")].into_iter().chain(rows).collect()
}

fn widths(table: &Table) -> Vec<usize> {
    let widest = |at: usize| table.iter().map(|row| width(&row[at])).max().unwrap_or(0);
    (0..table[0].len()).map(widest).collect()
}

fn total(widths: &[usize]) -> usize {
    widths.iter().map(|width| width + 2).sum::<usize>().saturating_sub(2)
}

fn if_it_fits(table: &Table) -> Option<String> {
    let widths = widths(table);
    (total(&widths) <= WIDTH).then(|| lay_out(table, &widths))
}

/// Narrows the widest column until the table fits.
fn narrowed(table: Table) -> String {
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

/// A line for each scenario and a symbol for each stack, in as many blocks as it takes.
fn symbols(matrix: &Matrix, names: &[String]) -> String {
    let left = names.iter().map(|name| width(name)).max().unwrap_or(0).clamp(5, NAME_WIDTH);
    let room = WIDTH - left - 1;
    // With no room to number every stack, stacks are grouped in fives under the first one's number.
    let (group_size, span) = if matrix.rows.len() * 3 <= room { (1, 3) } else { (5, 6) };
    let per_block = room / span * group_size;
    let mut out = String::new();
    for (block, rows) in matrix.rows.chunks(per_block).enumerate() {
        let firsts = (0..rows.len()).step_by(group_size).map(|at| block * per_block + at + 1);
        let numbers: String = firsts.map(|number| format!("{number:<span$}")).collect();
        out += &format!("{:left$}  {}\n", "stack", numbers.trim_end());
        for (column, name) in names.iter().enumerate() {
            let group = |rows: &[Row]| rows.iter().map(|row| symbol(row.status(column))).join("");
            let symbols = rows.chunks(group_size).map(group).join(&" ".repeat(span - group_size));
            let name = clip(name, left);
            out += &format!("{}  {symbols}\n", pad_str(&name, left, Alignment::Left, None));
        }
        out += "\n";
    }
    out
}

fn style(status: Status) -> Style {
    let plain = Style::new();
    match status.word {
        _ if status.unexpected => plain.red().bold(),
        Word::Pass | Word::Prebuilt => plain.green(),
        Word::Fixed => plain.green().bold(),
        Word::Skipped => plain.yellow(),
        Word::Missing | Word::Error => plain.yellow().bold(),
        Word::Unsupported | Word::Unplanned => plain.dim(),
        _ => plain.magenta(),
    }
}

fn word(status: Status) -> String {
    style(status).apply_to(status.text()).to_string()
}

fn symbol(status: Status) -> String {
    style(status).apply_to(status.symbol()).to_string()
}
