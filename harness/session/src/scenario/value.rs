//! The value that a step expects: a text, a number or a pattern.

use std::fmt;

use regex::Regex;

#[derive(Clone, Debug)]
pub enum ExpectedValue {
    /// Exactly as cuda-gdb writes it.
    Text(String),
    /// With a tolerance of 0, the nearest `double` or the nearest `float`.
    Number {
        value: f64,
        tolerance: f64,
    },
    Pattern(Regex),
}

impl ExpectedValue {
    pub fn matches(&self, printed: &str) -> bool {
        match self {
            Self::Text(text) => text == printed,
            Self::Number { value, tolerance } => printed.parse().is_ok_and(|seen: f64| {
                // gdb prints nine digits of a `float`, so 0.1 comes as 0.100000001.
                let float = *value as f32;
                let as_float = format!("{:.8e}", f64::from(float)).parse();
                (seen - value).abs() <= *tolerance || float.is_normal() && as_float == Ok(seen)
            }),
            Self::Pattern(pattern) => pattern.is_match(printed),
        }
    }
}

impl From<String> for ExpectedValue {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl fmt::Display for ExpectedValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Number { value, tolerance: 0.0 } => write!(f, "{value:?}"),
            Self::Number { value, tolerance } => write!(f, "{value:?} within {tolerance:?}"),
            Self::Pattern(pattern) => write!(f, "a match of {pattern}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::a_float(0.1, 0.0, "0.100000001", true)]
    #[case::a_double(0.1, 0.0, "0.10000000000000001", true)]
    #[case::whole(3.0, 0.0, "3", true)]
    #[case::with_an_exponent(1e20, 0.0, "1.00000002e+20", true)]
    #[case::the_next_float(0.1, 0.0, "0.100000009", false)]
    #[case::a_near_double(0.1, 0.0, "0.10000000010000001", false)]
    #[case::too_large_for_a_float(1e300, 0.0, "inf", false)]
    #[case::too_small_for_a_float(1e-300, 0.0, "0", false)]
    #[case(2.5, 0.01, "2.50999999", true)]
    #[case(2.5, 0.01, "2.52", false)]
    #[case(2.5, 0.01, "nan", false)]
    #[case(2.5, 0.01, "{x = 2.5}", false)]
    fn a_number_is_compared_as_a_number(
        #[case] value: f64,
        #[case] tolerance: f64,
        #[case] printed: &str,
        #[case] is_match: bool,
    ) {
        assert_eq!(ExpectedValue::Number { value, tolerance }.matches(printed), is_match);
    }
}
