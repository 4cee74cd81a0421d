//! Reads a gdb script, with gdb's usual abbreviations.

use std::rc::Rc;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;
use warpcheck_core::support::{Error, Result, files};
use warpcheck_session::scenario::Resume;

use self::Unfit::{LeftOut, Refused};
use super::blocks::Blocks;
use super::invocation::Invocation;

/// Each command's name, with a `|` after the letters that gdb needs at least, and its aliases.
const NAMES: &str = "b|reak tb|reak r|un start| c|ontinue,fg n|ext s|tep stepi|,si fin|ish u|ntil \
                     adv|ance nexti|,ni p|rint,inspect,output x| i|nfo ba|cktrace,bt,where f|rame \
                     up| dow|n d|elete dis|able en|able cond|ition ig|nore cl|ear wat|ch set| cuda| \
                     cat|ch q|uit,exit k|ill";
/// Settings that concern only a terminal, or that warpcheck makes itself.
const UNNEEDED: [&str; 7] =
    ["pagination", "confirm", "height", "width", "logging", "verbose", "style"];
const REPEAT_LIMIT: usize = 100;
/// The most steps and lines left out that a script may come to.
const STEP_LIMIT: usize = 100_000;
/// `$`, `$$` and `$1`. A step's `print` adds nothing to the history that they refer to.
static HISTORY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^[^"']*\$([^a-zA-Z_]|$)"#).expect("a constant pattern"));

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
    pub text: Rc<str>,
    pub command: Command,
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Line>,
    pub invocation: Invocation,
    /// The number of each line that cannot become a step, and why.
    pub left_out: Vec<(usize, String)>,
}

