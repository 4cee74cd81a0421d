//! Reads the values and patterns that a step expects, and refuses those that anything would meet.

use std::mem::take;

use regex::Regex;
use warpcheck_core::support::LazyRegex;

use super::file::{Scalar, StepFile, ValueFile, VariableFile};
use super::load::Scrutiny;
use super::{ExpectedReply, ExpectedValue};

/// Two texts with nothing in common. A pattern that matches both says nothing about an answer.
const UNRELATED: [&str; 2] = ["qzj xkv wqz jxk vqj zxw", "70914 3 8265 77 40917 53"];

fn pattern(key: &str, text: &str) -> Result<Regex, String> {
    let pattern = Regex::new(text).map_err(|error| format!("in `{key}`: {error}"))?;
    let matches = |text: &&str| pattern.is_match(text) || pattern.is_match(&format!("{text}\n"));
    if pattern.is_match("") || UNRELATED.iter().all(matches) {
        return Err(format!("`{key}` matches nearly any text, so it checks nothing"));
    }
    Ok(pattern)
}

pub fn reply(written: &mut StepFile, scrutiny: Scrutiny) -> Result<ExpectedReply, String> {
    let read = |key, text: &mut Option<String>| match scrutiny {
        Scrutiny::Full => text.take().map(|it| pattern(key, &it).map(LazyRegex::from)).transpose(),
        Scrutiny::LeftToTests => Ok(text.take().map(LazyRegex::new)),
    };
    Ok(ExpectedReply {
        shows: read("shows", &mut written.shows)?,
        warns: read("warns", &mut written.warns)?,
        hides: read("hides", &mut written.hides)?,
        refused: read("refused", &mut written.refused)?,
        is_well_formed: take(&mut written.well_formed),
    })
}

pub fn value(written: ValueFile) -> Result<ExpectedValue, String> {
    match (written.is, written.within, written.matches) {
        (None, None, Some(text)) => pattern("matches", &text).map(ExpectedValue::Pattern),
        (_, _, Some(_)) => Err("`matches` takes the place of `is` and `within`".into()),
        (None, ..) => Err("a value needs `is` or `matches`, which say what it must be".into()),
        (Some(is @ Scalar::Float(_)), within, _) | (Some(is), within @ Some(_), _) => {
            let value = String::from(is).parse().ok().filter(|value: &f64| value.is_finite());
            let value = value.ok_or("`is` must be a finite number here")?;
            let tolerance = within.unwrap_or_default();
            let is_sound = tolerance.is_finite() && tolerance >= 0.0;
            let number = is_sound.then_some(ExpectedValue::Number { value, tolerance });
            number.ok_or_else(|| "`within` must be a finite number, and not negative".into())
        }
        (Some(is), None, _) => Ok(String::from(is).into()),
    }
}

pub fn variable(written: VariableFile) -> Result<ExpectedValue, String> {
    value(match written {
        VariableFile::Plain(is) => ValueFile { is: Some(is), ..ValueFile::default() },
        VariableFile::Table(table) => table,
    })
}
