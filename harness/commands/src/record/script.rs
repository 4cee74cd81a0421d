//! Reads a gdb script, with gdb's usual abbreviations.

use std::collections::BTreeMap;

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::support::{Result, files};
use warpcheck_session::scenario::Resume;

/// Each command's name, with a `|` after the letters that gdb needs at least, and its aliases.
const NAMES: &str = "b|reak tb|reak r|un start| c|ontinue,fg n|ext s|tep stepi|,si fin|ish u|ntil \
                     adv|ance nexti|,ni p|rint,inspect,output x| i|nfo ba|cktrace,bt,where f|rame \
                     up| dow|n d|elete dis|able en|able cond|ition ig|nore cl|ear wat|ch set| cuda| \
                     cat|ch q|uit,exit k|ill";
/// These begin a block that lasts until `end`.
const BLOCKS: [&str; 6] = ["commands", "define", "document", "if", "while", "python"];
/// Settings that concern only a terminal, or that warpcheck makes itself.
const UNNEEDED: [&str; 8] =
    ["pagination", "confirm", "height", "width", "breakpoint", "logging", "verbose", "style"];
const REPEAT_LIMIT: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Break {
        location: String,
        condition: Option<String>,
        is_temporary: bool,
    },
    Resume(Resume),
    /// Another command that resumes the program, such as `until`.
    Move(String),
    Print(String),
    /// A command whose text is the result, such as `x/4f data`.
    Show(String),
    Variables {
        arguments: bool,
    },
    Backtrace,
    Focus(String),
    DeleteBreakpoints,
    Set(String),
    /// A command that only has to be accepted, such as `up`.
    Other(String),
}

#[derive(Debug)]
pub struct Line {
    pub number: usize,
    pub text: String,
    pub command: Command,
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Line>,
    /// From `set args` or `run ARGS`.
    pub args: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    /// The number of each line that cannot become a step, and why.
    pub left_out: Vec<(usize, String)>,
}

impl Script {
    pub fn read(path: &Utf8Path) -> Result<Self> {
        Ok(Self::parse(&files::read_text(path)?))
    }

    fn parse(text: &str) -> Self {
        let (mut script, mut depth, mut unfinished) = (Self::default(), 0, String::new());
        for (line, number) in text.lines().zip(1..) {
            unfinished += line.strip_suffix('\\').unwrap_or(line);
            if line.ends_with('\\') {
                continue;
            }
            let text = std::mem::take(&mut unfinished).replace('\t', " ").trim().to_owned();
            let is_letter = |c: char| c.is_ascii_alphabetic() || "-_".contains(c);
            let (word, rest) = text.split_at(text.find(|c| !is_letter(c)).unwrap_or(text.len()));
            let begins_block = BLOCKS.contains(&word) && (word != "python" || rest.is_empty());
            let parsed = match full_name(word) {
                _ if depth > 0 || text.is_empty() || text.starts_with('#') => Ok(Vec::new()),
                _ if begins_block => Err("a scenario has no blocks, loops or branches"),
                Some("quit" | "kill") => break,
                Some(name) => script.commands_of(name, rest.trim()),
                None => Err("a scenario has no such step"),
            };
            depth = (depth + usize::from(begins_block)).saturating_sub(usize::from(text == "end"));
            match parsed {
                Ok(commands) => {
                    let line = |command| Line { number, text: text.clone(), command };
                    script.commands.extend(commands.into_iter().map(line));
                }
                Err(why) => script.left_out.push((number, format!("`{text}`: {why}"))),
            }
        }
        script
    }

