//! What a command asks for, as it is typed at the prompt or sent over GDB/MI.

use super::pattern;
use crate::model::Act;

/// The default is a command that the log does not show.
#[derive(Debug, Default, PartialEq)]
pub struct Command {
    pub act: Option<Act>,
    /// With its first word in full.
    pub text: Option<String>,
    pub expression: Option<String>,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Effect {
    #[default]
    None,
    Select(usize),
    /// So many frames outwards.
    Move(isize),
    /// It prints a frame's line, and selects that frame.
    FindFrame,
    ListVariables,
    /// It prints a value in a format that hides its type.
    Reformat,
    NameType,
    Break {
        names_a_thread: bool,
        /// The line of CUDA source that it is for.
        line: Option<u32>,
    },
    Delete,
    Extrapolate(bool),
}

/// Each command's name, and its aliases. Any abbreviation of three letters or more stands for it too.
const NAMES: [(&str, &[&str]); 26] = [
    ("print", &["p", "inspect"]),
    ("output", &[]),
    ("set", &[]),
    ("info", &["i"]),
    ("up", &[]),
    ("down", &[]),
    ("frame", &["f", "select-frame"]),
    ("backtrace", &["bt", "where"]),
    ("whatis", &["ptype"]),
    ("run", &["r", "start"]),
    ("continue", &["c"]),
    ("next", &["n"]),
    ("step", &["s"]),
    ("finish", &[]),
    ("advance", &[]),
    ("until", &["u"]),
    ("cuda", &[]),
    ("attach", &[]),
    ("target", &[]),
    ("break", &["b", "br", "tbreak"]),
    ("condition", &[]),
    ("delete", &["d"]),
    ("disable", &["dis"]),
    ("clear", &[]),
    ("disassemble", &[]),
    ("x", &[]),
];

impl Command {
    pub fn typed(line: &str) -> Self {
        let end = line.find(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it));
        let (word, rest) = line.split_at(end.unwrap_or(line.len()));
        let is_it = |(name, aliases): &&(&str, &[&str])| {
            *name == word || aliases.contains(&word) || word.len() > 2 && name.starts_with(word)
        };
        let name = NAMES.iter().find(is_it).map_or(word, |(name, _)| name);
        let text = Some(format!("{name}{rest}"));
        let rest = rest.trim();
        let (act, effect) = match name {
            "print" | "output" => return Self { text, ..Self::printing(rest) },
            "set" => return Self { text, ..Self::setting(rest) },
            "info" if ["lo", "ar"].iter().any(|it| rest.starts_with(it)) => {
                (Act::Other, Effect::ListVariables)
            }
            "up" => (Act::Other, Effect::Move(rest.parse().unwrap_or(1))),
            "down" => (Act::Other, Effect::Move(-isize::from(rest.parse().unwrap_or(1_i16)))),
            "frame" => (Act::Other, rest.parse().map_or(Effect::FindFrame, Effect::Select)),
            "backtrace" => (Act::Backtrace, Effect::None),
            "whatis" => {
                let expression = Some(rest.to_owned());
                return Self { act: Some(Act::Other), text, expression, effect: Effect::NameType };
            }
            "run" | "continue" => (Act::Resume, Effect::None),
            "next" => (Act::Next, Effect::Select(0)),
            "step" | "finish" | "advance" | "until" => (Act::Step, Effect::Select(0)),
            "cuda" if rest.contains(|it: char| it.is_ascii_digit()) => (Act::Focus, Effect::None),
            "attach" => (Act::Attach, Effect::None),
            "target" if rest.contains("core") => (Act::OpenCore, Effect::None),
            "break" | "condition" => {
                let names_a_thread = rest.contains("threadIdx") || rest.contains("blockIdx");
                let line =
                    pattern!(r"\.cuh?:([0-9]+)").captures(rest).and_then(|it| it[1].parse().ok());
                (Act::Other, Effect::Break { names_a_thread, line })
            }
            "delete" | "disable" | "clear" => (Act::Other, Effect::Delete),
            _ => (Act::Other, Effect::None),
        };
        Self { act: Some(act), text, expression: None, effect }
    }

    /// `line` has lost its token. Also returns the frame that the command names, if any.
    pub fn sent(line: &str) -> (Self, Option<usize>) {
        let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
        let level = pattern!(r"--frame ([0-9]+)").captures(rest).and_then(|it| it[1].parse().ok());
        let rest = pattern!(r"--(thread|frame) [0-9]+ *").replace_all(rest, "");
        let unquoted = |text: &str| text.trim().trim_matches('"').replace("\\\"", "\"");
        let as_typed = match name {
            "-interpreter-exec" => {
                return (Self::typed(&unquoted(rest.trim_start_matches("console"))), level);
            }
            "-data-evaluate-expression" => format!("print {}", unquoted(&rest)),
            // The expression follows the object's name and its frame.
            "-var-create" => {
                format!("print {}", unquoted(rest.splitn(3, ' ').nth(2).unwrap_or("")))
            }
            "-stack-select-frame" => format!("frame {rest}"),
            "-stack-list-frames" => "backtrace".to_owned(),
            "-cuda-focus-switch" => format!("cuda {rest}"),
            "-target-select" => format!("target {rest}"),
            "-break-insert" | "-break-condition" => format!("break {rest}"),
            _ => format!("{} {rest}", name.splitn(3, '-').nth(2).unwrap_or_default()),
        };
        (Self { text: Some(line.to_owned()), ..Self::typed(&as_typed) }, level)
    }

    fn printing(rest: &str) -> Self {
        let format = pattern!(r"^/[a-z]+ *").find(rest);
        let expression = &rest[format.map_or(0, |it| it.end())..];
        Self::assigning(expression).unwrap_or_else(|| Self {
            act: Some(Act::Read),
            expression: Some(expression.to_owned()),
            effect: if format.is_some() { Effect::Reformat } else { Effect::None },
            text: None,
        })
    }

    fn setting(rest: &str) -> Self {
        let effect = match rest.strip_prefix("cuda value_extrapolation") {
            Some(switch) => Effect::Extrapolate(switch.trim() != "off"),
            None => Effect::None,
        };
        // `set args n=1` and `set environment N=1` assign nothing.
        let target = pattern!(r"^var(?:iable)? +(.*)|^([*{(].*|[^ ]+ *=.*)").captures(rest);
        let assignment = target.and_then(|it| Self::assigning(it.get(1).or(it.get(2))?.as_str()));
        assignment.unwrap_or(Self { act: Some(Act::Other), effect, ..Self::default() })
    }

    fn assigning(expression: &str) -> Option<Self> {
        let target = pattern!(r"^([^=]*?[^=!<>+*/|&-]) *[-+*/|&]?=[^=]").captures(expression)?;
        let expression = Some(target[1].trim().to_owned());
        Some(Self { act: Some(Act::Assign), expression, ..Self::default() })
    }
}
