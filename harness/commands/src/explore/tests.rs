use std::collections::BTreeSet;
use std::io::read_to_string;
use std::time::Duration;

use itertools::Itertools;
use regex::{Captures, Regex};
use rstest::rstest;
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{
    Approach, Cell, CellKey, Due, Explored, Fault, Means, Moment, Outcome, StackKey, StoredCell,
    Tally,
};
use warpcheck_core::support::digest;
use warpcheck_session::session::replay::Replay;
use warpcheck_session::session::{Ending, FailureKind, Launch, Limits, Observation};
use warpcheck_verdict::defects::Part;

use super::blame::blame;
use super::case::Case;
use super::edit::Edit;
use super::generate::VERSION;
use super::group::{Signature, groups};
use super::listing::{Build, Listing};
use super::reduce::Reducer;
use super::reproducer;
use super::subject::Subject;
use super::target::Target;
use super::tree::{Action, Expression, Form, Initial, Place, Program, Statement, Variable};
use super::truth::Truth;
use super::types::{Scalar, Type};
use super::walk::walk;
use super::write::write;

fn subject(seed: u64, build: Build) -> Subject {
    Subject { seed, build, version: VERSION }
}

fn program(seed: u64) -> Program {
    subject(seed, Build::Debug).program()
}

fn listing(seed: u64) -> Listing {
    subject(seed, Build::Debug).listing()
}

#[rstest]
#[case(2, "95996a529687")]
#[case(VERSION, "c9cf66f24e50")]
fn a_seed_means_the_same_program_for_as_long_as_its_version(
    #[case] version: u32,
    #[case] hash: &str,
) {
    let text = |seed| Subject { version, ..subject(seed, Build::Debug) }.listing().text;
    let text = (0..50).chain([u64::MAX]).map(text).join("");
    assert_eq!(digest::short(&digest::of_bytes(text)), hash);
}

#[test]
fn the_first_seeds_have_every_feature_and_no_seed_has_all() {
    let all = (0..150).map(listing).collect_vec();
    let features = [
        "__noinline__",
        "__forceinline__",
        "template <",
        "[=]",
        "depth - 1",
        "for (",
        "} else {",
        "tile[threadIdx.x] = next",
        "__half ",
        "__nv_bfloat16 ",
        "union ",
        "<<<2, ",
        ", 64>>>",
        "__device__ virtual",
        "operator+",
        "operator()",
        "typename... T",
        "] __device__ (",
        "namespace n",
    ];
    for feature in features {
        let count = all.iter().filter(|it| it.text.contains(feature)).count();
        assert!((1..all.len()).contains(&count), "{count} programs have {feature}");
    }
    let values = all.iter().flat_map(|it| it.probes.values()).flat_map(|probe| &probe.values);
    let kinds: BTreeSet<_> = values.map(|value| value.kind()).collect();
    let plain = "bool 8-bit 16-bit 32-bit 64-bit float double small-float enum vector array struct union bit-field \
        constexpr static-local file-static in-namespace static-member structured-binding member \
        inherited-member capture pack-member return-value";
    let indirect = ["pointer", "reference"]
        .into_iter()
        .cartesian_product(["local", "shared", "global", "constant"]);
    for kind in indirect
        .map(|(how, memory)| format!("{how}-to-{memory}"))
        .chain(plain.split(' ').map_into())
    {
        assert!(kinds.contains(kind.as_str()), "no value is a {kind}");
    }
    let declaration = Regex::new(r"\w \W?(v\d+) = ").unwrap();
    let shadows = |it: &Listing| {
        !declaration.captures_iter(&it.text).map(|name| name[1].to_owned()).all_unique()
    };
    assert!(all.iter().any(shadows));
}

/// A made-up fault that needs two distant things at once, as real ones do.
fn has_planted_fault(listing: &Listing) -> bool {
    let after_calls = listing.probes.values().filter(|probe| probe.follows_call_of.is_some());
    let mut kept = after_calls.flat_map(|probe| &probe.values);
    kept.any(|value| value.kind() == "8-bit") && listing.text.contains("for (")
}

