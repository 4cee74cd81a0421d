use warpcheck_core::binary::Damage;
use warpcheck_core::catalogue::{Cause, DamagedFile, Distro, Finding};
use warpcheck_core::model::{Cell, Outcome, Reproducer, Run, SincePass, StoredCell, Verdict};

use super::*;
use crate::sample::{self, crashed, pass};

fn render(run: &Run, cell: &Cell) -> String {
    let stored = sample::stored(run.clone());
    super::render(&Case::of(&stored, cell, None), &Attachments::default())
}

fn on_driver(version: &str, debugger: &str) -> Cell {
    let mut cell = StoredCell::from(pass(&format!("compat:{version}"), debugger, "break"));
    cell.facts.driver_version = Some(format!("{version}.45.04"));
    cell.into()
}

#[test]
fn the_nearest_pass_differs_in_one_label_and_by_the_least() {
    let bad = crashed(on_driver("595", "13.2"));
    let others = [("570", "13.2"), ("594", "12.4"), ("590", "13.2"), ("580", "13.2")];
    let run = sample::run(others.map(|(driver, gdb)| on_driver(driver, gdb)).to_vec());
    let text = render(&run, &bad);
    let rows: Vec<_> = text.lines().filter(|line| line.starts_with("| 1")).collect();
    let expected =
        ["| 13.2 | 13.2 | 595.45.04 | shows it |", "| 13.2 | 13.2 | 590.45.04 | passes |"];
    assert_eq!(rows, expected, "{text}");
    assert!(text.starts_with("# driver 595.45.04: backend-crash in break\n"), "{text}");
}

#[test]
fn a_crash_of_a_repackaged_file_is_not_laid_on_the_release() {
    let mut bad = StoredCell::from(crashed(on_driver("595", "13.2")));
    bad.facts.driver_source = Some("conda-forge compat-595".into());
    let run = sample::run(vec![on_driver("590", "13.2")]);
    let text = render(&run, &bad.clone().into());
    assert!(text.starts_with("# driver 595.45.04 (conda-forge's build): "), "{text}");

    let package = bad.facts.driver_source.clone();
    bad.findings[0].blame_package(DamagedFile {
        file: "libcudadebugger.so".into(),
        package,
        damage: Damage::MovedSection { section: "table".into() },
    });
    let text = render(&run, &bad.into());
    assert!(
        text.starts_with("# conda-forge compat-595 has a damaged libcudadebugger.so\n"),
        "{text}"
    );
    assert!(text.contains("patchelf moved the section table") && !text.contains("cures"), "{text}");
}

#[test]
fn the_newest_release_that_shows_the_fault_is_reported() {
    let failing = |version: &str, verdict| {
        let mut cell = StoredCell { verdict, ..crashed(pass("host", version, "break")).into() };
        cell.facts.debugger_version = Some(version.into());
        Cell::from(cell)
    };
    let verdicts = [("12.4", Verdict::New), ("12.10", Verdict::Known), ("12.9", Verdict::New)];
    let run = sample::run(verdicts.map(|(version, verdict)| failing(version, verdict)).to_vec());
    let chosen = choose(&run, &Choice { cell: None, cause: None }).unwrap();
    assert_eq!(chosen.stack.debugger, "12.10");
}

#[test]
fn a_crash_of_the_server_is_not_called_one_of_cuda_gdb() {
    let cell = Cell::from(StoredCell {
        findings: vec![Finding::new(Cause::DebuggerCrash, Distro::Other)],
        reason: Some(
            "serve: expected an answer, but saw cuda-gdbserver end with signal SIGSEGV".into(),
        ),
        ..crashed(pass("host", "12.4", "serve")).into()
    });
    let text = render(&sample::run(vec![cell.clone()]), &cell);
    assert!(text.starts_with("# cuda-gdbserver 12.4") && !text.contains("itself"), "{text}");
}

