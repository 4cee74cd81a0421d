//! Cleans and formats text for display, including text that programs, packages and users wrote.

pub mod table;

use console::measure_text_width as width;
use itertools::Itertools;

/// The columns of a terminal.
pub const WIDTH: usize = 80;

/// `text` without the characters that could control a terminal, reorder a line or break an XML
/// parser.
pub fn plain(text: &str) -> String {
    let harmful = |c: char| match c {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    };
    if !text.contains(harmful) {
        return text.to_owned();
    }
    console::strip_ansi_codes(text).replace('\r', "").replace(harmful, "\u{fffd}")
}

/// [`plain`], on one line.
pub fn line(text: &str) -> String {
    plain(text).split_whitespace().join(" ")
}

/// Shortens `text` to `columns`. The middle is cut out, because paths and image names differ at
/// their ends.
pub fn clip(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let room = columns.saturating_sub(1);
    let head = fit(text.chars(), room / 2);
    let tail = fit(text.chars().rev(), room - room / 2);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

fn fit(chars: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
    let fits = |c: &char| {
        let left = room.checked_sub(width(c.encode_utf8(&mut [0; 4])).max(1));
        left.map(|left| room = left).is_some()
    };
    chars.take_while(fits).collect()
}

/// `text` in lines of 80 columns. The first begins with `lead`, and the others line up after it.
pub fn wrap(lead: &str, text: &str) -> String {
    let (text, indent) = (line(text), " ".repeat(width(lead)));
    if text.is_empty() {
        return format!("{lead}\n");
    }
    // A path or an option stays in one piece, so that it can be copied.
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&text, options) + "\n"
}

/// `1 cell`, `2 cells`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `most` of `items`, and how many more there are.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Ascending numbers as `1-3, 7`.
pub fn ranges(numbers: impl IntoIterator<Item = usize>) -> String {
    let spans = numbers.into_iter().map(|number| (number, number));
    let joined = spans.coalesce(|a, b| if a.1 + 1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
    let span = |(from, to)| if from == to { format!("{from}") } else { format!("{from}-{to}") };
    some_of(joined.map(span), 20)
}

/// Quotes `words` as a shell command line. NUL characters are dropped, since no argument can hold
/// one.
pub fn shell_line<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| word.as_ref().replace('\0', "")).collect();
    shlex::try_join(words.iter().map(String::as_str)).expect("no word holds a NUL")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_controls_do_not_get_through() {
        assert_eq!(plain("a\x1b[31mred\x1b[0m\r\n\x07\u{202e}b"), "ared\n\u{fffd}\u{fffd}b");
        assert_eq!(line("two\n  lines"), "two lines");
    }

    #[test]
    fn clipping_keeps_both_ends_and_counts_columns() {
        assert_eq!(clip("package:out/nvidia-590.deb", 15), "package…590.deb");
        assert_eq!(clip("驱动驱动驱动驱动", 9), "驱动…驱动");
    }

    #[test]
    fn wrapped_lines_line_up_and_no_word_is_split() {
        let path = "a-b/".repeat(25);
        assert_eq!(wrap("- ", &format!("{path} is\n  long")), format!("- {path}\n  is long\n"));
        assert_eq!(wrap("- ", ""), "- \n");
    }

    #[test]
    fn numbers_join_into_ranges() {
        assert_eq!(ranges([1, 2, 3, 7, 9, 10]), "1-3, 7, 9-10");
    }
}