#[test]
fn the_reducer_keeps_a_planted_fault_and_little_else() {
    for seed in (0..).filter(|seed| has_planted_fault(&listing(*seed))).take(3) {
        let (mut reducer, mut rounds) = (Reducer::new(program(seed)), 0);
        let text = |program: &_| write(program, Build::Debug, "");
        while let candidates @ [_, ..] = reducer.candidates(8).as_slice() {
            reducer.learn(&candidates.iter().map(|it| has_planted_fault(&text(it))).collect_vec());
            rounds += 1;
        }
        let reduced = text(&reducer.best);
        assert!(has_planted_fault(&reduced), "{}", reduced.text);
        assert!(
            reduced.text.lines().count() <= 30 && rounds <= 50,
            "{rounds} rounds:\n{}",
            reduced.text
        );
    }
}

#[test]
fn a_fault_that_needs_only_its_probes_is_reduced_in_one_round() {
    for seed in (0..).filter(|seed| has_planted_fault(&listing(*seed))).take(3) {
        let whole = listing(seed);
        let callers = whole.probes.iter().filter(|(_, it)| !it.values.is_empty());
        let mut calls =
            callers.filter_map(|(line, it)| Some((*line, it, it.follows_call_of.as_ref()?)));
        let (after_call, caller, callee) = calls.next().unwrap();
        let line = *whole.probes.iter().find(|(_, it)| it.function == *callee).unwrap().0;
        let fault =
            cell("13.2", "13.2", &[WRONG]).into_observed().explored.unwrap().faults.remove(0);
        let at = Moment { line, frame: 1, stack: vec![line, after_call - 1], ..fault.at };
        let expression = caller.values.last().map(|value| value.expression.clone());
        let guesses = Target::guesses(&whole, &Fault { at, expression, ..fault });
        let target = guesses[0].clone();
        assert!(guesses.iter().all(|guess| guess.is_in(&whole)));

        let mut reducer = Reducer::new(program(seed));
        reducer.aim(guesses);
        let count = reducer.candidates(4).len();
        reducer.learn(&vec![true; count]);
        let reduced = write(&reducer.best, Build::Debug, "");
        assert!(target.is_in(&reduced) && reduced.text.lines().count() <= 30, "{}", reduced.text);
        assert!(reducer.candidates(4).is_empty(), "{}", reduced.text);
    }
}

#[test]
fn a_tree_is_a_program_whatever_is_taken_out_of_it() {
    for seed in 0..12 {
        let whole = program(seed);
        let edits = (0..Edit::PASSES).flat_map(|pass| whole.edits(pass));
        let is_kept = |edit: &Edit| matches!(edit, Edit::Unwrap(id) if id % 2 == 0);
        let edits = edits.enumerate().filter(|(at, edit)| at % 5 == 4 || is_kept(edit));
        let edited = whole.edited(&edits.map(|(_, edit)| edit).collect_vec());
        let text = write(&edited, Build::Host, "").text;
        let compiler = duct::cmd!("g++", "-fsyntax-only", "-w", "-xc++", "-");
        assert!(compiler.stdin_bytes(text.clone()).run().is_ok(), "seed {seed}:\n{text}");
    }
}

#[rstest]
#[case::whole(&["0 0 LINE", "1 0 LINE", "0 1 LINE", "end"], true)]
#[case::a_line_is_lost(&["0 1 LINE"], false)]
#[case::a_line_is_repeated(&["0 0 LINE", "0 0 LINE"], false)]
#[case::a_value_too_many(&["0 0 LINE 7"], false)]
#[case::no_probe(&["0 0 1"], false)]
fn damaged_output_is_no_truth(#[case] output: &[&str], #[case] is_truth: bool) {
    let listing = listing(1);
    let (line, probe) = listing.probes.first_key_value().unwrap();
    let line = format!("{line}{}", " 0".repeat(probe.values.len()));
    let output = output.iter().map(|text| text.replace("LINE", &line)).collect_vec();
    assert_eq!(Truth::read(&listing, &output).is_ok(), is_truth);
}

/// A session with a real cuda-gdb. Its file is named after its scenario.
struct Recording(Listing, String);

