//! The arguments and the redirections that a gdb script starts its program with.

use std::fmt;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::{Itertools, chain};
use regex::Regex;
use warpcheck_core::support::shell_line;

/// A word as the shell splits it, with the redirection's operator if it follows one. The last
/// choice is any character that belongs to no word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s<>|&;()'"\\])+"#;
    Regex::new(&format!(r"(?:(?<operator>[0-9&]?>[>&]?|0?<)\s*)?(?<word>{word})|\S"))
        .expect("a constant pattern")
});
/// What the shell does not expand, and the arguments of a defined command, which gdb fills in first.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\\.|'[^']*'|\$arg[0-9c]|(?<quoted>"(?:\\.|[^"\\])*")"#)
        .expect("a constant pattern")
});
const NEEDS_SHELL: &str = "a scenario's arguments take no variables, pipes or further commands; \
                           write them out, or quote them";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    pub words: Vec<String>,
    /// The file that the program has as its standard input.
    pub input: Option<String>,
}

impl Arguments {
    /// `text` without its redirections of output, and whether it had any. The error is for a text
    /// that would make the shell run a command or read a variable, which may hold a secret.
    pub fn without_output(text: &str) -> Result<(String, bool), &'static str> {
        let mut kept = Vec::new();
        let mut has_output = false;
        for token in TOKEN.captures_iter(text) {
            if token.name("operator").is_some_and(|it| it.as_str().contains('>')) {
                has_output = true;
            } else if token.name("word").is_none_or(|word| is_expanded(word.as_str())) {
                return Err(NEEDS_SHELL);
            } else {
                kept.push(token[0].to_owned());
            }
        }
        Ok((kept.join(" "), has_output))
    }

    /// `text` is one that [`Self::without_output`] has returned.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (mut words, mut input) = (String::new(), None);
        for token in TOKEN.captures_iter(text) {
            match token.name("operator") {
                Some(_) => input = expand(&token["word"])?.pop(),
                None => words += &format!(" {}", &token[0]),
            }
        }
        Ok(Self { words: expand(&words)?, input })
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        chain(&self.words, &self.input)
    }

    /// Makes the paths of files in the folder `here` relative if a scenario will start in a copy of
    /// that folder, and else absolute.
    pub fn anchor(&mut self, here: &Utf8Path, is_copied: bool) {
        for word in chain(&mut self.words, &mut self.input) {
            let path = here.join(&*word);
            if let Some(inner) =
                path.strip_prefix(here).ok().filter(|it| *it != "" && path.exists())
            {
                *word = if is_copied { inner.as_str() } else { path.as_str() }.into();
            }
        }
    }
}

/// As `set args` takes them.
impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let input = self.input.as_ref().map(|it| format!("< {}", shell_line([it])));
        let words = (!self.words.is_empty()).then(|| shell_line(&self.words));
        write!(f, "{}", chain(words, input).format(" "))
    }
}

/// Whether the shell would put a variable or a command's output into `word`.
fn is_expanded(word: &str) -> bool {
    static IN_QUOTES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\.|\$arg[0-9c]").expect("a constant pattern"));
    let open = LITERAL.replace_all(word, "$quoted");
    IN_QUOTES.replace_all(&open, "").contains(['$', '`'])
}

/// The words that the shell makes of `text`, as it does when gdb starts a program.
fn expand(text: &str) -> Result<Vec<String>, &'static str> {
    if !text.contains(['*', '?', '[', '~']) {
        return shlex::split(text).ok_or(NEEDS_SHELL);
    }
    let printed = duct::cmd!("/bin/sh", "-c", format!(r"printf '%s\0' {text}")).read();
    Ok(printed.map_err(|_| NEEDS_SHELL)?.split_terminator('\0').map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("64 'a b' </dev/null 3", Some(("64 'a b' 3 < /dev/null", false)))]
    #[case("1 >out.txt 2>&1", Some(("1", true)))]
    #[case("2 &> \"$LOG\" < 'in put' 2>>err", Some(("2 < 'in put'", true)))]
    #[case(r#"'*' \$a '$b >' "\$c""#, Some(("'*' '$a' '$b >' '$c'", false)))]
    #[case("/dev/nul?", Some(("/dev/null", false)))]
    #[case("\"it's $HOME'\"", None)]
    #[case("`id`", None)]
    #[case("1 | tee log", None)]
    #[case("< <(seq 3)", None)]
    #[case("1 &", None)]
    #[case("'open", None)]
    fn input_is_kept_and_output_is_dropped(
        #[case] text: &str,
        #[case] expected: Option<(&str, bool)>,
    ) {
        let taken = Arguments::without_output(text).ok();
        let taken =
            taken.map(|(kept, output)| (Arguments::parse(&kept).unwrap().to_string(), output));
        assert_eq!(taken, expected.map(|(text, output)| (text.into(), output)));
    }
}
