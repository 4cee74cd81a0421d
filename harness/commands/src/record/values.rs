//! What a step expects of a value that two runs have shown. An address is left open, since it is
//! the same in two runs where nothing is placed at random, but not on another machine.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use toml_edit::Value;

pub const VARIES: &str = "its result differs from run to run";
const ONLY_ADDRESSES: &str = "it shows only addresses, which differ from run to run";

fn constant(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a constant pattern")
}

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| constant(r"0x[0-9a-f]{5,}"));
/// In a text whose numbers may be hexadecimal: the address at the start of a line of `x`, a number
/// in the range where Linux maps memory, and the number in the value history.
static IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    constant(r"(?m)^(=> )?0x[0-9a-f]+( <.*?>)?:|0x(0000)?[57af][0-9a-f]{11}\b|^\$\d+")
});
/// What stands round a value, and would be the same for any other: its type and its members' names.
static FRAMING: LazyLock<Regex> = LazyLock::new(|| constant(r"^\(.*\) |(<.*?>|\w+) = "));

pub fn has_address(text: &str) -> bool {
    ADDRESS.is_match(text)
}

/// The key and the value with which a `print` step expects what was printed.
pub fn printed(one: &str, other: &str) -> Result<(&'static str, Value), &'static str> {
    match agreed(one, other, &ADDRESS)? {
        _ if one == "void" => Err("it has no value"),
        pattern if has_address(one) => Ok(("matches", format!("^{pattern}$").into())),
        _ => Ok(("is", one.into())),
    }
}

/// The pattern for the whole text of a command such as `x/4f`.
pub fn shown(one: &str, other: &str) -> Result<String, &'static str> {
    Ok(format!(r"^\s*{}\s*$", agreed(one.trim(), other.trim(), &IN_TEXT)?))
}

/// A pattern for both texts, in which the matches of `open` may be other numbers. It is refused if
/// any other value would match it too.
fn agreed(one: &str, other: &str, open: &Regex) -> Result<String, &'static str> {
    let rest = open.replace_all(one, "");
    let is_value = |c: char| c.is_alphanumeric() || c == '"';
    if open.is_match(one) && !FRAMING.replace_all(&rest, "").contains(is_value) {
        return Err(ONLY_ADDRESSES);
    }
    let pattern = |text| {
        let in_its_place = open.find_iter(text).map(|found| match found.as_str() {
            number if number.starts_with('$') => r"\$\d+".to_owned(),
            label if label.ends_with(':') => "(=> )?0x[0-9a-f]+( <.*?>)?:".to_owned(),
            _ => "0x[0-9a-f]+".to_owned(),
        });
        open.split(text).map(regex::escape).interleave(in_its_place).join("")
    };
    Some(pattern(one)).filter(|it| *it == pattern(other)).ok_or(VARIES)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("(@global double * @parameter) 0x7ffd12345600", false)]
    #[case("(float (*)[4]) 0x7ffd12345600", false)]
    #[case("{<Base<int>> = {data = 0x7ffd12345600}, ends = {0x55aa12345, 0x55aa12346}}", false)]
    #[case("void", false)]
    #[case("{data = 0x7ffd12345600, size = 3}", true)]
    #[case("0x55aa12345600 \"\"", true)]
    #[case("@0x7ffd12345600: 41", true)]
    #[case("(int *) 0x0", true)]
    fn a_printed_value_is_kept_only_if_it_holds_more_than_addresses(
        #[case] text: &str,
        #[case] is_kept: bool,
    ) {
        assert_eq!(printed(text, text).is_ok(), is_kept);
    }

    #[rstest]
    #[case("$1 = 0x10000001000", "$7 = 0x10000001000", "$1 = 0x10000001001")]
    #[case("$1 = 2", "$2 = 2", "$1 = 12")]
    #[case(
        "$1 = {a = 0x7ffd12345600, n = 0x3}",
        "$1 = {a = 0x7ffe00000000, n = 0x3}",
        "$1 = {a = 0x0, n = 0x4}"
    )]
    #[case(
        "0x400 <tile>:\t1\t2\n0x408 <tile+8>:\t3",
        "0x800:\t1\t2\n0x808:\t3",
        "0x400 <tile>:\t11\t2\n0x408:\t3"
    )]
    fn a_text_is_matched_wherever_it_lies_and_no_other_is(
        #[case] text: &str,
        #[case] moved: &str,
        #[case] wrong: &str,
    ) {
        let pattern = Regex::new(&shown(text, text).unwrap()).unwrap();
        assert_eq!([text, moved, wrong].map(|it| pattern.is_match(it)), [true, true, false]);
    }

    #[rstest]
    #[case("$1 = 0x7ffd12345600")]
    #[case("$1 = {begin = 0x7ffd12345600, end = 0x7ffd12345608}")]
    #[case("0x555555558010 <table>:\t0x00007ffd12345600")]
    fn a_text_of_addresses_is_no_check(#[case] text: &str) {
        assert_eq!(shown(text, text), Err(ONLY_ADDRESSES));
    }
}