impl Recording {
    fn named(name: &str, version: u32) -> Self {
        let folder = &warpcheck_testing::checkout("harness/tests/explore/recordings");
        let file = fs_err::File::open(format!("{folder}/{name}.mi.gz")).unwrap();
        let text = read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
        Self(Subject::named(name, version).unwrap().listing(), text)
    }

    fn with_values() -> [Self; 2] {
        ["seed-13-host", "seed-260"].map(|name| Self::named(name, 2))
    }

    fn replay(&self, transcript: &str) -> (Observation, Tally) {
        let limits = Limits { step: Duration::from_secs(20), hard: Duration::from_secs(60) };
        let mut wire = Replay::new(transcript);
        let seen = walk(&self.0, &self.0.file(), &mut wire, &Launch::default(), limits).unwrap();
        let tally = seen.explored.as_ref().unwrap().values.values().copied().sum();
        (seen, tally)
    }

    /// Changes the answer to each read of a variable that `is_chosen` by its number.
    fn with_lies(&self, is_chosen: impl Fn(usize) -> bool) -> String {
        let read = Regex::new(r#"(?m)> (\d+)-data-evaluate-expression "?([vi]\d|depth)"#).unwrap();
        let tokens: BTreeSet<_> = read.captures_iter(&self.1).map(|it| it[1].to_owned()).collect();
        let answer = Regex::new(r#"(< (\d+)\^done,value=")([-\w.+]+)"#).unwrap();
        let mut number = 0..;
        let mut lie = |found: &Captures| {
            let other = match &found[3] {
                truth if !tokens.contains(&found[2]) || !is_chosen(number.next().unwrap()) => truth,
                "1" | "true" | "green" => "0",
                _ => "1",
            };
            format!("{}{other}", &found[1])
        };
        answer.replace_all(&self.1, &mut lie).into_owned()
    }
}

#[test]
fn every_lie_about_a_value_is_caught() {
    for recording in Recording::with_values() {
        let (seen, honest) = recording.replay(&recording.1);
        let is_honest = seen.failed_checks.iter().all(|check| check.starts_with("unavailable"));
        assert!(is_honest && honest.right > 100, "{:?}", seen.failed_checks);

        let (_, lied) = recording.replay(&recording.with_lies(|_| true));
        assert_eq!(lied, Tally { right: 0, wrong: honest.right, ..honest });
        for chosen in (0..honest.right as usize).step_by(honest.right as usize / 4) {
            let (seen, lied) = recording.replay(&recording.with_lies(|number| number == chosen));
            assert!(matches!(seen.ending, Ending::WrongValue) && lied.wrong == 1, "lie {chosen}");
        }
    }
}

#[rstest]
#[case(r#"(stack=\[frame=\{level="0"[^}]*line=")"#, "${1}9", "wrong line")]
#[case(r#"(stack=\[.*level="1"[^}]*line=")"#, "${1}9", "wrong stack")]
#[case(r#"(stack=\[.*level="1"[^}]*func=")"#, "${1}other", "wrong stack")]
#[case(r#"(seen\[\d+\]"?\n(?:.*\n)*?.*\^done,value=")"#, "${1}99", "wrong thread")]
#[case(
    r#"(-exec-continue\n(?:.*\n)*?.*\*stopped,).*"#,
    r#"${1}reason="exited-normally""#,
    "lost stop"
)]
#[case(r#"(-exec-continue\n(?:.*\n)*?.* \| \d+ \d+ \d+ -?\d)"#, "${1}1", "output")]
fn a_lie_about_a_stop_or_the_output_is_caught(
    #[case] truth: &str,
    #[case] lie: &str,
    #[case] check: &str,
) {
    for recording in Recording::with_values() {
        let (seen, _) =
            recording.replay(&Regex::new(truth).unwrap().replace_all(&recording.1, lie));
        assert!(seen.failed_checks.iter().any(|it| it == check), "{:?}", seen.failed_checks);
        let failed = seen.failures.iter().find(|it| it.id == check).unwrap();
        assert_eq!(failed.failure.kind.may_come_from_sharing(), check == "lost stop");
    }
}

