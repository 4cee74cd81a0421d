//! Loading the back end, which is the only time that a package's code runs.

use rstest::rstest;

use super::check;
use super::make::{Format::*, PLAIN, Recipe};
use super::stage::{ENTRY_POINTS, Stage, VERSION};
use crate::common::{Ran, cache};

#[rstest]
#[case::aborts(r#"fputs("out of order", stderr); abort();"#, &["SIGABRT", "out of order"])]
#[case::faults("*(volatile int *)0 = 1;", &["SIGSEGV"])]
#[case::exits_well("exit(0);", &["exit status: 0"])]
fn a_load_that_does_not_return_is_a_crash(#[case] statements: &str, #[case] evidence: &[&str]) {
    let stage = Stage::healthy("lib").with_backend_that(statements);
    let ran = check(&[&stage.root()], &[]).finds(&["backend-crash"]);
    evidence.iter().fold(ran, |ran, text| ran.says(text));
    check(&[&stage.root()], &["--no-load"]).finds(&[]).lists("not_checked", "--no-load");
}

#[test]
fn a_load_has_a_deadline() {
    let stage = Stage::healthy("lib").with_backend_that("for (;;) pause();");
    check(&[&stage.root()], &["--load-timeout", "3s"]).finds(&["backend-crash"]).says("within 3s");
}

#[test]
fn what_the_back_end_prints_stays_out_of_the_output() {
    let stage =
        Stage::healthy("lib").with_backend_that(r#"write(1, "{", 1); write(2, "hello", 5);"#);
    check(&[&stage.root()], &[]).finds(&[]);
    let ran = stage.project.warpcheck(&["check-package", "root"]).exits(0).says("No finding.");
    assert!(ran.stderr.is_empty() && !ran.stdout.contains("hello"), "{ran:?}");
}

#[test]
fn a_symbol_that_nothing_defines_stops_the_load() {
    let source = format!("{ENTRY_POINTS} void absent(void); void call(void) {{ absent(); }}");
    let stage = Stage::healthy("lib").with_backend(VERSION, &source, "");
    check(&[&stage.root()], &[])
        .finds(&["backend-missing/dependency-missing"])
        .says("symbol: absent");
}

#[test]
fn a_back_end_for_a_newer_c_library_is_not_checked() {
    let stage = Stage::healthy("lib").with_backend_that("getpid();");
    let stage =
        stage.then(r"sed -i --follow-symlinks 's/GLIBC_2\./GLIBC_9./g' libcudadebugger.so.1");
    check(&[&stage.root()], &[]).finds(&[]).lists("not_checked", "GLIBC_9.");
}

#[test]
fn the_load_cannot_write_outside_or_else_says_so() {
    let stage = Stage::healthy("lib");
    let mark = stage.project.root.join("mark");
    let stage = stage.with_backend_that(&format!(r#"fopen("{mark}", "w");"#));
    let ran = check(&[&stage.root()], &[]).finds(&[]);
    let namespaces = Ran::of(&duct::cmd!("unshare", "-Urmpf", "true")).code == Some(0);
    assert_eq!(mark.exists(), !namespaces);
    assert_eq!(ran.stdout.contains("no sandbox"), !namespaces);
}

#[test]
fn the_hosts_back_end_does_not_stand_in() {
    let host = Stage::healthy(".");
    let stage = Stage::healthy("lib").with_backend_that("abort();");
    let command = stage.project.command(&["check-package", "--json", "root"]);
    Ran::of(&command.env("LD_LIBRARY_PATH", host.root())).finds(&["backend-crash"]);
}

#[test]
fn no_script_runs_and_no_file_is_left() {
    let stage = Stage::healthy(Deb.lib());
    let work = &stage.project.root;
    let script = format!("touch {work}/libs.ran");
    fs_err::create_dir(work.join("tmp")).unwrap();
    let flat = Stage::healthy(".");
    for package in [stage.pack_as(Deb, Recipe { script: &script, ..PLAIN }), flat.pack(Run)] {
        let command = stage.project.command(&["check-package", package.as_str()]);
        Ran::of(&command.env("TMPDIR", work.join("tmp"))).exits(0);
        assert!(!package.with_extension("ran").exists());
    }
    assert_eq!(fs_err::read_dir(work.join("tmp")).unwrap().count(), 0);
}

/// No kernel module serves the stand-in's version, so this holds with a GPU too.
#[test]
fn a_live_proof_that_cannot_run_is_not_a_pass() {
    let stage = Stage::empty("lib").with_libcuda("999.1").with_backend("999.1", ENTRY_POINTS, "");
    let live = || {
        stage
            .project
            .command(&["check-package", "--json", "--live", "root"])
            .env("WARPCHECK_CACHE", cache())
    };
    let ran = Ran::of(&live()).exits(4).lists("not_checked", "the live proof");
    assert_eq!(ran.json()["live"]["passed"], 0);

    fs_err::remove_file(stage.root().join("lib/libcudadebugger.so.1")).unwrap();
    Ran::of(&live()).exits(1).says("backend-missing");
}
