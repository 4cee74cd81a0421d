//! Files that real patchelf has changed. A finding must come exactly when the file no longer works.

use camino::Utf8PathBuf;
use rstest::rstest;
use warpcheck_core::binary::Damage;

use super::check;
use super::stage::{BACKEND_FILE, ENTRY_POINTS, Stage, VERSION, shell};
use crate::common::{Project, checkout};

/// `all.sh` installs it.
fn patchelf() -> Utf8PathBuf {
    checkout("target/patchelf/bin/patchelf")
}

fn patched_backend(flags: &str, is_at_start: bool) -> Stage {
    let script = checkout("harness/tests/packages/moved_section.ld");
    let flags = if is_at_start { format!("{flags} -Wl,-T,{script}") } else { flags.to_owned() };
    Stage::healthy("lib")
        .with_backend(VERSION, include_str!("moved_section.c"), &flags)
        .then(&format!("{} --set-rpath '$ORIGIN/../lib' {BACKEND_FILE}", patchelf()))
}

#[rstest]
fn a_moved_section_that_the_code_reads_is_damage(
    #[values("-DBY_POINTER", "-DBY_OPERAND")] flags: &str,
) {
    let stage = patched_backend(flags, true);
    let ran = check(&[&stage.root()], &[]).finds(&["backend-crash"]).says("SIGABRT");
    assert_eq!(ran.json()["findings"][0]["damaged"]["damage"]["section"], "descriptors");
    check(&[&stage.root()], &["--no-load"])
        .finds(&["package-broken"])
        .says("patchelf moved the section descriptors");
}

#[rstest]
#[case::the_section_stays("-DBY_POINTER", false)]
#[case::nothing_reads_the_moved_section("", true)]
fn a_library_that_survives_is_no_finding(#[case] flags: &str, #[case] is_at_start: bool) {
    let ran = check(&[&patched_backend(flags, is_at_start).root()], &[]).finds(&[]);
    assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);
}

#[test]
fn damage_is_found_in_a_library_that_no_check_loads() {
    let stage = patched_backend("-DBY_POINTER", true)
        .then(&format!("mv {BACKEND_FILE} libother.so.1"))
        .with_backend(VERSION, ENTRY_POINTS, "");
    check(&[&stage.root()], &[]).finds(&["package-broken"]).says("a damaged libother.so.1");
}

#[test]
fn a_waiver_of_the_crash_covers_its_damage() {
    let stage = patched_backend("-DBY_POINTER", true);
    let waiver = "[[waiver]]\ncause = 'backend-crash'\nreason = 'reported'";
    let waivers = stage.project.write("waivers.toml", waiver);
    check(&[&stage.root()], &["--waivers", waivers.as_str()]).finds(&[]);
}

/// The length of the run path decides where the dynamic section ends, and so whether it shares a
/// page with the code.
#[test]
fn a_program_is_called_damaged_exactly_if_it_no_longer_starts() {
    let project = Project::new();
    project.write("main.c", "int main(void) { return 0; }");
    shell(&project.root, "cc -no-pie -Wl,-z,noseparate-code main.c -o sound");
    let mut crashes = 0;
    let lengths = (100..5000).step_by(100);
    for length in lengths.clone() {
        let run_path = "x".repeat(length);
        let script = format!("cp sound patched; {} --set-rpath /{run_path} patched", patchelf());
        shell(&project.root, &script);
        let program = project.root.join("patched");
        let starts = duct::cmd!(program.as_std_path()).unchecked().run().unwrap().status.success();
        assert_eq!(Damage::of(&program).is_none(), starts, "a run path of {length} bytes");
        crashes += usize::from(!starts);
    }
    assert!(0 < crashes && crashes < lengths.count(), "{crashes} crashes");
}