#[rstest]
#[case::garbage("value=\"0xbad\"", "wrong ")]
#[case::no_value("other=\"1\"", "unavailable ")]
fn an_answer_that_cannot_be_parsed_is_a_fault(#[case] answer: &str, #[case] verdict: &str) {
    let long_number = Regex::new(r#"done,value="-?\d{4,}[.\d]*""#).unwrap();
    for recording in Recording::with_values() {
        let (_, honest) = recording.replay(&recording.1);
        let (seen, lied) =
            recording.replay(&long_number.replace_all(&recording.1, format!("done,{answer}")));
        let count = |it: Tally| it.right + it.wrong + it.unavailable;
        assert!(lied.right < honest.right && count(lied) == count(honest), "{lied:?}");
        assert!(seen.failed_checks[0].starts_with(verdict), "{:?}", seen.failed_checks);
    }
}

#[test]
fn a_stop_at_which_the_count_of_probes_is_unreadable_is_not_passed_over() {
    let count = Regex::new(r#"(seen\[\d+\]"?\n(?:.*\n)*?.*\^done,value=")"#).unwrap();
    for recording in Recording::with_values() {
        let (seen, _) = recording.replay(&count.replace(&recording.1, "${1}x"));
        assert_eq!(seen.failed_checks, ["read"]);
    }
}

#[test]
fn a_value_that_is_wrong_only_in_a_core_dump_is_reproduced_from_one() {
    let recording = Recording::named("seed-16", 3);
    assert!(recording.replay(&recording.1).0.failed_checks.is_empty());
    let (live, dumped) = recording.1.split_once("# core dump").unwrap();
    let lies = Recording(recording.0.clone(), dumped.into()).with_lies(|number| number == 0);
    let (seen, _) = recording.replay(&format!("{live}# core dump{lies}"));
    let [check] = &seen.failed_checks[..] else { panic!("{:?}", seen.failed_checks) };
    assert!(check.starts_with("wrong ") && check.ends_with(" in core dump"), "{check}");

    let failed = StoredCell { explored: seen.explored, ..cell("13.2", "13.2", &[check]).into() };
    let failed = Cell::from(failed);
    let found =
        reproducer::scenario("found", &recording.0, &Signature::all_in(&failed)[0], &failed);
    assert!(found.unwrap().reproducer().script.contains(&"target cudacore gpu.core".into()));
}

#[rstest]
#[case::the_assigned_thread(0, "assignment to ")]
#[case::the_next_that_was_read(1, "wrong other thread after assignment to ")]
fn an_assignment_is_judged_by_what_the_program_prints(#[case] turn: usize, #[case] words: &str) {
    let recording = Recording::named("seed-17", 3);
    let (honest, _) = recording.replay(&recording.1);
    assert!(honest.failed_checks.is_empty(), "{:?}", honest.failed_checks);
    assert!(honest.explored.unwrap().values["assignment"].right > 0);

    let (before, after) = recording.1.split_once("# assignment").unwrap();
    // The last stop's threads were read in the order in which they are paired.
    let read = Regex::new(r"expression seen\[(\d+)\]\n(?:.* < .*\n)*.*-stack-list-frames").unwrap();
    let mut asked = read.captures_iter(before.rsplit_once("# read").unwrap().1);
    let thread = &asked.nth(turn).unwrap()[1];
    let first_value = Regex::new(&format!(r"( \| {thread} \d+ \d+ )")).unwrap();
    let lies = first_value.replace_all(after, "${1}9");
    let (seen, _) = recording.replay(&format!("{before}# assignment{lies}"));
    assert!(
        matches!(&seen.failed_checks[..], [one] if one.contains(words)),
        "{:?}",
        seen.failed_checks
    );
}

#[rstest]
#[case::honest("", "", None)]
#[case(r#"(\*stopped,.*threadIdx="\()31"#, "${1}0", Some("wrong thread after "))]
#[case(r#"(return-value=")"#, "${1}9", Some(" return value"))]
fn a_lie_about_a_step_on_the_gpu_is_caught(
    #[case] truth: &str,
    #[case] lie: &str,
    #[case] words: Option<&str>,
) {
    let recording = Recording::named("seed-39", 3);
    let (seen, _) = recording.replay(&Regex::new(truth).unwrap().replace_all(&recording.1, lie));
    let mut failed = seen.failed_checks.iter().filter(|check| !check.starts_with("unavailable"));
    let is_as_due = match words {
        Some(words) => failed.any(|check| check.contains(words)),
        None => failed.next().is_none(),
    };
    assert!(is_as_due, "{:?}", seen.failed_checks);
}

#[test]
fn most_programs_stay_clear_of_the_known_triggers() {
    let meets_known = |listing: &Listing| {
        let values = listing.probes.values().flat_map(|probe| &probe.values);
        values.map(|value| value.kind()).any(|kind| {
            ["bool", "8-bit", "in-namespace", "pack-member", "inherited-member"].contains(&&*kind)
        })
    };
    let count = (0..100).map(listing).filter(meets_known).count();
    assert!((10..35).contains(&count), "{count}");
}

#[test]
fn an_optimised_build_passes_until_a_caller_is_on_a_wrong_line() {
    let recording = Recording::named("seed-1-lines", 2);
    let (honest, _) = recording.replay(&recording.1);
    assert!(matches!(honest.ending, Ending::Passed), "{:?}", honest.reason());
    let stack = Regex::new(r"(stack=\[.*)\]").unwrap();
    let lie = r#"${1},frame={level="1",func="kernel",file="kernel.cu",line="2"}]"#;
    let (seen, _) = recording.replay(&stack.replace_all(&recording.1, lie));
    assert_eq!(seen.failed_checks, ["wrong optimised stack"]);
    assert_eq!(seen.failure_kinds(), [FailureKind::WrongAnswer]);

    let failed = Cell::from(StoredCell {
        explored: seen.explored,
        ..cell("13.2", "13.2", &["wrong optimised stack"]).into()
    });
    let signature = &Signature::all_in(&failed)[0];
    let found = reproducer::scenario("found", &recording.0, signature, &failed);
    let hidden = found.unwrap().steps.pop().unwrap().reply.hides.unwrap();
    let frame =
        |line| format!("#1  0x7f16cb7ad750 in kernel () at /proc/self/cwd/kernel.cu:{line}\n");
    assert!(hidden.is_match(&frame(2)) && !hidden.is_match(&frame(20)), "{hidden}");
}

#[rstest]
fn only_an_optimised_build_is_excused_for_its_lack_of_debug_information(
    #[values(Build::Debug, Build::Lines)] build: Build,
) {
    let (subject, hung) = (subject(1, build), cell("13.2", "13.2", &["continue"]));
    let listing = subject.listing();
    let found = reproducer::scenario("found", &listing, &Signature::all_in(&hung)[0], &hung);
    for scenario in [subject.scenario(), found.unwrap()] {
        assert_eq!(scenario.needs_only_lines(), build == Build::Lines, "{}", scenario.name);
    }
}

#[rstest]
#[case("{ print = 'threadIdx.x + v1', is = 1 }")]
#[case("{ variables = { v1 = '1' } }")]
#[case("{ print = 'threadIdx.x', is = 1 }, { device-debug-info = true }")]
fn an_optimised_build_is_not_excused_if_a_step_needs_debug_information(#[case] steps: &str) {
    let keys =
        format!("about = 'Any'\nsteps = [{{ run = true, stops = {{ on = 'device' }} }}, {steps}]");
    let listing = subject(1, Build::Lines).listing();
    assert!(!listing.scenario("any", &keys).unwrap().needs_only_lines());
}

#[test]
fn a_refused_read_is_no_evidence_against_the_back_end() {
    let answer = Regex::new(r#"(-stack-list-frames\n(?:.*\n)*?.*\^)done,value=.*"#).unwrap();
    let refusal = r#"${1}error,msg="failed to read code memory, error=CUDBG_ERROR_INTERNAL""#;
    for recording in Recording::with_values() {
        let (seen, tally) = recording.replay(&answer.replace_all(&recording.1, refusal));
        assert!(tally.unavailable > recording.replay(&recording.1).1.unavailable);
        assert!(seen.messages.iter().all(|line| !line.contains("CUDBG")), "{:?}", seen.messages);
    }
}

#[test]
fn a_program_that_fails_alone_is_not_the_debuggers_defect() {
    let recording = Recording::named("seed-13-host", 2);
    let (seen, _) = recording.replay(&recording.1.replacen(" | end", " | ", 1));
    let failed = Cell::from(StoredCell {
        outcome: Outcome::Fail,
        failed_checks: seen.failed_checks,
        ..cell("13.2", "13.2", &[]).into()
    });
    let findings = vec![Finding::new(Cause::Unknown, Distro::Other)];
    assert_eq!(failed.failed_checks(), ["run with no debugger"]);
    assert!(
        groups(&[Cell::from(StoredCell { outcome: Outcome::Fail, findings, ..failed.into() })])
            .is_empty()
    );
}

const WRONG: &str = "wrong enum in innermost frame";
const UNAVAILABLE: &str = "unavailable enum in innermost frame";

fn cell(debugger: &str, compiler: &str, checks: &[&str]) -> Cell {
    let at = Moment { line: 1, ..Moment::default() };
    let fault = |check: &&str| Fault {
        signature: check.to_string(),
        kind: if *check == WRONG { Cause::WrongValue } else { Cause::ValueUnavailable },
        at: at.clone(),
        expression: Some("v1".into()),
        wrong_lines: Vec::new(),
        expected: "1".into(),
        seen: "2".into(),
        approach: None,
        circumstances: Default::default(),
    };
    let faults = checks.iter().filter(|check| **check != "continue").map(fault).collect_vec();
    let outcome = match checks {
        [] => Outcome::Pass,
        [.., "continue"] => Outcome::Hang,
        _ => Outcome::Fail,
    };
    let stack =
        StackKey { debugger: debugger.into(), toolkit: compiler.into(), ..StackKey::default() };
    let mut cell = StoredCell::new(CellKey { stack, scenario: "seed-1".into() }, outcome, true);
    let cause =
        faults.first().filter(|_| outcome == Outcome::Fail).map_or(Cause::Unknown, |it| it.kind);
    cell.findings.extend(outcome.is_failure().then(|| Finding::new(cause, Distro::Other)));
    (cell.facts.debugger_version, cell.facts.toolkit_version) =
        (Some(debugger.into()), Some(compiler.into()));
    cell.failed_checks = checks.iter().copied().map_into().collect();
    Cell::from(StoredCell { explored: Some(Explored { faults, ..Explored::default() }), ..cell })
}

#[rstest]
#[case::no_other_stack(vec![], vec![], None)]
#[case::both_parts_changed(vec![cell("12.4", "12.4", &[])], vec![], None)]
#[case::the_debugger(vec![cell("12.4", "13.2", &[]), cell("13.2", "12.4", &[WRONG])], vec![], Some(Part::Debugger))]
#[case::the_compiler(vec![cell("12.4", "13.2", &[WRONG]), cell("13.2", "12.4", &[])], vec![], Some(Part::Compiler))]
#[case::either_cures_it(vec![cell("12.4", "13.2", &[]), cell("13.2", "12.4", &[])], vec![], None)]
#[case::one_cure_is_chance(
    vec![cell("12.4", "13.2", &[]), cell("13.2", "12.4", &[])],
    vec![cell("13.2", "12.4", &[WRONG])],
    Some(Part::Debugger)
)]
#[case::a_hang_is_no_cure(vec![cell("12.4", "13.2", &["continue"])], vec![], None)]
#[case::nor_is_a_missing_value(vec![cell("12.4", "13.2", &[UNAVAILABLE])], vec![], None)]
#[case::nor_from_a_compiler_alone(vec![cell("13.2", "12.4", &[UNAVAILABLE])], vec![], None)]
#[case::unless_every_debugger_is_fooled(
    vec![cell("13.2", "12.4", &[UNAVAILABLE]), cell("12.4", "13.2", &[WRONG])],
    vec![],
    Some(Part::Compiler)
)]
#[case::and_one_is_not(
    vec![cell("13.2", "12.4", &[UNAVAILABLE]), cell("12.4", "13.2", &[WRONG]), cell("12.9", "13.2", &[UNAVAILABLE])],
    vec![],
    None
)]
fn a_part_is_blamed_only_if_its_change_alone_is_a_cure(
    #[case] across_stacks: Vec<Cell>,
    #[case] others: Vec<Cell>,
    #[case] part: Option<Part>,
) {
    let failed = cell("13.2", "13.2", &[WRONG]);
    let (across_stacks, others) = (across_stacks.iter().collect_vec(), others.iter().collect_vec());
    let culprit = blame(&Signature::all_in(&failed)[0], &failed, &across_stacks, &others);
    assert_eq!(culprit.map(|culprit| culprit.part), part);
}

