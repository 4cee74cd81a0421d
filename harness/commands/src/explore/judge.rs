//! Holds one answer of the debugger against the truth.

use itertools::Itertools;
use warpcheck_session::scenario::Frame;
use warpcheck_session::session::Value;

use super::truth::TrueFrame;
use super::types::{COLOURS, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Right,
    Unavailable,
    Wrong,
}

/// `truth` is the value as the program printed it. An answer that is no value of the type is wrong.
pub fn value(scalar: Scalar, truth: &str, seen: &Value) -> Option<Verdict> {
    let text = match seen {
        // A debugger says in angle brackets why it shows no value.
        Value::Printed(text) if seen.is_available() && !text.starts_with('<') => text,
        _ => return Some(Verdict::Unavailable),
    };
    // With these words the debugger itself says that the value may be out of date.
    let is_doubted = text.contains("(cached)") || text.contains("(possibly)");
    // GDB/MI shows only the address of a reference to a small float.
    let is_reference = scalar.is_small_float() && text.starts_with("@0x");
    if is_doubted || is_reference {
        return None;
    }
    Some(if is_equal(scalar, truth, text) == Some(true) { Verdict::Right } else { Verdict::Wrong })
}

/// Whether `text` is a value that a variable of this type can hold, if a wrong one.
pub fn is_of_type(scalar: Scalar, text: &str) -> bool {
    // A debugger shows the bits of an enum that no enumerator has as flags.
    is_equal(scalar, "0", text).is_some() || scalar == Scalar::Enum && text.contains("unknown: 0x")
}

/// `None` means that `text` is no value of this type.
fn is_equal(scalar: Scalar, truth: &str, text: &str) -> Option<bool> {
    // Some debuggers show a small float as the struct that holds its bits.
    let bits = text.strip_prefix("{__x = ").and_then(|rest| rest.strip_suffix('}'));
    // A character is followed by its glyph.
    let word = bits.unwrap_or(text).split_whitespace().next()?;
    Some(match scalar {
        Scalar::Half | Scalar::Bfloat if bits.is_none() => {
            let (number, margin) = scalar.small_float(truth)?;
            (word.parse::<f64>().ok()? - number).abs() <= margin
        }
        Scalar::Float => word.parse::<f32>().ok()? == truth.parse::<f32>().ok()?,
        Scalar::Double => word.parse::<f64>().ok()? == truth.parse::<f64>().ok()?,
        _ => {
            let named = names(scalar).iter().position(|name| *name == word);
            named.map(|at| at as i128).or(word.parse().ok())? == truth.parse::<i128>().ok()?
        }
    })
}

/// `truth` as a debugger prints it.
pub fn as_printed(scalar: Scalar, truth: &str) -> String {
    if let Some((number, _)) = scalar.small_float(truth) {
        return format!("{number:.4e}");
    }
    match truth.parse().ok().and_then(|at: usize| names(scalar).get(at)) {
        Some(name) => (*name).into(),
        None if truth.contains('.') => truth.trim_end_matches('0').trim_end_matches('.').into(),
        None => truth.into(),
    }
}

/// A trigger cannot know what the enumerators of a generated program stand for.
pub fn number_of_enumerator(text: &str) -> Option<String> {
    COLOURS.iter().position(|name| *name == text).map(|number| number.to_string())
}

fn names(scalar: Scalar) -> &'static [&'static str] {
    match scalar {
        Scalar::Bool => &["false", "true"],
        Scalar::Enum => &COLOURS,
        _ => &[],
    }
}

/// How many of the frames that were `seen` are right, counting from the innermost.
pub fn right_frames(truth: &[TrueFrame], seen: &[Frame]) -> usize {
    let is_right = |(truth, seen): &(&TrueFrame, &Frame)| {
        truth.probe.function.is_called(&seen.function) && line_of(seen) == Some(truth.line)
    };
    truth.iter().zip(seen).take_while(is_right).count()
}

pub fn line_of(frame: &Frame) -> Option<u32> {
    frame.at.as_ref().map(|at| at.line)
}

pub fn describe(stack: &[TrueFrame]) -> String {
    stack.iter().map(|it| format!("{} at line {}", it.probe.function.name, it.line)).join(", ")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Verdict::*;
    use super::*;

    #[rstest]
    #[case(Scalar::I8, "58", "58 ':'", Some(Right))]
    #[case(Scalar::I8, "-3", "253 '\\375'", Some(Wrong))]
    #[case(Scalar::Bool, "1", "true", Some(Right))]
    #[case(Scalar::Bool, "1", "67", Some(Wrong))]
    #[case(Scalar::Bool, "1", "false", Some(Wrong))]
    #[case(Scalar::U64, "18446744073709551610", "18446744073709551611", Some(Wrong))]
    #[case(Scalar::Float, "-8191.75", "-8191.75", Some(Right))]
    #[case(Scalar::Float, "0.00", "7.00649232e-45", Some(Wrong))]
    #[case(Scalar::Double, "2.00", "-nan(0x8000)", Some(Wrong))]
    #[case(Scalar::Half, "48129", "-1.001", Some(Right))]
    #[case(Scalar::Half, "48129", "-1", Some(Wrong))]
    #[case(Scalar::Half, "48129", "{__x = 48129}", Some(Right))]
    #[case(Scalar::Bfloat, "16257", "1.008", Some(Right))]
    #[case(Scalar::Enum, "2", "blue", Some(Right))]
    #[case(Scalar::Enum, "2", "(blue | unknown: 0x40)", Some(Wrong))]
    #[case(Scalar::Half, "48129", "@0x7ffd", None)]
    #[case(Scalar::I32, "5", "<optimized out>", Some(Unavailable))]
    #[case(Scalar::I32, "5", "(cached) 6", None)]
    #[case(Scalar::I32, "5", "6 (possibly)", None)]
    #[case(Scalar::I32, "5", "{a form that is not known}", Some(Wrong))]
    #[case(Scalar::I32, "5", "0xbad0bad", Some(Wrong))]
    #[case(Scalar::I32, "5", "@0x7ffd", Some(Wrong))]
    #[case(Scalar::Float, "5.00", "", Some(Wrong))]
    #[case(Scalar::I32, "5", "<synthetic pointer>", Some(Unavailable))]
    fn an_answer_is_right_only_if_it_can_be_read_and_is_equal(
        #[case] scalar: Scalar,
        #[case] truth: &str,
        #[case] seen: &str,
        #[case] verdict: Option<Verdict>,
    ) {
        assert_eq!(value(scalar, truth, &Value::Printed(seen.into())), verdict);
    }
}
