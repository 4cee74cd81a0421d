//! What one command of gdb's, with its usual abbreviations, means for a scenario.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::{Itertools, chain};
use regex::Regex;
use warpcheck_session::scenario::{Resume, Table};

use super::arguments::Arguments;

/// Each command's name, with a `|` after the letters that gdb needs at least, and its aliases.
const NAMES: &str = "b|reak tb|reak rb|reak dp|rintf r|un start| c|ontinue,fg n|ext s|tep stepi|,si \
    fin|ish u|ntil adv|ance nexti|,ni j|ump sig|nal p|rint,inspect,output,call printf| x| disp|lay \
    und|isplay i|nfo ba|cktrace,bt,where f|rame up| dow|n t|hread d|elete dis|able en|able \
    cond|ition ig|nore cl|ear wat|ch rw|atch aw|atch set| uns|et cuda| cat|ch tc|atch ha|ndle sk|ip \
    ret|urn autostep| k|ill q|uit,exit if| else| while| end| loop_break| loop_continue| comm|ands \
    def|ine ev|al ec|ho silent| so|urce ali|as doc|ument py|thon gu|ile compi|le,expression \
    at|tach tar|get cor|e-file fil|e she|ll,make,pipe,!,|";
/// Settings that concern only a terminal or gdb's own files, or that warpcheck makes itself.
const UNNEEDED: &str = "pagination confirm height width logging verbose style prompt history \
                        trace-commands debuginfod auto-load";
/// Settings under which gdb would not wait for each stop.
const ASYNCHRONOUS: [&str; 3] = ["non-stop", "mi-async", "target-async"];
pub const REPEAT_LIMIT: usize = 100;
pub const OTHER_LANGUAGE: &str = "only gdb's own commands are run, and no Python or other language";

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
    /// A command whose text is the result, such as `x/4f data`, and the expression that it reads.
    Show {
        text: String,
        expression: String,
    },
    Variables {
        arguments: bool,
    },
    Backtrace,
    List(Table),
    Focus(String),
    DeleteBreakpoints,
    Set(String),
    /// A command that only has to be accepted, such as `up`.
    Other(String),
    Arguments(Arguments),
    Environment(String, String),
    /// A command that gdb repeats at each stop.
    Display(Box<Command>),
    EndDisplays,
    /// The line, or a part of it, gives no step. The rest of the script is still worth recording.
    LeftOut(&'static str),
    /// The rest would be recorded on another run than the script's.
    Refused(&'static str),
}

impl Command {
    pub fn resumes(&self) -> bool {
        matches!(self, Self::Resume(_) | Self::Move(_))
    }
}

#[derive(Debug, Default)]
pub struct Meaning {
    /// There are none for a line that only steers gdb, such as `while`.
    pub commands: Vec<Command>,
    /// The line as gdb gets it. It gets none that could reach beyond the session, such as `shell`.
    pub for_gdb: Option<String>,
    /// Whether the script's reader has dealt with the line, as it does with `source`.
    pub is_settled: bool,
}

impl Meaning {
    pub fn settled(left_out: Option<&'static str>) -> Self {
        Self { is_settled: true, ..Self::withheld(left_out.map(Command::LeftOut)) }
    }

    fn withheld(command: Option<Command>) -> Self {
        Self { commands: Vec::from_iter(command), ..Self::default() }
    }

    fn given(text: &str, commands: Vec<Command>) -> Self {
        Self { commands, for_gdb: Some(text.into()), is_settled: false }
    }
}

/// A line's first word, and the rest.
pub fn split(text: &str) -> (&str, &str) {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let end = if text.starts_with(['!', '|']) { Some(1) } else { text.find(|c| !is_letter(c)) };
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim())
}

pub fn full_name(word: &str) -> Option<&'static str> {
    static ALL: LazyLock<Vec<(String, usize, Vec<&str>)>> = LazyLock::new(|| {
        let entry = |entry: &'static str| {
            let mut names = entry.split(',');
            let (least, rest) = names.next()?.split_once('|')?;
            Some((format!("{least}{rest}"), least.len(), names.collect()))
        };
        NAMES.split(' ').filter_map(entry).collect()
    });
    let word = word.to_lowercase();
    let found = ALL.iter().find(|(full, least, aliases)| {
        word.len() >= *least && full.starts_with(&word) || aliases.contains(&word.as_str())
    });
    found.map(|(full, ..)| full.as_str())
}

