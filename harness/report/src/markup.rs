//! Escapes text from programs, packages and users, so that Markdown does not interpret it.

use itertools::Itertools;
use warpcheck_core::support::text;

/// Longer texts lose their middle, so that no single text can fill a page.
const LINE_LIMIT: usize = 1000;

/// `text` as one line of prose.
pub fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text::clip(&text::line(text), LINE_LIMIT).chars() {
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            // A zero-width space, because a backslash does not stop a link or a mention.
            '@' => out += "@&#8203;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}

/// `text` as a code block, whose fence is longer than any run of backticks in the text.
pub fn fenced(language: &str, text: &str) -> String {
    let text = text::plain(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", text.trim_end())
}

pub fn table_head<T: AsRef<str>>(titles: impl IntoIterator<Item = T>) -> String {
    let titles = titles.into_iter().collect_vec();
    table_row(&titles) + &"|---".repeat(titles.len()) + "|\n"
}

pub fn table_row<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    text::table::markdown_row(texts.into_iter().map(|text| escaped(text.as_ref())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_open_a_tag_a_link_or_a_column() {
        assert_eq!(escaped("<b>\n[a](b) | `c`"), r"&lt;b&gt; \[a\](b) \| \`c\`");
    }

    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(fenced("", "a\n````\nb"), "`````\na\n````\nb\n`````\n\n");
    }
}