#[test]
fn the_bad_releases_lie_between_the_nearest_good_ones() {
    let checks =
        |release| if ["12.2", "12.9", "13.0"].contains(&release) { &[WRONG][..] } else { &[] };
    let cells = ["12.1", "12.2", "12.4", "12.9", "13.0", "13.1", "13.2"]
        .map(|it| cell(it, "13.2", checks(it)));
    let found =
        blame(&Signature::all_in(&cells[4])[0], &cells[4], &cells.iter().collect_vec(), &[])
            .unwrap();
    let releases = [found.last_good.unwrap(), found.first_bad, found.good_again.unwrap()];
    assert_eq!(releases.iter().join(" "), "12.4 12.9 13.1");
}

#[test]
fn failures_are_grouped_by_signature_and_the_worst_come_first() {
    let checks: [&[&str]; 4] =
        [&[UNAVAILABLE], &[WRONG, UNAVAILABLE], &[WRONG, "continue"], &[UNAVAILABLE]];
    let cells = checks.map(|checks| cell("1.0", "1.0", checks));
    let found = groups(&cells)
        .iter()
        .map(|it| format!("{} {}", it.cells.len(), it.signature))
        .collect_vec();
    assert_eq!(
        found,
        [format!("2 {WRONG}"), "1 hang in continue".into(), format!("3 {UNAVAILABLE}")]
    );
}