/// Whether the lines up to `end` are prose or another language. With code on its own line, a
/// language takes no further lines.
pub fn takes_text(name: &str, rest: &str) -> bool {
    let is_language = ["python", "guile", "compile"].contains(&name);
    name == "document" || is_language && ["", "code"].contains(&rest)
}

/// `defined` holds the names of the script's own commands.
pub fn meaning(text: &str, defined: &BTreeSet<String>) -> Meaning {
    let left_out = |why| Meaning::withheld(Some(Command::LeftOut(why)));
    let (word, rest) = split(text);
    let (topic, value) = rest.split_once(' ').map_or((rest, ""), |(it, value)| (it, value.trim()));
    let Some(name) = full_name(word).filter(|_| !defined.contains(word)) else {
        let own = defined.range(word.to_owned()..).next();
        return match own.filter(|own| !word.is_empty() && own.starts_with(word)) {
            Some(_) => Meaning::given(text, Vec::new()),
            None => left_out("a scenario has no such step"),
        };
    };
    let sets = |full: &str| name == "set" && topic.len() > 2 && full.starts_with(topic);
    match name {
        "if" | "else" | "while" | "end" | "loop_break" | "loop_continue" | "commands"
        | "define" | "eval" | "quit" => Meaning::given(text, Vec::new()),
        "echo" | "silent" | "document" => Meaning::default(),
        "python" | "guile" | "compile" => left_out(OTHER_LANGUAGE),
        "shell" => left_out("a scenario runs no shell commands between its steps"),
        "file" => left_out("the program is the one after `--`"),
        "source" | "alias" => left_out("`eval` cannot make this command"),
        "attach" | "target" | "core-file" => Meaning::withheld(Some(Command::Refused(
            "record starts the program itself; write `attach`, `serve` or `open-core` steps by hand",
        ))),
        "set" if UNNEEDED.split_whitespace().any(sets) => Meaning::default(),
        "set" if sets("breakpoint") && value.starts_with('p') => Meaning::default(),
        "set" if ASYNCHRONOUS.contains(&topic) => left_out("a scenario waits for each stop"),
        "set" if sets("args") => with_arguments("set args", value, Vec::new()),
        "set" if sets("environment") => {
            let (name, value) = value.split_at(value.find([' ', '=']).unwrap_or(value.len()));
            let value = value.trim_start();
            let value = value.strip_prefix('=').unwrap_or(value).trim();
            Meaning::given(text, vec![Command::Environment(name.into(), value.into())])
        }
        "run" | "start" => {
            let at_main = (name == "start").then(|| breakpoint("tbreak", "main"));
            let commands = chain(at_main, [Command::Resume(Resume::Run)]).collect();
            match rest {
                "" => Meaning::given(text, commands),
                _ => with_arguments(name, rest, commands),
            }
        }
        "thread" if topic.starts_with('a') => {
            let applied = value
                .split(' ')
                .skip_while(|it| *it == "all" || !it.starts_with(char::is_alphabetic))
                .join(" ");
            let mut meaning = meaning(&applied, defined);
            let why = "it is taken for the current thread alone, since the others vary";
            meaning.commands.push(Command::LeftOut(why));
            meaning
        }
        // It is written out, so that gdb traces each of its stops.
        "dprintf" => match rest.split_once(',') {
            Some((location, values)) => {
                let lines = format!(
                    "break {location}\ncommands\n{AGAIN}\nprintf {values}\n{AGAIN}\ncontinue\nend"
                );
                Meaning::given(&lines, Vec::new())
            }
            None => left_out("it has no format"),
        },
        _ if rest.ends_with('&') => left_out("a scenario waits for each stop"),
        _ => Meaning::given(text, commands(name, rest)),
    }
}

/// In a line for gdb: the place of another marker of that line.
pub const AGAIN: &str = "\0";

