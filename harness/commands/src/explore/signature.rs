//! Names a fault by what it has in common with others of the same cause. A session keeps one fault of
//! each signature, so each says as much of the circumstances as can tell two defects apart.

use warpcheck_verdict::defects::Seen;

use super::judge::{self, Verdict};
use super::listing::Probed;
use super::tree::Form;
use super::truth::{TrueFrame, unwound};

/// `callees` are the frames within the value's own, and `seen` is the debugger's answer.
pub fn of_value(verdict: Verdict, probed: &Probed, seen: &str, callees: &[TrueFrame]) -> String {
    if probed.form == Form::ReturnValue {
        return format!("{verdict} {} return value", probed.scalar.kind());
    }
    let kind = probed.kind();
    // A member of a pack has no name or place by which it could go wrong in several ways.
    if probed.form == Form::PackMember {
        return format!("{verdict} {kind}");
    }
    let is_indirect = probed.of_type.is_indirect() || probed.form.is_behind_this();
    // A variable may be moved out of memory although something points to it, may move from place to
    // place as it gets new values, or may be mistaken for the one that it hides or is made from.
    let referenced = if probed.is_referenced { "referenced " } else { "" };
    let role = match probed {
        Probed { is_shadowing: true, .. } if verdict == Verdict::Wrong => {
            format!("shadowing {referenced}")
        }
        Probed { is_reassigned: true, .. } => "reassigned ".into(),
        Probed { is_widened: true, .. } if verdict == Verdict::Unavailable => "widened ".into(),
        _ => String::new(),
    };
    // These answers do not depend on which frame is asked.
    if seen.contains("No symbol") || seen.starts_with("There is no ") {
        return format!("{verdict} {referenced}{kind} with no symbol");
    }
    if Seen::OptimisedOut.fits(seen) {
        let is_around =
            role.is_empty() && callees.last().is_some_and(|it| it.probe.function.is_inlined());
        let place = if is_around { " around inlined code" } else { "" };
        return format!("{verdict} {role}{kind}{place}");
    }
    if seen.contains("Unknown storage specifier") && kind.starts_with("reference") {
        return format!("{verdict} reference");
    }
    // A register that is unwound wrongly gives another value or a bad address, and nothing else.
    let is_usual = match verdict {
        Verdict::Wrong => judge::is_of_type(probed.scalar, seen),
        _ => Seen::BadAddress.fits(seen) || seen.starts_with("Unsupported address class"),
    };
    if !is_usual {
        return format!("{verdict} {kind} with an odd answer");
    }
    // No frame is needed to find a variable that lasts as long as the program.
    if probed.form.is_static() {
        return format!("{verdict} {kind}");
    }
    let unwound = unwound(callees);
    // A caller's registers are unwound by their number, and not by the type.
    let is_wide = is_indirect || probed.scalar.bits() == 64;
    match hindrance(unwound) {
        Some(code) => format!("{verdict} value in caller of {code}"),
        // No pointer of the program's was followed, so the bad address is the variable's own.
        None if seen.contains("read generic memory") && !is_indirect => {
            format!("{verdict} {kind} at a bad address")
        }
        None if unwound.is_empty() => format!("{verdict} {role}{kind} in innermost frame"),
        None if is_wide => format!("{verdict} wide value in caller"),
        None => format!("{verdict} {role}{kind} in caller"),
    }
}

/// `right` are the frames, from the innermost, that the debugger has right.
pub fn of_stack(right: &[TrueFrame]) -> &'static str {
    match right {
        [] => "wrong line",
        _ if right.iter().any(|frame| frame.probe.is_in_aligned_code) => {
            "wrong stack above aligned code"
        }
        _ => "wrong stack",
    }
}