    fn commands_of(&mut self, name: &str, rest: &str) -> Result<Vec<Command>, &'static str> {
        let whole = format!("{name} {rest}").trim().replace(" /", "/");
        let repeated = |how| match rest.parse() {
            _ if rest.is_empty() => Ok(vec![Command::Resume(how)]),
            Ok(count @ 1..=REPEAT_LIMIT) => Ok(vec![Command::Resume(how); count]),
            _ => Err("its count must be a number from 1 to 100"),
        };
        let (topic, value) = rest.split_once(' ').unwrap_or((rest, ""));
        let is_topic = |full: &str| topic.len() > 1 && full.starts_with(topic);
        Ok(vec![match name {
            "break" | "tbreak" => {
                let (location, condition) = rest.split_once(" if ").unwrap_or((rest, ""));
                if location.is_empty() || location.starts_with("*0x") {
                    return Err("it names no line or function");
                }
                let condition = (!condition.is_empty()).then(|| condition.trim().into());
                let is_temporary = name == "tbreak";
                Command::Break { location: location.trim().into(), condition, is_temporary }
            }
            "start" => {
                let commands =
                    [self.commands_of("tbreak", "main")?, self.commands_of("run", rest)?];
                return Ok(commands.concat());
            }
            "run" => {
                if !rest.is_empty() {
                    self.set_args(rest)?;
                }
                Command::Resume(Resume::Run)
            }
            "next" => return repeated(Resume::Next),
            "step" => return repeated(Resume::Step),
            "stepi" => return repeated(Resume::StepInstruction),
            "continue" if rest.is_empty() => Command::Resume(Resume::Continue),
            "finish" => Command::Resume(Resume::Finish),
            "continue" | "until" | "advance" | "nexti" => Command::Move(whole),
            "print" if !rest.starts_with('/') => Command::Print(rest.into()),
            "print" | "x" => Command::Show(whole),
            "info" if is_topic("locals") => Command::Variables { arguments: false },
            "info" if is_topic("args") => Command::Variables { arguments: true },
            "info" if is_topic("stack") => Command::Backtrace,
            "info" => return Err("its text differs from one debugger to the next"),
            "backtrace" => Command::Backtrace,
            "cuda" if rest.contains(|c: char| c.is_ascii_digit()) => Command::Focus(whole),
            "cuda" => return Err("which thread stops first varies"),
            "delete" if rest.is_empty() => Command::DeleteBreakpoints,
            "set" if UNNEEDED.contains(&topic) => return Ok(Vec::new()),
            "set" if topic == "args" => return self.set_args(value).map(|()| Vec::new()),
            "set" if topic.len() > 2 && is_topic("environment") => {
                let (name, value) = value.trim().split_once([' ', '=']).unwrap_or((value, ""));
                self.env.insert(name.into(), value.trim_start_matches([' ', '=']).into());
                return Ok(Vec::new());
            }
            "set" => Command::Set(rest.into()),
            _ => Command::Other(whole),
        }])
    }

    fn set_args(&mut self, text: &str) -> Result<(), &'static str> {
        let words = shlex::split(text).filter(|_| !text.contains(['<', '>', '|', '$', '`']));
        let words = words.ok_or("a scenario's arguments do not pass through a shell")?;
        self.args = Some(words);
        Ok(())
    }
}

fn full_name(word: &str) -> Option<&'static str> {
    static FULL: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
        NAMES.split(' ').map(|it| it.split(',').take(1).join("").replace('|', "")).collect()
    });
    let word = word.to_lowercase();
    let is_it = |(entry, full): &(&str, &String)| {
        let is_short = full.starts_with(&word) && Some(word.len()) >= entry.find('|');
        is_short || entry.split(',').skip(1).contains(word.as_str())
    };
    NAMES.split(' ').zip(FULL.iter()).find(is_it).map(|(_, full)| full.as_str())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(
        "b k.cu:3 if i == 2\nr\nn 2\nsi\nfin\nc",
        "break k.cu:3 if i == 2\nrun\nnext\nnext\nstepi\nfinish\ncontinue"
    )]
    #[case(
        "p/x a\n\n# why\np\tb\ni lo\nbt\nd\nq\nr",
        "print /x a\nprint \\\nb\ninfo locals\nwhere\ndelete"
    )]
    #[case("start\nset pagination off", "tbreak main\nRUN")]
    fn abbreviations_mean_what_they_do_in_gdb(#[case] short: &str, #[case] full: &str) {
        let commands = |text| {
            let script = Script::parse(text);
            assert_eq!(script.left_out, []);
            script.commands.into_iter().map(|line| line.command).collect_vec()
        };
        assert_eq!(commands(short), commands(full));
    }

    #[test]
    fn a_block_and_an_unknown_command_are_named_and_nothing_in_them_is_run() {
        let script = Script::parse("while 1\nif 1\nnext\nend\nstep\nend\nshell ls\nrun 'a b' c\n");
        assert_eq!(script.left_out.iter().map(|(line, _)| *line).collect_vec(), [1, 7]);
        assert_eq!(script.commands.len(), 1);
        assert_eq!(script.args.unwrap(), ["a b", "c"]);
    }
}