/// For `run` and its kin, which give the program `text` as its arguments and then do `commands`.
fn with_arguments(name: &str, text: &str, commands: Vec<Command>) -> Meaning {
    let (kept, has_output) = match Arguments::without_output(text) {
        Ok(parts) => parts,
        Err(why) => return Meaning::withheld(Some(Command::Refused(why))),
    };
    let arguments = Arguments::parse(&kept).map_or_else(Command::Refused, Command::Arguments);
    let output = has_output.then_some(Command::LeftOut(
        "the program's output is not redirected, so that no file of yours is replaced",
    ));
    let line = format!("{name} {kept}");
    Meaning::given(line.trim(), chain!([arguments], output, commands).collect())
}

/// The commands for a line that gdb gets as it is.
fn commands(name: &str, rest: &str) -> Vec<Command> {
    let whole = format!("{name} {rest}").trim().replacen(" /", "/", 1);
    let repeated = |how| match rest.parse() {
        _ if rest.is_empty() => vec![Command::Resume(how)],
        Ok(count @ 1..=REPEAT_LIMIT) => vec![Command::Resume(how); count],
        _ => vec![Command::Move(whole.clone())],
    };
    vec![match name {
        "break" | "tbreak" => breakpoint(name, rest),
        "next" => return repeated(Resume::Next),
        "step" => return repeated(Resume::Step),
        "stepi" => return repeated(Resume::StepInstruction),
        "continue" if rest.is_empty() => Command::Resume(Resume::Continue),
        "finish" => Command::Resume(Resume::Finish),
        "continue" | "until" | "advance" | "nexti" | "jump" | "signal" => Command::Move(whole),
        "printf" => return values_of_printf(rest).map(|it| reading("print", it)).collect(),
        "print" | "x" => reading(name, rest),
        "display" if rest.starts_with("/i") => Command::LeftOut("machine code varies by compiler"),
        "display" => Command::Display(reading("print", rest).into()),
        "undisplay" => Command::EndDisplays,
        "set" if HISTORY.is_match(rest) => Command::LeftOut(NO_HISTORY),
        "set" => Command::Set(rest.into()),
        "info" => return information(rest),
        "backtrace" => {
            let is_full = rest.split(' ').any(|word| word.trim_start_matches('-') == "full");
            let locals = is_full.then_some(Command::Variables { arguments: false });
            let why = if is_full { "the callers' variables are not taken" } else { NO_OPTIONS };
            let options = (!rest.is_empty()).then_some(Command::LeftOut(why));
            return chain!([Command::Backtrace], locals, options).collect();
        }
        "frame" if rest.starts_with("ap") => {
            Command::LeftOut("select each frame, and read it there")
        }
        "cuda" if rest.contains(|c: char| c.is_ascii_digit()) => Command::Focus(whole),
        "cuda" => Command::LeftOut("which thread stops first varies"),
        "delete" if rest.is_empty() => Command::DeleteBreakpoints,
        _ => Command::Other(whole),
    }]
}

const NO_HISTORY: &str = "a scenario keeps no history of values";
const NO_OPTIONS: &str = "it is taken without its options";

fn breakpoint(name: &str, rest: &str) -> Command {
    let parenthesis = rest.find(" if(").map(|at| (&rest[..at], &rest[at + 3..]));
    let (location, condition) = rest.split_once(" if ").or(parenthesis).unwrap_or((rest, ""));
    if location.starts_with("*0x") {
        return Command::LeftOut("an address differs from build to build");
    }
    // GDB/MI has no words for the current line, or for a single thread's breakpoint in this form.
    if location.is_empty() || location.starts_with("if ") || location.contains(" thread ") {
        return Command::Other(format!("{name} {rest}").trim().into());
    }
    let condition = (!condition.is_empty()).then(|| condition.trim().into());
    Command::Break { location: location.trim().into(), condition, is_temporary: name == "tbreak" }
}

/// For `print` and `x`, whose `rest` may begin with options and a format.
fn reading(name: &str, rest: &str) -> Command {
    let after_options = rest.split_once(" -- ").filter(|_| rest.starts_with('-'));
    let formatted = after_options.map_or(rest, |(_, formatted)| formatted);
    let expression = match formatted.strip_prefix('/') {
        Some(format) => format.trim_start_matches(char::is_alphanumeric).trim(),
        None => formatted,
    };
    if expression.is_empty() || HISTORY.is_match(expression) {
        Command::LeftOut(NO_HISTORY)
    } else if name == "print" && expression == rest {
        Command::Print(rest.into())
    } else {
        let gap = if rest.starts_with('/') { "" } else { " " };
        Command::Show { text: format!("{name}{gap}{rest}"), expression: expression.into() }
    }
}

