//! What the debugger answers where a defect is present.

use std::fmt::{self, Display, Formatter};
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

/// Each form stands for a whole answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Seen {
    Is(String),
    Matches(Pattern),
    /// What a register happens to hold differs from one GPU or compiler to the next.
    AnotherInteger,
    AnotherReal,
    /// Anything that has the form of a value, of whatever type.
    AnotherValue,
    OptimisedOut,
    /// An error in reading memory, in the words of any release.
    BadAddress,
}

/// A regular expression that is compiled when it is first used, since few runs need any.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    /// For a pattern that stands for a part of a text. That of a [`Seen`] stands for a whole one.
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(&self.text).expect("the patterns are tested"))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text)
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("^(?s:{pattern})$")).expect("the patterns are tested")
}

impl Seen {
    pub fn fits(&self, answer: &str) -> bool {
        // A character is followed by its glyph.
        static INTEGER: LazyLock<Regex> = LazyLock::new(|| whole(r"-?[0-9]+( '.{1,4}')?"));
        static REAL: LazyLock<Regex> =
            LazyLock::new(|| whole(r"-?([0-9]+(\.[0-9]+)?(e[+-][0-9]+)?|inf|nan\(0x[0-9a-f]+\))"));
        static BAD_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            whole(
                r"(the error: )?(Cannot access memory at address 0x[0-9a-f]+|Error: read_(generic|local)_memory\(.*)",
            )
        });
        // A name, an address, a reference, the flags of an enum, a struct or an array, and a text.
        static OTHER_VALUE: LazyLock<Regex> = LazyLock::new(|| {
            whole(r#"[\w:]+|(\(.*\) )?@?0x[0-9a-f]+([ :].*)?|\(.*(\||unknown: ).*\)|\{.+\}|".*"#)
        });
        match self {
            Self::AnotherValue => {
                [&INTEGER, &REAL, &OTHER_VALUE].iter().any(|it| it.is_match(answer))
            }
            Self::Is(text) => answer == text,
            Self::Matches(Pattern { text, compiled }) => {
                compiled.get_or_init(|| whole(text)).is_match(answer)
            }
            Self::AnotherInteger => INTEGER.is_match(answer),
            Self::AnotherReal => REAL.is_match(answer),
            // cuda-gdb 12.4 has the second word for it.
            Self::OptimisedOut => matches!(answer, "<optimized out>" | "<unavailable>"),
            Self::BadAddress => BAD_ADDRESS.is_match(answer),
        }
    }
}

impl Display for Seen {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Is(text) => write!(f, "`{}`", text.replace('`', "")),
            Self::Matches(pattern) => write!(f, "a match of `{}`", pattern.text.replace('`', "")),
            Self::AnotherInteger => f.write_str("another integer"),
            Self::AnotherReal => f.write_str("another real number"),
            Self::AnotherValue => f.write_str("another value"),
            Self::OptimisedOut => f.write_str("`<optimized out>`"),
            Self::BadAddress => f.write_str("an error in reading memory"),
        }
    }
}