#[rstest]
#[case(&[WRONG, "wrong enum in innermost frame after stepping"], 1)]
#[case(&[UNAVAILABLE, "wrong enum in innermost frame after stepping"], 2)]
fn a_fault_that_also_shows_at_a_plain_stop_has_one_group(
    #[case] checks: &[&str],
    #[case] count: usize,
) {
    let cells = checks.iter().map(|check| cell("1.0", "1.0", &[check])).collect_vec();
    assert_eq!(groups(&cells).len(), count);
}

#[rstest]
#[case::the_first_shrinks(0, 1)]
#[case::the_second_shrinks(1, 2)]
#[case::none_shrinks(usize::MAX, 3)]
fn a_program_that_does_not_shrink_at_once_gives_way_to_the_next(
    #[case] lucky_round: usize,
    #[case] starts: usize,
) {
    let failed_at = |name: String, listing: &Listing, line: Option<u32>| {
        let mut failed = StoredCell { scenario: name, ..cell("13.2", "13.2", &[WRONG]).into() };
        let line = line.unwrap_or(*listing.probes.last_key_value().unwrap().0);
        failed.explored.as_mut().unwrap().faults[0].at.line = line;
        Cell::from(failed)
    };
    let cells = [0, 1, 2, 3].map(|seed| failed_at(format!("seed-{seed}"), &listing(seed), None));
    let mut case = Case::new(groups(&cells).remove(0), (1, VERSION), |_| ()).unwrap();
    let mut seeds = Vec::new();
    for round in 0..5 {
        let candidates = case.candidates(4);
        seeds.push(case.subject.seed);
        let result = |(name, listing): &(String, Listing)| match &listing.question {
            Some(it) if round == lucky_round => failed_at(name.clone(), listing, Some(it.lines[0])),
            _ => Cell::from(StoredCell {
                scenario: name.clone(),
                ..cell("13.2", "13.2", &[]).into()
            }),
        };
        case.learn(&candidates, &candidates.iter().map(result).collect_vec());
    }
    let shortest = (0..4).sorted_by_key(|seed| listing(*seed).text.len()).take(starts);
    assert_eq!(seeds.into_iter().dedup().collect_vec(), shortest.collect_vec());
    assert_eq!(case.is_short(), lucky_round < 5);
}

