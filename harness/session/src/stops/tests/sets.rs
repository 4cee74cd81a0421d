//! Writing a set, reading it, and refusing one that is damaged.

use itertools::Itertools;
use rstest::rstest;

use super::*;

#[test]
fn saving_replaces_a_scenarios_stops_and_keeps_the_others() {
    let scratch = Scratch::new().unwrap();
    save(&scratch.path, "kept", &["p-1", "p-2", "q-1"]);
    save(&scratch.path, "replaced", &["p-old"]);
    let path = save(&scratch.path, "replaced", &["p-1", "p-new"]);
    assert_eq!(path.file_name(), Some("13.2-sm_90.stops"));

    let set = StopSet::all_in(&scratch.path).unwrap().into_iter().exactly_one().unwrap();
    assert_eq!(set.keys_of("replaced").collect_vec(), ["p-1", "p-new"]);
    for (name, key) in [("kept", "p-1"), ("kept", "p-2"), ("kept", "q-1"), ("replaced", "p-new")] {
        assert_eq!(unpack(&set.stop(name, key).unwrap().core), core_with(key));
    }
}

#[test]
fn a_set_that_is_cut_or_changed_anywhere_is_refused() {
    let scratch = Scratch::new().unwrap();
    let path = save(&scratch.path, "mine", &["p-1", "p-2"]);
    let whole = fs_err::read(&path).unwrap();
    let error_of = |bytes: &[u8]| {
        fs_err::write(&path, bytes).unwrap();
        StopSet::open(&path).unwrap_err().to_string()
    };
    for at in 0..whole.len() {
        assert!(error_of(&whole[..at]).contains("cut short"), "cut at {at}");
        let mut changed = whole.clone();
        changed[at] ^= 1;
        assert!(error_of(&changed).contains("cannot be used"), "changed at {at}");
    }
    assert!(error_of(&[&whole[..], b"\n"].concat()).contains("has been changed"));
}

#[rstest]
#[case("format 1", "format 2", "this format is newer (2, and this warpcheck reads 1)")]
#[case("warpcheck stored", "another stored", "no set of stored stops")]
#[case(r#""length":"#, r#""length":99999999"#, "larger than the limit of 2 GiB")]
#[case(r#""size":"#, r#""size":99999999"#, "larger than the limit of 64 MiB")]
#[case(r#""origin":0"#, r#""origin":7"#, "has been changed")]
fn the_error_names_what_is_wrong(#[case] from: &str, #[case] to: &str, #[case] why: &str) {
    let scratch = Scratch::new().unwrap();
    let path = save(&scratch.path, "mine", &["p-1"]);
    let bytes = fs_err::read(&path).unwrap();
    let at = memchr::memmem::find(&bytes, from.as_bytes()).unwrap();
    fs_err::write(&path, [&bytes[..at], to.as_bytes(), &bytes[at + from.len()..]].concat())
        .unwrap();
    let error = StopSet::open(&path).unwrap_err().to_string();
    assert!(error.contains(why) && error.contains(path.as_str()), "{error}");
}

#[test]
fn a_file_of_the_users_in_the_place_of_a_set_is_not_replaced() {
    let scratch = Scratch::new().unwrap();
    let path = save(&scratch.path, "mine", &["p-1"]);
    let target = StopSet::open(&path).unwrap().target().clone();
    fs_err::write(&path, "my notes\n").unwrap();
    assert!(add_to_set(&scratch.path, &target, BTreeMap::new()).is_err());
    assert_eq!(fs_err::read_to_string(&path).unwrap(), "my notes\n");
}