#[test]
fn a_fault_of_the_sanitizer_is_reported_under_its_own_version() {
    let findings = vec![Finding::new(Cause::SanitizerBroken, Distro::Other)];
    let mut cell =
        StoredCell { findings, ..crashed(pass("host", "12.4", "sanitizer-memcheck")).into() };
    cell.facts.sanitizer_version = Some("2024.1.1.0".into());
    let cell = Cell::from(cell);
    let text = render(&sample::run(vec![cell.clone()]), &cell);
    assert!(text.starts_with("# compute-sanitizer 2024.1.1.0 with"), "{text}");
}

#[test]
fn no_name_is_left_and_the_script_is_whole() {
    let mut cell = StoredCell::from(crashed(pass("package:/home/mvk/a.deb", "13.2", "break")));
    cell.stack.runner = "node-17".into();
    cell.stack.arch = "sm_90; reboot".into();
    cell.findings[0].evidence.push("mvk may not open /dev/nvidia0 on node-17".into());
    let cell = Cell::from(cell);
    let mut run = sample::run(vec![cell.clone()]);
    let script = vec!["print y[0]@4".into()];
    run.scenarios.insert("break".into(), Reproducer { script, ..Default::default() });
    let text = render(&run, &cell);
    assert!(!text.contains("mvk") && !text.contains("node-17"), "{text}");
    assert!(text.contains("```gdb\nprint y[0]@4\n```") && text.contains("ARCH=sm_80\n"), "{text}");
}

#[test]
fn a_cell_is_chosen_by_id_scenario_or_cause() {
    let run = sample::mixed();
    let chosen = |cell, cause| choose(&run, &Choice { cell, cause }).ok().map(Cell::key);
    let hang = pass("host", "12.2", "step").key();
    let id = hang.id();
    assert_eq!(chosen(Some(&id), None), Some(hang.clone()));
    assert_eq!(chosen(Some("step"), Some(Cause::DebuggerTooOld)), Some(hang));
    assert_eq!(chosen(Some("break"), None).unwrap().stack.driver, "compat:595");
    assert_eq!(chosen(Some("two-gpus"), None), None);
    assert_eq!(chosen(None, None).unwrap().stack.driver, "compat:595");
}

#[test]
fn hosts_that_share_a_key_have_ids_of_their_own() {
    let hosts = ["580", "595"].map(|it| sample::on(it, crashed(pass("host", "13.2", "break"))));
    let run = sample::run(hosts.to_vec());
    let second = format!("{}-2", hosts[1].key().id());
    let chosen = choose(&run, &Choice { cell: Some(&second), cause: None });
    assert_eq!(chosen.unwrap().facts, hosts[1].facts);
}

#[test]
fn blocked_cells_are_neither_counted_nor_reported() {
    let blocker = crashed(pass("host", "13.2", "z-first"));
    let reason = Some("not run: blocked by the failure of z-first".into());
    let blocked =
        Cell::from(StoredCell { reason, ..crashed(pass("host", "13.2", "a-later")).into() });
    let run = sample::run(vec![blocked, blocker, pass("host", "13.2", "host-only")]);
    for cell in [None, Some("a-later")] {
        let text = render(&run, choose(&run, &Choice { cell, cause: None }).unwrap());
        assert!(
            text.contains("in z-first\n") && text.contains("fails 1 of the 2 scenarios"),
            "{text}"
        );
    }
}

#[test]
fn a_prebuilt_program_names_no_toolkit() {
    let mut cell = StoredCell::from(crashed(pass("host", "12.4", "mine")));
    cell.facts.toolkit_source = Some("a prebuilt program".into());
    let cell = Cell::from(cell);
    let mut run = sample::run(vec![cell.clone()]);
    run.scenarios.insert("mine".into(), Reproducer::default());
    let text = render(&run, &cell);
    assert!(!text.contains("13.2") && text.contains("| 12.4 | not used |"), "{text}");
    assert_eq!(text.matches("nvcc").count(), 1, "only the table's head has it: {text}");
    assert!(text.contains("The program is prebuilt"), "{text}");
}

