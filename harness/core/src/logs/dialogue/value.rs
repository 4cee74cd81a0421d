//! What the text of a value says of its variable.

use super::{Form, pattern};
use crate::model::ValueKind;

/// gdb prints a `float` with at most this many digits, and a `double` with more if it has them.
const FLOAT_DIGITS: usize = 9;

pub fn form_of(answer: &str) -> Form {
    let is_error = pattern!(r"^(<|[A-Z][a-z']+:? [A-Za-z])|<error").is_match(answer);
    if is_error { Form::Refusal } else { Form::Value }
}

pub fn is_optimized_out(answer: &str) -> bool {
    ["<optimized out>", "<unavailable>"].contains(&answer)
}

/// The name of which `answer` says that it has no symbol. A paste may have changed the quotes.
pub fn missing_symbol(answer: &str) -> Option<&str> {
    let name = answer.strip_prefix("No symbol ")?.split_once(" in current context")?.0;
    Some(name.trim_matches(|it: char| !it.is_alphanumeric() && it != '_'))
}

/// The error that a list of variables shows in the place of a value.
pub fn without_wrapping(value: &str) -> &str {
    let error = value.strip_prefix("<error reading variable: ").and_then(|it| it.strip_suffix('>'));
    error.unwrap_or(value)
}

/// `None` for a small whole number, which a variable of nearly any type may show.
pub fn kind_of_value(value: &str) -> Option<ValueKind> {
    use ValueKind::*;
    let after_type = pattern!(r"^\(.*\) (@?0x)").captures(value).and_then(|it| it.get(1));
    let value = &value[after_type.map_or(0, |it| it.start())..];
    Some(match value.as_bytes() {
        b"true" | b"false" => Bool,
        [b'@', ..] => Reference,
        [b'0', b'x', ..] if value.contains('"') || value.contains("<error") => Text,
        [b'0', b'x', ..] => Pointer,
        [b'{', ..] if value.starts_with("{__x = ") => Half,
        [b'{', ..] if value.len() == 1 || pattern!(r"^\{[^{,]* = ").is_match(value) => Struct,
        [b'{' | b'"', ..] => Array,
        [b'-' | b'0'..=b'9', .., b'\''] => Int8,
        [b'-' | b'0'..=b'9', ..] => return kind_of_number(value),
        _ if pattern!(r"^[A-Za-z_][A-Za-z0-9_:]*$").is_match(value) && value != "inf" => Enum,
        _ => return None,
    })
}

fn kind_of_number(text: &str) -> Option<ValueKind> {
    if let Ok(whole) = text.parse::<i128>() {
        let fits = i128::from(i32::MIN)..=i128::from(u32::MAX);
        return (!fits.contains(&whole)).then_some(ValueKind::Int64);
    }
    let real = text.parse::<f64>().ok()?.abs();
    let mantissa = text.split('e').next()?.trim_start_matches(['-', '0', '.']);
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count();
    let is_beyond_float = real > f32::MAX.into() || real != 0.0 && real < 1e-45;
    if digits > FLOAT_DIGITS || is_beyond_float {
        return Some(ValueKind::Double);
    }
    // A `double` prints so only if it is exactly such a number, which few are.
    (digits == FLOAT_DIGITS).then_some(ValueKind::Float)
}
