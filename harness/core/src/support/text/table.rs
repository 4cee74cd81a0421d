//! Lays text out in columns, for a terminal or in Markdown.

use console::{Alignment, measure_text_width as width, pad_str};
use itertools::Itertools;

use super::{WIDTH, clip};

const GAP: &str = "  ";

pub struct Table<'a> {
    rows: &'a [Vec<String>],
    widths: Vec<usize>,
    right_aligned: Option<usize>,
}

impl<'a> Table<'a> {
    /// The rows are of equal length. Each column is as wide as its widest text.
    pub fn new(rows: &'a [Vec<String>]) -> Self {
        let widest = |at: usize| rows.iter().map(|row| width(&row[at])).max().unwrap_or(0);
        let widths = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        Self { rows, widths, right_aligned: None }
    }

    pub fn right_aligned(self, column: usize) -> Self {
        Self { right_aligned: Some(column), ..self }
    }

    pub fn fits_terminal(&self) -> bool {
        self.widths.iter().map(|width| width + GAP.len()).sum::<usize>() <= WIDTH + GAP.len()
    }

    /// Narrows the widest column until the table fits a terminal.
    pub fn narrowed(mut self) -> Self {
        self.widths.iter_mut().for_each(|width| *width = WIDTH.min(*width));
        while let Some(widest) = self.widths.iter().position_max()
            && self.widths[widest] > 0
            && !self.fits_terminal()
        {
            self.widths[widest] -= 1;
        }
        self
    }

    /// Each row, with its line break.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.rows.iter().map(|row| self.padded(row).join(GAP).trim_end().to_owned() + "\n")
    }

    pub fn text(&self) -> String {
        self.lines().collect()
    }

    /// The first row is the head. The texts are padded, so that it reads well in a terminal too.
    pub fn markdown(&self) -> String {
        let mut lines = self.rows.iter().map(|row| markdown_row(self.padded(row)));
        let rule = markdown_row(self.widths.iter().map(|width| "-".repeat(*width)));
        lines.next().into_iter().chain([rule]).chain(lines).collect()
    }

    fn padded(&self, row: &[String]) -> impl Iterator<Item = String> {
        row.iter().zip(&self.widths).enumerate().map(|(column, (text, width))| {
            let is_right = self.right_aligned == Some(column);
            let side = if is_right { Alignment::Right } else { Alignment::Left };
            pad_str(&clip(text, *width), *width, side, None).into_owned()
        })
    }
}

/// The texts must be escaped already.
pub fn markdown_row(texts: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", texts.into_iter().join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_by_their_width_on_the_screen() {
        let rows = [["name", "n", "note"], ["驱动器", "100", ""]]
            .map(|row| row.map(String::from).to_vec());
        assert_eq!(Table::new(&rows).right_aligned(1).text(), "name      n  note\n驱动器  100\n");
        let markdown =
            "| name   | n   | note |\n| ------ | --- | ---- |\n| 驱动器 | 100 |      |\n";
        assert_eq!(Table::new(&rows).markdown(), markdown);
    }

    #[test]
    fn only_the_widest_column_is_narrowed() {
        let rows = [vec!["short".to_owned(), "x".repeat(200)]];
        assert!(!Table::new(&rows).fits_terminal());
        let line = Table::new(&rows).narrowed().text();
        assert!(line.starts_with("short  xx") && width(line.trim_end()) == WIDTH, "{line}");
    }
}
