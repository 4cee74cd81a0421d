//! Traces of library kernels, which nvcc 13.0 built and two debuggers stepped through on an H100.
//! The constant registers P7 and UP7 were taken out afterwards, as a session now leaves them out.

use std::io::Read;

use itertools::Itertools;
use warpcheck_core::model::{Facts, Tally};
use warpcheck_verdict::defects;

use super::super::faults::{Judged, Witness, judge};
use super::super::record::{Answer, Trace};

fn recorded(name: &str) -> Trace {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/explore/recordings");
    let file = fs_err::File::open(format!("{folder}/{name}.json.gz")).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn judged(trace: &Trace, release: &str, peer: Option<&Trace>) -> Judged {
    let (debugger_version, toolkit_version) = (Some(release.into()), Some("13.0".into()));
    let defects =
        defects::covering(&Facts { debugger_version, toolkit_version, ..Facts::default() });
    let peers = Vec::from_iter(peer.map(|trace| Witness { trace, defects: &[] }));
    judge(Witness { trace, defects: &defects }, &peers)
}

fn names(judged: &Judged) -> Vec<&str> {
    let name =
        |defect: &Option<&'static defects::Defect>| defect.map_or("new", |it| it.id.as_str());
    judged.faults.iter().map(|(_, defect)| name(defect)).unique().sorted().collect()
}

#[test]
fn thrusts_callers_are_wrong_under_13_2_and_not_under_12_9() {
    let (old, new) = (recorded("thrust-sort-12.9"), recorded("thrust-sort-13.2"));
    for has_peer in [false, true] {
        let of_old = judged(&old, "12.9", has_peer.then_some(&new));
        let Tally { right, wrong, unavailable } = of_old.values.values().copied().sum();
        assert!(right > 10 && (wrong, unavailable, of_old.disputed) == (0, 0, 0), "{of_old:?}");
        assert_eq!(names(&of_old), ["step-moves-focus"]);
        let of_new = judged(&new, "13.2", has_peer.then_some(&old));
        assert_eq!(names(&of_new), ["wide-caller-values-wrong"]);
    }
}

#[test]
fn the_same_fault_is_new_in_a_release_that_was_right() {
    assert!(names(&judged(&recorded("thrust-sort-13.2"), "12.4", None)).contains(&"new"));
}

#[test]
fn a_wrong_value_in_the_innermost_frame_is_in_dispute() {
    let (honest, mut lying) = (recorded("thrust-sort-12.9"), recorded("thrust-sort-13.2"));
    let frame = lying.stops[1].stack[0];
    let scale = lying.place(frame).variables.iter().position(|it| it.name == "scale").unwrap();
    lying.frames[frame].answers[scale] = Answer::Value("2.25".into());
    let judged = judged(&lying, "13.2", Some(&honest));
    assert_eq!((judged.disputed, names(&judged)[0]), (1, "new"));
}

/// In the third core dump, 13.2 has lost two dead arguments that the live stop still showed.
#[test]
fn cubs_callers_are_spoilt_by_inlined_code_and_nothing_is_new() {
    let (old, new) = (recorded("cub-sort-12.9"), recorded("cub-sort-13.2"));
    let of_old = judged(&old, "12.9", Some(&new));
    assert_eq!(names(&of_old), ["inlined-code-spoils-callers", "step-moves-focus"]);
    assert_eq!(names(&judged(&new, "13.2", Some(&old))), ["inlined-code-spoils-callers"]);
}
