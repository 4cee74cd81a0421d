//! Finds the variables whose values an expression reads.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

/// The variables that the debugger makes up from the state of the focused thread.
pub const BUILT_IN: [&str; 6] =
    ["threadIdx", "blockIdx", "blockDim", "gridDim", "clusterIdx", "clusterDim"];
/// Operators that do not evaluate their operand.
const UNEVALUATED: &str = "sizeof alignof _Alignof decltype typeof __typeof__ typeid";
const KEYWORDS: &str = "true false nullptr NULL void bool char short int long float double signed \
                        unsigned const volatile struct class union enum and or not static_cast \
                        reinterpret_cast const_cast dynamic_cast";

/// The names that may be variables which the value of `expression` comes from. A type's name cannot
/// be told from a variable's here. An assignment or a sequence has none, as its value is given.
pub fn names_read(expression: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let token = r#""(\\.|[^"])*"|'(\\.|[^'])*'|[$@]?\w+(::\w+)*|->|&&|<<=|>>=|[=!<>]=|\S"#;
        Regex::new(token).expect("a constant pattern")
    });
    let is_among = |words: &str, token| words.split(' ').contains(&token);
    let (mut names, mut previous) = (Vec::new(), "");
    // `unread` holds the depth of brackets at which an operand that is not evaluated began.
    let (mut depth, mut unread) = (0, None);
    for token in TOKEN.find_iter(expression).map(|found| found.as_str()) {
        let is_name = token.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let follows_operand = previous.ends_with(|c: char| c.is_alphanumeric() || "_]".contains(c));
        match token {
            "=" | "<<=" | ">>=" => return Vec::new(),
            "," if depth == 0 => return Vec::new(),
            "(" | "[" => depth += 1,
            ")" | "]" => depth -= 1,
            "&" if !follows_operand => unread = unread.or(Some(depth)),
            _ if is_among(UNEVALUATED, token) => unread = unread.or(Some(depth)),
            _ if unread.is_some() || is_among(KEYWORDS, token) => {}
            _ if is_name && !is_among(". ->", previous) => names.push(token),
            _ => {}
        }
        let ends_operand = !is_among(UNEVALUATED, token) && !is_among("& *", token);
        unread.take_if(|began| ends_operand && depth <= *began);
        previous = token;
    }
    names
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("particle.tags[2] + steps[i]", "particle steps i")]
    #[case("(long) source % 4", "source")]
    #[case("*(@shared int *) p->next", "p")]
    #[case("mask & bit == 1 && ns::on", "mask bit ns::on")]
    #[case("sizeof(a[i]) * count", "count")]
    #[case("sizeof *p + 1", "")]
    #[case("&lane != 0", "")]
    #[case("(int) 1e3f + 0x1f + true", "")]
    #[case("$pc + $lane", "")]
    #[case(r#""lane"[0] + 'a'"#, "")]
    #[case("lane = 5", "")]
    #[case("lane, 5", "")]
    fn only_what_is_read_counts(#[case] expression: &str, #[case] names: &str) {
        assert_eq!(names_read(expression).join(" "), names);
    }
}