fn declare(id: u32, of_type: Type, initial: Initial) -> Statement {
    let variable = Variable { id, of_type, initial };
    Statement { id, action: Action::Declare { variable, shadows: None, form: Form::Local } }
}

#[rstest]
#[case::in_scope(false)]
#[case::out_of_scope(true)]
fn a_variable_is_referenced_only_if_the_pointer_to_it_is_written(#[case] is_left_out: bool) {
    let place = Place { variable: 1, part: 0 };
    let number = declare(1, Type::Scalar(Scalar::I32), Initial::Values(vec![Expression::Thread]));
    let pointer = declare(2, Type::Pointer(Scalar::I32), Initial::AddressOf(place));
    let mut body = vec![number, Statement { id: 3, action: Action::Probe(vec![place]) }];
    body.insert(if is_left_out { 0 } else { 1 }, pointer);
    let listing = write(&Program { body, parameters: Vec::new(), ..program(0) }, Build::Debug, "");
    let probed = &listing.probes.values().exactly_one().unwrap().values[0];
    assert_eq!([listing.text.contains("&v1"), probed.is_referenced], [!is_left_out; 2]);
}

#[rstest]
#[case(Scalar::U8, Scalar::I16, true)]
#[case(Scalar::U8, Scalar::I32, false)]
#[case(Scalar::U16, Scalar::I16, false)]
fn only_a_16_bit_copy_of_a_byte_is_widened(
    #[case] from: Scalar,
    #[case] to: Scalar,
    #[case] is_widened: bool,
) {
    let [source, copy] = [1, 2].map(|variable| Place { variable, part: 0 });
    let body = vec![
        declare(1, Type::Scalar(from), Initial::Values(vec![Expression::Thread])),
        declare(2, Type::Scalar(to), Initial::Values(vec![Expression::Read(source)])),
        Statement { id: 3, action: Action::Probe(vec![source, copy]) },
    ];
    let listing = write(&Program { body, parameters: Vec::new(), ..program(0) }, Build::Debug, "");
    let probed = &listing.probes.values().exactly_one().unwrap().values;
    assert_eq!(probed.iter().map(|it| it.is_widened).collect_vec(), [false, is_widened]);
}

