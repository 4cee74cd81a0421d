//! Lays text out in columns.

use console::{Alignment, measure_text_width as width, pad_str};
use itertools::Itertools;
use warpcheck_core::support::text::clip;

pub const WIDTH: usize = 80;

/// Rows of equal length. There is at least one.
pub type Table = Vec<Vec<String>>;

fn widths(table: &Table) -> Vec<usize> {
    let widest = |at: usize| table.iter().map(|row| width(&row[at])).max().unwrap_or(0);
    (0..table[0].len()).map(widest).collect()
}

fn total(widths: &[usize]) -> usize {
    widths.iter().map(|width| width + 2).sum::<usize>().saturating_sub(2)
}

pub fn if_it_fits(table: &Table) -> Option<String> {
    let widths = widths(table);
    (total(&widths) <= WIDTH).then(|| lay_out(table, &widths))
}

/// Narrows the widest column until the table fits.
pub fn narrowed(table: Table) -> String {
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
