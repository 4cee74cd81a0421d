//! The program's output, as far as steps look for something in it.

use std::collections::VecDeque;

const RECENT_LINES: usize = 3;

/// Lines are matched as they come, so that a flood costs no memory and hides nothing.
#[derive(Default)]
pub struct Output {
    /// The texts that the steps expect, in their order.
    expected: Vec<String>,
    /// How many of them have come. Each must follow the one before.
    found: usize,
    /// How many of them steps have taken.
    taken: usize,
    recent: VecDeque<String>,
}

impl Output {
    pub fn expecting(expected: Vec<String>) -> Self {
        Self { expected, ..Self::default() }
    }

    pub fn push(&mut self, line: &str) {
        let mut rest = line;
        while let Some(text) = self.expected.get(self.found)
            && let Some(after) = after_whole(rest, text)
        {
            self.found += 1;
            rest = after;
        }
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_LINES - 1));
        self.recent.push_back(line.to_owned());
    }

    /// Whether the next expected text has come. If so, the one after it is next.
    pub fn take_next(&mut self) -> bool {
        let has_come = self.taken < self.found;
        self.taken += usize::from(has_come);
        has_come
    }

    /// The last lines, oldest first.
    pub fn recent(&self) -> impl Iterator<Item = &str> {
        self.recent.iter().map(String::as_str)
    }
}

/// What follows `text` in `line`, where it is not a part of a longer word or number.
fn after_whole<'a>(line: &'a str, text: &str) -> Option<&'a str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_digit = |c: char| c.is_ascii_digit();
    line.match_indices(text).find_map(|(start, _)| {
        let (before, after) = (&line[..start], &line[start + text.len()..]);
        let fraction = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit));
        let joined = text.starts_with(is_word) && before.ends_with(is_word)
            || text.starts_with(is_digit) && before.ends_with(['-', '.'])
            || text.ends_with(is_word) && after.starts_with(is_word)
            || text.ends_with(is_digit) && fraction;
        (!joined).then_some(after)
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("status=0 y[70]=211.", "y[70]=211", true)]
    #[case("y[70]=2110", "y[70]=211", false)]
    #[case("y[70]=211.5", "y[70]=211", false)]
    #[case("dy[70]=211", "y[70]=211", false)]
    #[case("got -211", "211", false)]
    fn a_part_of_another_value_is_no_match(
        #[case] line: &str,
        #[case] text: &str,
        #[case] is: bool,
    ) {
        let mut output = Output::expecting(vec![text.into()]);
        output.push(line);
        assert_eq!(output.take_next(), is);
    }

    #[test]
    fn one_line_does_not_serve_two_steps() {
        let mut output = Output::expecting(vec!["done".into(), "done".into()]);
        output.push("done");
        assert!(output.take_next());
        assert!(!output.take_next());
    }
}
