//! Follows a script's branches. Only its arguments are known, so a test of anything else can go
//! either way.

use std::collections::HashMap;
use std::rc::Rc;

use super::words::{Token, tokens};

/// How many commands are followed, and how deeply they can be nested.
const STEP_LIMIT: usize = 100_000;
const DEPTH_LIMIT: usize = 48;

/// Commands that are taken to succeed.
const SUCCEEDING: [&str; 9] = [":", "true", "echo", "ln", "rm", "mkdir", "ldconfig", "cd", "set"];

/// A command that the script runs, or may run.
#[derive(Debug)]
pub struct Command {
    /// The script's arguments are filled in, and other variables are left as written.
    pub words: Vec<String>,
    /// The files that it writes its output to.
    pub outputs: Vec<String>,
    pub is_certain: bool,
    /// Whether another command reads its output.
    pub is_read: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Runs {
    Never,
    Maybe,
    Always,
}

/// Whether a command succeeds, if that is known.
type Status = Option<bool>;

impl Runs {
    /// For a branch that is taken if a command's `status` is `wanted`.
    fn when(self, status: Status, wanted: bool) -> Self {
        self.min(
            status.map_or(Self::Maybe, |it| if it == wanted { Self::Always } else { Self::Never }),
        )
    }
}

struct Shell {
    commands: Vec<Command>,
    functions: HashMap<String, Rc<[Token]>>,
    /// Whether the script gets past each `exit` so far.
    goes_on: Runs,
    steps: usize,
    depth: usize,
}

/// A script or a function's body that is being read.
struct Frame<'a> {
    shell: &'a mut Shell,
    rest: &'a [Token],
    arguments: &'a [String],
    /// Whether the function gets past each `return` so far.
    goes_on: Runs,
}

/// The commands that `script` runs when its first argument is `argument`. A script that is too
/// involved to follow is returned as one command that may run.
pub fn commands(script: &str, argument: &str) -> Vec<Command> {
    let (commands, functions) = Default::default();
    let mut shell = Shell { commands, functions, goes_on: Runs::Always, steps: 0, depth: 0 };
    shell.read(&tokens(script), &[argument.to_owned()], Runs::Always);
    if shell.steps <= STEP_LIMIT {
        return shell.commands;
    }
    let words = vec![script.to_owned()];
    vec![Command { words, outputs: Vec::new(), is_certain: false, is_read: false }]
}

impl Shell {
    fn read(&mut self, rest: &[Token], arguments: &[String], runs: Runs) {
        Frame { shell: self, rest, arguments, goes_on: Runs::Always }.list(runs, &[]);
    }

    fn mark_as_read(&mut self, first: usize) {
        self.commands[first..].iter_mut().for_each(|command| command.is_read = true);
    }
}

