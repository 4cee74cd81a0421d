//! What the debugger answers where a defect is present.

use std::fmt::{self, Display, Formatter};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use warpcheck_core::support::LazyRegex;

/// Each form stands for a whole answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Seen {
    Is(String),
    Matches(WholePattern),
    /// What a register happens to hold differs from one GPU or compiler to the next.
    AnotherInteger,
    AnotherReal,
    /// Anything that has the form of a value, of whatever type.
    AnotherValue,
    OptimisedOut,
    /// An error in reading memory, in the words of any release.
    BadAddress,
}

/// A pattern that stands for a whole answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct WholePattern {
    text: String,
    anchored: LazyRegex,
}

impl From<String> for WholePattern {
    fn from(text: String) -> Self {
        Self { anchored: whole(&text), text }
    }
}

impl From<WholePattern> for String {
    fn from(pattern: WholePattern) -> Self {
        pattern.text
    }
}

fn whole(pattern: &str) -> LazyRegex {
    LazyRegex::new(format!("^(?s:{pattern})$"))
}

impl Seen {
    pub fn fits(&self, answer: &str) -> bool {
        // A character is followed by its glyph.
        static INTEGER: LazyLock<LazyRegex> = LazyLock::new(|| whole(r"-?[0-9]+( '.{1,4}')?"));
        static REAL: LazyLock<LazyRegex> =
            LazyLock::new(|| whole(r"-?([0-9]+(\.[0-9]+)?(e[+-][0-9]+)?|inf|nan\(0x[0-9a-f]+\))"));
        static BAD_ADDRESS: LazyLock<LazyRegex> = LazyLock::new(|| {
            whole(
                r"(the error: )?(Cannot access memory at address 0x[0-9a-f]+|Error: read_(generic|local)_memory\(.*)",
            )
        });
        // A name, an address, a reference, the flags of an enum, a struct or an array, and a text.
        static OTHER_VALUE: LazyLock<LazyRegex> = LazyLock::new(|| {
            whole(r#"[\w:]+|(\(.*\) )?@?0x[0-9a-f]+([ :].*)?|\(.*(\||unknown: ).*\)|\{.+\}|".*"#)
        });
        match self {
            Self::AnotherValue => {
                [&INTEGER, &REAL, &OTHER_VALUE].iter().any(|it| it.is_match(answer))
            }
            Self::Is(text) => answer == text,
            Self::Matches(pattern) => pattern.anchored.is_match(answer),
            Self::AnotherInteger => INTEGER.is_match(answer),
            Self::AnotherReal => REAL.is_match(answer),
            // cuda-gdb 12.4 has the second word for it.
            Self::OptimisedOut => matches!(answer, "<optimized out>" | "<unavailable>"),
            Self::BadAddress => BAD_ADDRESS.is_match(answer),
        }
    }

    /// As [`Self::fits`], for a symptom, which meets too few answers to gain from a regex's cache.
    pub fn fits_once(&self, answer: &str) -> bool {
        match self {
            Self::Matches(pattern) => pattern.anchored.for_one_search().is_match(answer),
            _ => self.fits(answer),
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
