//! Finds the one stack of a run that `AXIS=GLOB` arguments stand for.

use itertools::Itertools;
use warpcheck_core::config::glob_matches;
use warpcheck_core::support::{Error, Result, text};
use warpcheck_verdict::plan::StackFilter;

use crate::matrix::Matrix;

/// The most stacks that an error lists.
const LISTED: usize = 15;

/// The stack's row. Globs match labels, as under `--stack`. If no stack has such labels, they match
/// versions too, so that `debugger=13.2` finds the debugger `toolkit` of toolkit 13.2.
pub fn one(matrix: &Matrix, flag: &str, filters: &[StackFilter]) -> Result<usize> {
    let by_axis = filters.iter().into_group_map_by(|filter| &filter.axis);
    let matching = |by_version: bool| {
        let fits = |row: usize, StackFilter { axis, glob }: &StackFilter| {
            let label = matrix.label(row, axis);
            let version = label.and_then(|it| it.version.as_deref()).filter(|_| by_version);
            glob_matches(glob, label.map_or("", |label| label.text))
                || version.is_some_and(|it| {
                    glob_matches(glob, it) || glob_matches(&format!("{glob}.*"), it)
                })
        };
        let admits = |row: &usize| by_axis.values().all(|own| own.iter().any(|it| fits(*row, it)));
        (0..matrix.rows.len()).filter(admits).collect_vec()
    };
    let rows =
        Some(matching(false)).filter(|rows| !rows.is_empty()).unwrap_or_else(|| matching(true));
    let given = filters.iter().map(|it| format!("{flag} {}={}", it.axis, it.glob)).join(" ");
    let (why, listed) = match rows.len() {
        1 => return Ok(rows[0]),
        0 => ("no stack of the run, which has these".to_owned(), (0..matrix.rows.len()).collect()),
        many => (format!("{many} stacks, and must select one; add what tells them apart"), rows),
    };
    Err(Error::input(format!("{given} selects {why}:{}", choices(matrix, flag, &listed))))
}

/// A line for each stack, with the arguments that tell it from the others.
fn choices(matrix: &Matrix, flag: &str, rows: &[usize]) -> String {
    let text_of = |row: usize, at: usize| matrix.rows[row].labels[at].text;
    let differing = matrix.axes.iter().enumerate();
    let differing =
        differing.filter(|(at, _)| !rows.iter().map(|row| text_of(*row, *at)).all_equal());
    let differing = differing.collect_vec();
    let line = |row: &usize| {
        let arguments =
            differing.iter().map(|(at, axis)| format!("{flag} {axis}={}", text_of(*row, *at)));
        // Merged hosts can have the same labels, and then no argument tells them apart.
        let line = if differing.is_empty() {
            matrix.rows[*row].name()
        } else {
            arguments.collect_vec().join(" ")
        };
        format!("\n  {}", text::line(&line))
    };
    let more = (rows.len() > LISTED).then(|| format!("\n  and {} more", rows.len() - LISTED));
    rows.iter().take(LISTED).map(line).chain(more).collect()
}
