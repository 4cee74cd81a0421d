//! Looks for the texts that the steps expect in the program's output.

use std::collections::VecDeque;

use super::transcript::shorten;

/// How many of the last lines are kept for messages.
const LAST_LINES: usize = 3;
/// How many lines are kept in `held_back`.
const HELD_BACK_LIMIT: usize = 256;
/// How many lines are kept in `kept`.
const KEPT_LIMIT: usize = 100_000;

/// Lines are matched as they arrive, so a flood of output uses no memory and hides no match.
#[derive(Default)]
pub struct Output {
    /// The texts that the steps expect. Each must come after the one before it.
    expected: Vec<String>,
    /// How many of the texts have been found or skipped.
    found: usize,
    /// How many of the texts the steps have asked about.
    taken: usize,
    /// Lines since the last match that hold a later text. They count if the next text is skipped.
    held_back: Vec<String>,
    last_lines: VecDeque<String>,
    /// Every line, for a session that has asked for them.
    pub kept: Option<Vec<String>>,
}

impl Output {
    pub fn expecting(expected: Vec<String>) -> Self {
        Self { expected, ..Self::default() }
    }

    pub fn kept_until(last: &str) -> Self {
        Self { kept: Some(Vec::new()), ..Self::expecting(vec![last.to_owned()]) }
    }

    pub fn push(&mut self, line: &str) {
        if let Some(kept) = self.kept.as_mut().filter(|kept| kept.len() < KEPT_LIMIT) {
            kept.push(line.to_owned());
        }
        self.search(line);
        self.last_lines.drain(..self.last_lines.len().saturating_sub(LAST_LINES - 1));
        self.last_lines.push_back(line.to_owned());
    }

    fn search(&mut self, mut line: &str) {
        while let Some(text) = self.expected.get(self.found)
            && let Some(rest) = after_whole(line, text)
        {
            self.found += 1;
            self.held_back.clear();
            line = rest;
        }
        let mut later = self.expected.iter().skip(self.found + 1);
        if self.held_back.len() < HELD_BACK_LIMIT
            && later.any(|text| after_whole(line, text).is_some())
        {
            self.held_back.push(line.to_owned());
        }
    }

    /// Whether the next expected text has been found. If so, the text after it becomes the next.
    pub fn take_next(&mut self) -> bool {
        let is_found = self.taken < self.found;
        self.taken += usize::from(is_found);
        is_found
    }

    /// Gives up on the next text, which was not found, so that it does not fail the later ones.
    pub fn skip_next(&mut self) {
        (self.found, self.taken) = (self.found + 1, self.taken + 1);
        std::mem::take(&mut self.held_back).iter().for_each(|line| self.search(line));
    }

    /// The last lines, oldest first, each cut to fit in a message.
    pub fn last_lines(&self) -> Vec<String> {
        self.last_lines.iter().map(|line| shorten(line)).collect()
    }
}

/// The rest of `line` after `text`. A match within a longer word or number does not count.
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
    fn a_text_that_never_comes_does_not_fail_the_next() {
        let mut output = Output::expecting(["a=1", "b=2", "c=3"].map(String::from).into());
        ["c=3", "a=7", "b=2"].iter().for_each(|line| output.push(line));
        assert!(!output.take_next());
        output.skip_next();
        assert!(output.take_next());
        assert!(!output.take_next(), "c=3 came before b=2");
    }

    #[test]
    fn one_line_does_not_serve_two_steps() {
        let mut output = Output::expecting(vec!["done".into(), "done".into()]);
        output.push("done");
        assert!(output.take_next());
        assert!(!output.take_next());
    }
}