/// Why a line gives no step.
enum Unfit {
    /// The rest of the script is still worth recording.
    LeftOut(&'static str),
    /// The rest would be recorded on another run than the script's.
    Refused(&'static str),
}

impl Script {
    /// `args` are the program's arguments on the command line.
    pub fn read(path: &Utf8Path, args: Vec<String>) -> Result<Self> {
        Self::parse(&files::read_text(path)?, args)
            .map_err(|(number, why)| Error::input(format!("{path}:{number}: {why}")))
    }

    fn parse(text: &str, args: Vec<String>) -> Result<Self, (usize, String)> {
        let mut script = Self { invocation: Invocation::new(args), ..Self::default() };
        let (mut blocks, mut block_start) = (Blocks::default(), 0);
        for (number, text) in joined_lines(text) {
            let is_letter = |c: char| c.is_ascii_alphabetic() || "-_".contains(c);
            let (word, rest) = text.split_at(text.find(|c| !is_letter(c)).unwrap_or(text.len()));
            let is_in_block = blocks.is_open();
            blocks.read(word, rest.trim());
            let parsed = match full_name(word) {
                _ if is_in_block || text.is_empty() || text.starts_with('#') => continue,
                _ if blocks.is_open() => {
                    block_start = number;
                    Err(LeftOut("a scenario has no blocks, so all is left out up to its `end`"))
                }
                Some("quit") => break,
                Some(name) => script.commands_of(name, rest.trim(), number),
                None => Err(LeftOut("a scenario has no such step")),
            };
            match parsed {
                Ok(commands) => {
                    let line = |command| Line { number, text: Rc::clone(&text), command };
                    script.commands.extend(commands.into_iter().map(line));
                }
                Err(LeftOut(why)) => script.left_out.push((number, format!("`{text}`: {why}"))),
                Err(Refused(why)) => return Err((number, format!("`{text}`: {why}"))),
            }
            if script.commands.len() + script.left_out.len() > STEP_LIMIT {
                return Err((
                    number,
                    "the script is longer than the limit of 100,000 steps".into(),
                ));
            }
        }
        if blocks.is_open() {
            script.left_out.push((block_start, "that block has no `end`, so all the rest".into()));
        }
        Ok(script)
    }

    fn commands_of(
        &mut self,
        name: &str,
        rest: &str,
        number: usize,
    ) -> Result<Vec<Command>, Unfit> {
        let whole = format!("{name} {rest}").trim().replace(" /", "/");
        let repeated = |how| match rest.parse() {
            _ if rest.is_empty() => Ok(vec![Command::Resume(how)]),
            Ok(count @ 1..=REPEAT_LIMIT) => Ok(vec![Command::Resume(how); count]),
            _ => Err(LeftOut("its count must be a number from 1 to 100")),
        };
        let (topic, value) = rest.split_once(' ').unwrap_or((rest, ""));
        let is_topic = |full: &str| topic.len() > 1 && full.starts_with(topic);
        let has_options = match name {
            "backtrace" => !rest.is_empty(),
            "info" => ["locals", "args", "stack"].into_iter().any(is_topic) && !value.is_empty(),
            _ => false,
        };
        if has_options {
            let why = format!("the options of `{whole}`: the step is that of the plain command");
            self.left_out.push((number, why));
        }
        Ok(vec![match name {
            "break" | "tbreak" => {
                let parenthesis = rest.find(" if(").map(|at| (&rest[..at], &rest[at + 3..]));
                let (location, condition) =
                    rest.split_once(" if ").or(parenthesis).unwrap_or((rest, ""));
                if location.is_empty() || location.starts_with("*0x") {
                    return Err(LeftOut("it names no line or function"));
                }
                let condition = (!condition.is_empty()).then(|| condition.trim().into());
                let is_temporary = name == "tbreak";
                Command::Break { location: location.trim().into(), condition, is_temporary }
            }
            "start" => {
                let commands = [
                    self.commands_of("tbreak", "main", number)?,
                    self.commands_of("run", rest, number)?,
                ];
                return Ok(commands.concat());
            }
            "run" => {
                if !rest.is_empty() {
                    self.invocation.set_args(rest).map_err(Refused)?;
                }
                self.invocation.run().map_err(Refused)?;
                Command::Resume(Resume::Run)
            }
            "next" => return repeated(Resume::Next),
            "step" => return repeated(Resume::Step),
            "stepi" => return repeated(Resume::StepInstruction),
            "continue" if rest.is_empty() => Command::Resume(Resume::Continue),
            "finish" => Command::Resume(Resume::Finish),
            "continue" | "until" | "advance" | "nexti" => Command::Move(whole),
            "set" if topic.len() > 2 && is_topic("args") => {
                return self.invocation.set_args(value).map(|()| Vec::new()).map_err(Refused);
            }
            "set" if topic.len() > 2 && is_topic("environment") => {
                let value = value.trim();
                let (name, value) = value.split_at(value.find([' ', '=']).unwrap_or(value.len()));
                let value = value.trim_start();
                self.invocation.set_variable(name, value.strip_prefix('=').unwrap_or(value).trim());
                return Ok(Vec::new());
            }
            "print" | "x" | "set" if HISTORY.is_match(rest) || whole == "print" => {
                return Err(LeftOut("a scenario keeps no history of values"));
            }
            "print" if !rest.starts_with('/') => Command::Print(rest.into()),
            "print" | "x" => Command::Show(whole),
            "info" if is_topic("locals") => Command::Variables { arguments: false },
            "info" if is_topic("args") => Command::Variables { arguments: true },
            "info" if is_topic("stack") => Command::Backtrace,
            "info" => return Err(LeftOut("its text differs from one debugger to the next")),
            "backtrace" => Command::Backtrace,
            "cuda" if rest.contains(|c: char| c.is_ascii_digit()) => Command::Focus(whole),
            "cuda" => return Err(LeftOut("which thread stops first varies")),
            "delete" if rest.is_empty() => Command::DeleteBreakpoints,
            "set" if UNNEEDED.contains(&topic) => return Ok(Vec::new()),
            "set" if topic == "breakpoint" && value.starts_with("pending") => return Ok(Vec::new()),
            "set" => Command::Set(rest.into()),
            _ => Command::Other(whole),
        }])
    }
}

/// Each line with those that continue it, and the number of the last of them.
fn joined_lines(text: &str) -> impl Iterator<Item = (usize, Rc<str>)> {
    text.lines().zip(1..).batching(|lines| {
        let (mut joined, mut last) = (String::new(), None);
        for (line, number) in lines {
            joined += line.strip_suffix('\\').unwrap_or(line);
            last = Some(number);
            if !line.ends_with('\\') {
                break;
            }
        }
        Some((last?, joined.replace('\t', " ").trim().into()))
    })
}

fn full_name(word: &str) -> Option<&'static str> {
    static FULL: LazyLock<Vec<String>> = LazyLock::new(|| {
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

    fn parse(text: &str) -> Result<Script, (usize, String)> {
        Script::parse(text, vec!["given".into()])
    }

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
            let script = parse(text).unwrap();
            assert_eq!(script.left_out, []);
            script.commands.into_iter().map(|line| line.command).collect_vec()
        };
        assert_eq!(commands(short), commands(full));
    }

    #[test]
    fn a_block_and_an_unknown_command_are_named_and_nothing_in_them_is_run() {
        let script = parse("while 1\nif 1\nnext\nend\nstep\nend\nshell ls\nrun 'a b' c\n").unwrap();
        assert_eq!(script.left_out.iter().map(|(line, _)| *line).collect_vec(), [1, 7]);
        assert_eq!(script.commands.len(), 1);
        assert_eq!(script.invocation.args, ["a b", "c"]);
    }

    #[rstest]
    #[case::kill("run\nkill\nrun\np h", 4, &[])]
    #[case::commands("comm 1\np a\nend\ncommand\np a\nend\nrun", 1, &[1, 4])]
    #[case::python("py\nif x:\n  print(1)\nend\npy print(1)\nrun", 1, &[1, 5])]
    #[case::prose("doc mine\nwhile it runs\nend\nrun", 1, &[1])]
    #[case::no_end("run\nif 1\nnext", 1, &[2, 2])]
    #[case::history("p a\np $\np $1 + 1\np $pc\np s == \"$\"", 3, &[2, 3])]
    #[case::options("bt full\ninfo locals a", 2, &[1, 2])]
    #[case::a_last_line_that_goes_on("run\np a\\", 2, &[])]
    fn each_line_is_a_step_or_is_named(
        #[case] text: &str,
        #[case] steps: usize,
        #[case] named: &[usize],
    ) {
        let script = parse(text).unwrap();
        assert_eq!(script.commands.len(), steps);
        assert_eq!(script.left_out.iter().map(|(line, _)| *line).collect_vec(), named);
    }

    #[rstest]
    #[case("run 1\nrun\nrun 1\nset args 2", Ok("1"))]
    #[case("run\nrun given", Ok("given"))]
    #[case("set arg '*' \\$a\nset env A=1\nrun\nset env A = 1\nrun", Ok("* $a"))]
    #[case("run 1\nrun 2", Err(2))]
    #[case("run\nset args\nstart", Err(3))]
    #[case("run\nset env A=1\nrun", Err(3))]
    #[case("run *.dat", Err(1))]
    #[case("set args \"$HOME\"", Err(1))]
    fn every_run_has_the_same_arguments(#[case] text: &str, #[case] expected: Result<&str, usize>) {
        let args = parse(text).map(|script| script.invocation.args.join(" "));
        assert_eq!(args.as_deref().map_err(|(line, _)| *line), expected);
    }

    #[rstest]
    #[case("n 100\n", 1001)]
    #[case("unknown\n", 100_001)]
    fn a_script_is_refused_at_the_limit(#[case] line: &str, #[case] number: usize) {
        assert_eq!(parse(&line.repeat(200_000)).unwrap_err().0, number);
    }
}