#[test]
fn the_reproducer_holds_no_private_text() {
    let mut cell = StoredCell::from(crashed(pass("host", "13.2", "mine")));
    cell.findings[0].evidence.push("the server refused hunter2hunter2".into());
    let cell = Cell::from(cell);
    let reproducer = Reproducer {
        about: "Read what kbrandt saw".into(),
        sources: [("k.cu".into(), "// By kbrandt\nint x = threadIdx.x/32;".into())].into(),
        build: vec!["nvcc -I/nfs/people/kbrandt/include -DAPI_KEY=k3y k.cu".into()],
        script: [
            "set environment CUDA_COREDUMP_FILE=gpu.core",
            "set environment LOGIN=hunter2hunter2",
            "set environment PIN=a 'b",
            r#"shell env 'LOGIN=hunter2hunter2' "PIN=a 'b" ./k &"#,
        ]
        .map(String::from)
        .to_vec(),
        debug: "cuda-gdb --args ./k /data/acme/in.bin db7.acme.internal ftp://me:pw@files/t0ken"
            .into(),
        ..Reproducer::default()
    };
    let mut run = sample::run(vec![cell.clone()]);
    run.scenarios.insert("mine".into(), reproducer);
    let text = render(&run, &cell);
    for private in ["kbrandt", "hunter2", "a 'b", "k3y", "acme", "db7", "me:pw", "t0ken"] {
        assert!(!text.contains(private), "{private} is in {text}");
    }
    for needed in ["=gpu.core", "LOGIN=VALUE", "int x = threadIdx.x/32;", "/in.bin"] {
        assert!(text.contains(needed), "{needed} is not in {text}");
    }
}

#[rstest::rstest]
fn a_cause_in_the_users_own_code_is_not_sent_to_a_vendor(
    #[values(Cause::ProgramFailed, Cause::ScenarioMismatch)] cause: Cause,
) {
    let finding = Finding::new(cause, Distro::Other).because("cannot open input.dat");
    let own = Cell::from(StoredCell {
        findings: vec![finding.clone()],
        ..crashed(pass("host", "13.2", "a-own")).into()
    });
    let any = Choice { cell: None, cause: None };
    let refusal = choose(&sample::run(vec![own.clone()]), &any).unwrap_err().to_string();
    assert!(refusal.contains(&format!("your own program or scenario ({cause})")), "{refusal}");

    let mut other = StoredCell::from(crashed(pass("host", "13.2", "other")));
    other.findings.push(finding);
    let other = Cell::from(other);
    let run = sample::run(vec![own.clone(), other]);
    let text = render(&run, choose(&run, &any).unwrap());
    assert!(
        text.contains("backend-crash in other") && text.contains("1 of the 1 scenario"),
        "{text}"
    );
    for text in [text, render(&run, &own)] {
        assert!(!text.contains("input.dat") && !text.contains(&cause.to_string()), "{text}");
    }
}

#[rstest::rstest]
#[case::a_variable_was_added(Outcome::Fail, Cause::NoDevice, SincePass::Scenario, false)]
#[case::it_now_waits(Outcome::Hang, Cause::Unknown, SincePass::Scenario, false)]
#[case::no_edit_excuses_a_crash(Outcome::Crash, Cause::DebuggerCrash, SincePass::Scenario, true)]
#[case::after_an_upgrade(Outcome::Hang, Cause::Unknown, SincePass::Tools, true)]
#[case::built_without_its_flags(Outcome::Fail, Cause::NoDeviceDebugInfo, SincePass::Tools, false)]
fn what_a_users_edit_may_have_caused_is_not_sent_to_a_vendor(
    #[case] outcome: Outcome,
    #[case] cause: Cause,
    #[case] changed: SincePass,
    #[case] is_sent: bool,
) {
    let cell = StoredCell {
        outcome,
        findings: vec![Finding::new(cause, Distro::Other)],
        is_users_scenario: true,
        changed_since_pass: Some(changed),
        ..crashed(pass("host", "13.2", "mine")).into()
    };
    let run = sample::run(vec![cell.into()]);
    assert_eq!(choose(&run, &Choice { cell: None, cause: None }).is_ok(), is_sent);
}