impl<'a> Frame<'a> {
    fn take(&mut self) -> Option<&'a Token> {
        self.rest.split_off_first()
    }

    /// Takes the next token if it is one of `choices`.
    fn take_one_of(&mut self, choices: &[&str]) -> Option<&'a str> {
        let next = self.rest.first().map(Token::syntax).filter(|next| choices.contains(next))?;
        self.take().map(|_| next)
    }

    fn skip_separators(&mut self) {
        while self.take_one_of(&[";", "\n", "&"]).is_some() {}
    }

    /// Reads commands up to one of `ends`. Returns the last one's status, and the end that it took.
    fn list(&mut self, runs: Runs, ends: &[&str]) -> (Status, Option<&'a str>) {
        let mut status = Some(true);
        loop {
            self.skip_separators();
            let end = self.take_one_of(ends);
            if end.is_some() || self.rest.is_empty() {
                return (status, end);
            }
            let before = self.rest.len();
            status = self.chain(runs);
            // An operator that is out of place starts no command.
            if self.rest.len() == before {
                self.take();
            }
        }
    }

    /// Commands that are joined by `&&`, `||` and `|`.
    fn chain(&mut self, runs: Runs) -> Status {
        let (mut first, mut own) = (self.shell.commands.len(), runs);
        let mut status = self.command(runs);
        while let Some(operator) = self.take_one_of(&["&&", "||", "|"]) {
            self.skip_separators();
            let wanted = operator == "&&";
            match operator {
                "|" => self.shell.mark_as_read(first),
                _ => own = runs.when(status, wanted),
            }
            first = self.shell.commands.len();
            let next = self.command(own);
            status = match status {
                _ if operator == "|" => None,
                Some(earlier) if earlier == wanted => next,
                Some(_) => status,
                None => next.filter(|next| *next != wanted),
            };
        }
        status
    }

    fn command(&mut self, runs: Runs) -> Status {
        self.shell.steps += if self.shell.depth < DEPTH_LIMIT { 1 } else { STEP_LIMIT };
        if self.shell.steps > STEP_LIMIT {
            self.rest = &[];
            return None;
        }
        self.shell.depth += 1;
        let runs = runs.min(self.goes_on).min(self.shell.goes_on);
        let keywords = ["!", "if", "case", "for", "while", "until", "{", "(", "function"];
        let status = match self.take_one_of(&keywords) {
            Some("!") => self.command(runs).map(|status| !status),
            Some("if") => self.branches(runs),
            Some("case") => self.cases(runs),
            Some("{") => self.list(runs, &["}"]).0,
            Some("(") => self.in_subshell(|frame| frame.list(runs, &[")"]).0),
            Some("function") => self.function(),
            Some(_) => self
                .list(runs.min(Runs::Maybe), &["do"])
                .0
                .and(self.list(runs.min(Runs::Maybe), &["done"]).0)
                .and(None),
            None if self
                .rest
                .get(1..3)
                .is_some_and(|it| [it[0].syntax(), it[1].syntax()] == ["(", ")"]) =>
            {
                self.function()
            }
            None => self.simple(runs),
        };
        self.shell.depth -= 1;
        status
    }

    fn in_subshell<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.shell.goes_on;
        let result = read(self);
        self.shell.goes_on = before;
        result
    }

    fn branches(&mut self, mut runs: Runs) -> Status {
        loop {
            let (condition, _) = self.list(runs, &["then"]);
            let (_, end) = self.list(runs.when(condition, true), &["elif", "else", "fi"]);
            runs = runs.when(condition, false);
            if end == Some("else") {
                self.list(runs, &["fi"]);
            }
            if end != Some("elif") {
                return None;
            }
        }
    }

    fn cases(&mut self, mut runs: Runs) -> Status {
        let subject = self.take().map(|word| self.expand(word, runs))?;
        self.skip_separators();
        self.take_one_of(&["in"]);
        loop {
            self.skip_separators();
            if self.take_one_of(&["esac"]).is_some() {
                return None;
            }
            let mut matches = Some(false);
            while self.take_one_of(&[")"]).is_none() {
                let pattern = &self.take()?.text;
                if glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(&subject)) {
                    matches = Some(true);
                }
            }
            let matches = matches.filter(|_| !subject.contains('$'));
            if self.list(runs.when(matches, true), &[";;", "esac"]).1 != Some(";;") {
                return None;
            }
            runs = runs.when(matches, false);
        }
    }

    fn function(&mut self) -> Status {
        let name = self.take()?.text.clone();
        while self.take_one_of(&["(", ")", "\n"]).is_some() {}
        let start = self.rest;
        self.command(Runs::Never);
        self.shell.functions.insert(name, start[..start.len() - self.rest.len()].into());
        Some(true)
    }

    fn expand(&mut self, word: &Token, runs: Runs) -> String {
        let first = self.shell.commands.len();
        for script in word.substitutions.iter().filter(|_| runs != Runs::Never) {
            self.in_subshell(|frame| frame.shell.read(&tokens(script), frame.arguments, runs));
        }
        self.shell.mark_as_read(first);
        let argument =
            |number: &str| self.arguments.get(number.parse::<usize>().ok()?.checked_sub(1)?);
        let name = word.text.strip_prefix('$').map(|it| it.trim_matches(['{', '}', ':', '-']));
        name.and_then(argument).unwrap_or(&word.text).clone()
    }

    fn simple(&mut self, runs: Runs) -> Status {
        let (mut words, mut outputs) = (Vec::new(), Vec::new());
        loop {
            if let Some(operator) = self.take_one_of(&[">", ">>", ">&", "<<<"]) {
                let file = self.take().filter(|_| matches!(operator, ">" | ">>"));
                outputs
                    .extend(file.map(|it| it.text.clone()).filter(|it| !it.starts_with("/dev/")));
            } else if let Some(word) = self.rest.first().filter(|it| !it.is_operator) {
                self.take();
                words.push(self.expand(word, runs));
            } else {
                break;
            }
        }
        let name = words.first().filter(|_| runs != Runs::Never)?.clone();
        let rest = if runs == Runs::Always { Runs::Never } else { Runs::Maybe };
        let status = match name.as_str() {
            "false" => Some(false),
            "[" | "[[" | "test" => test(&words[1..]),
            name => SUCCEEDING.contains(&name).then_some(true),
        };
        let arguments = words[1..].to_vec();
        let is_certain = runs == Runs::Always;
        self.shell.commands.push(Command { words, outputs, is_certain, is_read: false });
        match (name.as_str(), self.shell.functions.get(&name).cloned()) {
            (_, Some(body)) => self.shell.read(&body, &arguments, runs),
            ("exit" | "exec", _) if name == "exit" || !arguments.is_empty() => {
                self.shell.goes_on = rest
            }
            ("return", _) => self.goes_on = rest,
            _ => {}
        }
        status
    }
}

/// The result of a comparison of known words.
fn test(words: &[String]) -> Status {
    let words =
        words.strip_suffix(&["]".into()]).or(words.strip_suffix(&["]]".into()])).unwrap_or(words);
    let compare = |words: &[String]| {
        let [left, operator, right] = words else { return None };
        let order = || Some(left.parse::<i64>().ok()?.cmp(&right.parse().ok()?));
        match operator.as_str() {
            _ if words.iter().any(|word| word.contains(['$', '*'])) => None,
            "=" | "==" => Some(left == right),
            "!=" => Some(left != right),
            "-eq" => Some(order()?.is_eq()),
            "-ne" => Some(order()?.is_ne()),
            "-ge" => Some(order()?.is_ge()),
            "-gt" => Some(order()?.is_gt()),
            "-le" => Some(order()?.is_le()),
            "-lt" => Some(order()?.is_lt()),
            _ => None,
        }
    };
    let choices: Vec<_> = words.split(|word| word == "-o").map(compare).collect();
    choices
        .contains(&Some(true))
        .then_some(true)
        .or(choices.iter().all(Option::is_some).then_some(false))
}
