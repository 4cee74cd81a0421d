//! The two families of error codes: the program's (CUDA) and the debugger's (`CUDBGResult`).

use std::sync::LazyLock;

use serde::Deserialize;

use super::Cause;
use super::data::{self, List, Text};

static CODES: LazyLock<Codes> = LazyLock::new(|| data::parse(include_str!("codes.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Codes {
    cuda: Vec<CudaError>,
    /// In the order of their codes, from 1 on.
    debugger: Vec<DebuggerCode>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DebuggerCode {
    code: u8,
    name: String,
    causes: Vec<Cause>,
}

/// An error of the CUDA runtime or driver API that is the machine's fault and not the program's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CudaError {
    pub code: u32,
    /// Its number in the runtimes before 10.1, if that number was never reused.
    code_before_10_1: Option<u32>,
    /// The likeliest cause first.
    #[serde(deserialize_with = "data::list")]
    pub causes: List<Cause>,
    /// The ways in which programs print it: its names, the runtime's first, and its messages.
    #[serde(deserialize_with = "data::texts")]
    pub texts: List<Text>,
}

impl CudaError {
    pub fn all() -> &'static [Self] {
        &CODES.cuda
    }

    pub fn of(code: u64) -> Option<&'static Self> {
        let code = u32::try_from(code).ok()?;
        Self::all().iter().find(|error| error.code == code || error.code_before_10_1 == Some(code))
    }
}

impl Cause {
    /// The cause of the CUDA error that a program gets with no debugger. `None` for success, and
    /// for errors that a program's own bug can cause.
    pub fn of_cuda_error(code: u32) -> Option<Cause> {
        CudaError::of(code.into()).map(|error| error.causes[0])
    }
}

/// A `CUDBGResult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DebuggerError(pub u8);

impl DebuggerError {
    /// From a number as printed. The driver's internal codes have 64 bits, of which the low 32 are
    /// the code.
    pub fn from_number(number: u64) -> Option<Self> {
        let code = u8::try_from(number & 0xffff_ffff).ok()?;
        (1..=CODES.debugger.len()).contains(&code.into()).then_some(Self(code))
    }

    /// From the text that follows `CUDBG_ERROR_`.
    pub fn from_name(text: &[u8]) -> Option<Self> {
        let starts = |name: &str| {
            text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
        };
        let named = CODES.debugger.iter().filter(|entry| starts(&entry.name));
        named.max_by_key(|entry| entry.name.len()).map(|entry| Self(entry.code))
    }

    /// The likeliest cause first. Empty for an error that only refuses one request, after which the
    /// session continues.
    pub fn causes(self) -> &'static [Cause] {
        &self.entry().causes
    }

    fn entry(self) -> &'static DebuggerCode {
        &CODES.debugger[usize::from(self.0) - 1]
    }
}

/// `CUDBG_ERROR_INTERNAL (10, 0xa)`.
impl std::fmt::Display for DebuggerError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = &self.entry().name;
        write!(f, "CUDBG_ERROR_{name} ({0}, {0:#x})", self.0)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[test]
    fn each_code_is_listed_once_and_in_order() {
        assert!(CODES.debugger.iter().zip(1..).all(|(entry, code)| entry.code == code));
        assert!(CODES.cuda.is_sorted_by(|one, next| one.code < next.code));
        assert!(CODES.cuda.iter().all(|it| !it.causes.is_empty() && !it.texts.is_empty()));
    }

    #[rstest]
    #[case(0x1012400000001c, "CUDBG_ERROR_COMMUNICATION_FAILURE (28, 0x1c)")]
    #[case(4523717254184988, "CUDBG_ERROR_COMMUNICATION_FAILURE (28, 0x1c)")]
    #[case(0xb, "CUDBG_ERROR_INVALID_DEVICE (11, 0xb)")]
    #[case(39, "CUDBG_ERROR_NO_DEVICE_AVAILABLE (39, 0x27)")]
    #[case(47, "CUDBG_ERROR_BREAKPOINT_STATE_CONFLICT (47, 0x2f)")]
    fn numbers_have_names(#[case] number: u64, #[case] name: &str) {
        assert_eq!(DebuggerError::from_number(number).unwrap().to_string(), name);
    }

    #[test]
    fn the_longest_name_wins() {
        assert_eq!(DebuggerError::from_name(b"invalid_warp_mask(0x2a)"), Some(DebuggerError(42)));
        assert_eq!(DebuggerError::from_name(b"invalid_warp(0xd)"), Some(DebuggerError(13)));
        assert_eq!(DebuggerError::from_number(1 << 32), None);
    }

    #[test]
    fn a_programs_own_errors_have_no_cause() {
        assert_eq!(Cause::of_cuda_error(803), Some(Cause::DriverMismatch));
        assert_eq!([0, 1, 700, 704].map(Cause::of_cuda_error), [None; 4]);
    }
}