#[rstest]
fn every_kind_of_fault_gives_a_scenario_that_loads(
    #[values(Build::Debug, Build::Lines, Build::Host)] build: Build,
) {
    let listing = subject(1, build).listing();
    let failed = cell("13.2", "13.2", &[WRONG]);
    let (signature, fault) =
        (&Signature::all_in(&failed)[0], &failed.explored.as_ref().unwrap().faults[0]);
    let (&line, probe) = listing.probes.first_key_value().unwrap();
    let expressions = probe.values.iter().map(|value| Some(value.expression.clone())).chain([None]);
    let at = Moment { line, stack: vec![line], ..fault.at.clone() };
    let steps = |due| Means::Steps { commands: vec!["next".into(), "finish".into()], due };
    let dues = [None, Some(Due::Thread), Some(Due::Visits(3)), Some(Due::Depth(2))];
    let assignment = Means::Assignment { expression: "v1".into(), value: "-1".into() };
    let means = dues.map(steps).into_iter().chain([assignment]);
    let means = means.chain((build == Build::Debug).then_some(Means::CoreDump));
    let means = means.filter(|_| build != Build::Lines);
    let approaches = means.map(|means| Some(Approach { from: at.clone(), means })).chain([None]);
    let faults =
        expressions.map(|expression| Some(Fault { expression, at: at.clone(), ..fault.clone() }));
    for (fault, approach) in faults.chain([None]).cartesian_product(approaches.collect_vec()) {
        let faults = Vec::from_iter(fault.map(|it| Fault { approach: approach.clone(), ..it }));
        let explored = Some(Explored { faults, unfinished: approach, ..Explored::default() });
        let failed = Cell::from(StoredCell { explored, ..failed.clone().into() });
        let scenario = reproducer::scenario("found", &listing, signature, &failed).unwrap();
        assert!(
            scenario
                .reproducer()
                .script
                .iter()
                .any(|it| it.contains(&format!("break {}:{line}", listing.file())))
        );
    }
}