/// What makes these frames harder to unwind than those of plain calls.
fn hindrance(unwound: &[TrueFrame]) -> Option<&'static str> {
    if unwound.iter().any(|frame| frame.probe.function.is_inlined()) {
        return Some("inlined code");
    }
    unwound.iter().any(|frame| frame.probe.is_in_aligned_code).then_some("aligned code")
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rstest::rstest;
    use warpcheck_session::session::Value;

    use super::*;
    use crate::explore::judge;
    use crate::explore::listing::{Function, Probe};
    use crate::explore::tree::Style;
    use crate::explore::types::{Scalar, Type};

    /// Each word of `calls` is a frame: `plain`, `inlined` or `aligned`.
    fn with_frames<T>(calls: &str, work: impl Fn(&[TrueFrame]) -> T) -> T {
        let probe = |call: &str| {
            let style = if call == "inlined" { Style::Inlined } else { Style::NotInlined };
            let function = Function { name: "f".into(), style };
            let (is_in_aligned_code, values) = (call == "aligned", Vec::new());
            Probe { statement: 1, function, follows_call_of: None, is_in_aligned_code, values }
        };
        let probes = calls.split_whitespace().map(probe).collect_vec();
        work(&probes.iter().map(|probe| TrueFrame { line: 1, probe, values: &[] }).collect_vec())
    }

    const BAD_READ: &str = "Error: read_generic_memory(0, 1, 0, 5): failed to read generic memory";
    const NO_STORAGE: &str = "Unknown storage specifier (read) 0x10000";

    #[rstest]
    #[case("8-bit", "7", "", "wrong 8-bit in innermost frame")]
    #[case::inlining_makes_no_frame("8-bit", "7", "inlined", "wrong 8-bit in innermost frame")]
    #[case("8-bit", "7", "plain", "wrong 8-bit in caller")]
    #[case("pointer-to-local", "7", "plain inlined", "wrong wide value in caller")]
    #[case("8-bit", "7", "inlined plain", "wrong value in caller of inlined code")]
    #[case("struct", "7", "aligned plain", "wrong value in caller of aligned code")]
    #[case("bool", "<optimized out>", "plain", "unavailable bool")]
    #[case("16-bit", "<optimized out>", "", "unavailable widened 16-bit")]
    #[case("bool", "No symbol", "aligned", "unavailable bool with no symbol")]
    #[case("float", "No symbol", "", "unavailable referenced float with no symbol")]
    #[case("float", "7", "", "wrong shadowing referenced float in innermost frame")]
    #[case("16-bit", "7", "", "wrong reassigned 16-bit in innermost frame")]
    #[case("bool", "7", "plain", "wrong shadowing bool in caller")]
    #[case("reference-to-local", NO_STORAGE, "plain", "unavailable reference")]
    #[case("struct", BAD_READ, "plain", "unavailable struct at a bad address")]
    #[case("pointer-to-local", BAD_READ, "plain", "unavailable wide value in caller")]
    #[case("32-bit", "<optimized out>", "inlined", "unavailable 32-bit around inlined code")]
    #[case("64-bit", "No registers.", "plain", "unavailable 64-bit with an odd answer")]
    #[case("64-bit", "{}", "plain", "wrong 64-bit with an odd answer")]
    fn a_signature_goes_by_how_the_value_is_reached(
        #[case] kind: &str,
        #[case] seen: &str,
        #[case] calls: &str,
        #[case] expected: &str,
    ) {
        use Scalar::*;
        let numbers = [Bool, I8, I16, I32, I64, Float].map(Type::Scalar);
        let others = [Type::Struct(vec![I32]), Type::Pointer(I32), Type::Reference(I32)];
        let of_type = numbers.into_iter().chain(others).find(|it| kind.starts_with(it.kind()));
        let probed = Probed {
            is_reassigned: expected.contains("reassigned"),
            is_referenced: expected.contains("referenced"),
            is_shadowing: expected.contains("shadowing"),
            is_widened: expected.contains("widened"),
            ..Probed::new("v".into(), of_type.unwrap(), I32)
        };
        let answer = if matches!(seen, "7" | "{}") { Value::Printed } else { Value::Refused };
        let verdict = judge::value(probed.scalar, "1", &answer(seen.into())).unwrap();
        assert_eq!(with_frames(calls, |it| of_value(verdict, &probed, seen, it)), expected);
    }

    #[rstest]
    #[case("", "wrong line")]
    #[case("plain inlined", "wrong stack")]
    #[case("aligned plain", "wrong stack above aligned code")]
    fn a_wrong_stack_goes_by_the_frames_that_are_right(
        #[case] calls: &str,
        #[case] expected: &str,
    ) {
        assert_eq!(with_frames(calls, of_stack), expected);
    }
}