/// The arguments of a `printf` other than its strings, of which the format is the first.
fn values_of_printf(rest: &str) -> impl Iterator<Item = &str> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|[(\[{}\]),]"#).expect("a constant pattern")
    });
    let mut depth = 0;
    let commas = PART.find_iter(rest).filter_map(move |part| {
        match part.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        (part.as_str() == "," && depth == 0).then_some(part.start())
    });
    let values =
        commas.chain([rest.len()]).tuple_windows().map(|(from, to)| rest[from + 1..to].trim());
    values.filter(|value| !value.is_empty() && !value.starts_with('"'))
}

fn information(rest: &str) -> Vec<Command> {
    let (topic, options) = split(rest);
    let is_topic = |full: &str| !topic.is_empty() && full.starts_with(topic);
    let (table, filter) = split(options);
    let (command, options) = match table.parse() {
        _ if topic.len() > 1 && is_topic("locals") => {
            (Command::Variables { arguments: false }, options)
        }
        _ if topic.len() > 1 && is_topic("args") => {
            (Command::Variables { arguments: true }, options)
        }
        _ if is_topic("stack") => (Command::Backtrace, options),
        Ok(Table::Devices | Table::Sms) if is_topic("cuda") => {
            (Command::LeftOut("it describes the GPU, and not the program"), "")
        }
        Ok(table) if is_topic("cuda") => (Command::List(table), filter),
        _ if is_topic("registers") => {
            (Command::LeftOut("what a register holds varies by compiler"), "")
        }
        _ => (Command::LeftOut("its text differs from one debugger to the next"), ""),
    };
    chain([command], (!options.is_empty()).then_some(Command::LeftOut(NO_OPTIONS))).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn of(text: &str) -> Vec<Command> {
        text.lines().flat_map(|line| meaning(line, &["pv".into()].into()).commands).collect()
    }

    #[rstest]
    #[case(
        "b k.cu:3 if i == 2\nr\nn 2\nsi\nfin\nc",
        "break k.cu:3 if i == 2\nrun\nnext\nnext\nstepi\nfinish\ncontinue"
    )]
    #[case(
        "p/x a\ni lo\nbt\nd\ni cuda kernels",
        "print /x a\ninfo locals\nwhere\ndelete\ninfo cuda kernels"
    )]
    #[case("start\nset pag off\nset breakpoint pending on\necho hi\npv 1", "tbreak main\nRUN")]
    #[case(r#"printf "%d, \"%s\" %s\n", f(a, b[1]), name, "x,y""#, "print f(a, b[1])\ncall name")]
    #[case(r#"printf "no values\n""#, "")]
    #[case("thread apply 1-3 bt", "t a all -q where")]
    fn these_mean_the_same(#[case] one: &str, #[case] other: &str) {
        assert_eq!(of(one), of(other));
    }

    #[rstest]
    #[case("p $pc\np s == \"$\"\nbreak\nwatch a\nthread 1\nhandle SIGUSR1 pass\nn 500", 7, 0)]
    #[case("p $\np $1 + 1\np\np/x\nset $a = $$", 0, 5)]
    #[case("bt full\ninfo locals a\ninfo cuda threads block 1", 4, 3)]
    #[case(
        "info registers\ninfo cuda devices\ninfo\nc &\nb *0x400\nlist\n-break-insert f\n{",
        0,
        8
    )]
    fn each_line_is_a_step_or_is_named(
        #[case] text: &str,
        #[case] steps: usize,
        #[case] named: usize,
    ) {
        let (left_out, taken): (Vec<_>, Vec<_>) =
            of(text).into_iter().partition(|it| matches!(it, Command::LeftOut(_)));
        assert_eq!((taken.len(), left_out.len()), (steps, named));
    }

    #[rstest]
    #[case("p/x a + 1", "a + 1")]
    #[case("x/4fg data", "data")]
    #[case("print -elements 4 -- /d *p", "*p")]
    fn a_format_is_no_part_of_the_expression(#[case] text: &str, #[case] expected: &str) {
        assert!(
            matches!(&of(text)[..], [Command::Show { expression, .. }] if expression == expected)
        );
    }
}
