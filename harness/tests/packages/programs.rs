//! Packages of cuda-gdb and compute-sanitizer, with small stand-ins for the programs.

use rstest::rstest;

use super::check;
use super::make::{Format, Format::*, PLAIN, Recipe};
use super::stage::Stage;

/// What a cuda-gdb with no Python prints when it stops a program.
const STOPS: &str =
    r#"puts("Breakpoint 1, _exit ()\nPython scripting is not supported\nexited normally");"#;
const WRAPPER: &str = r#"#!/bin/sh
# Picks a build, as in cuda-gdb-python2-tui.
here=$(dirname "$0")
case $(python3 -V) in *3.12*) exec "$here/cuda-gdb-python3.12-tui" "$@" ;; esac
exec "${here}"/cuda-gdb-minimal "$@""#;

impl Stage {
    /// Adds a program that runs `statements`.
    fn with_program(self, name: &str, statements: &str, flags: &str) -> Self {
        let source =
            format!("#include <stdio.h>\n#include <stdlib.h>\nint main() {{ {statements} }}");
        let source = self.project.write("program.c", source);
        self.then(&format!("cc -w {source} -Wl,--no-as-needed {flags} -o {name}"))
    }
}

#[rstest]
fn a_wrappers_choices_must_exist(#[values(Deb, Rpm, Conda, Folder)] format: Format) {
    let stage = Stage::empty("usr/bin").with_program("cuda-gdb-minimal", STOPS, "");
    stage.project.write("root/usr/bin/cuda-gdb", WRAPPER);
    let stage = stage.then("chmod 755 cuda-gdb; cp cuda-gdb-minimal cuda-gdb-python3.12-tui");
    let ran = check(&[&stage.pack(format)], &["--strict"]).finds(&[]);
    assert_eq!(ran.json()["programs"].to_string().matches("true").count(), 2);

    let stage = stage.then("rm cuda-gdb-minimal");
    check(&[&stage.pack(format)], &[])
        .finds(&["debugger-not-found"])
        .says("cuda-gdb-minimal, which");
}

#[test]
fn a_programs_libraries_are_shipped_or_declared() {
    let stage = Stage::empty("usr/bin").with("libhelper", "1.0", "int helper;", "");
    let stage = stage.with_program("cuda-gdb", STOPS, "./libhelper.so.1");
    let stage = stage.then("mkdir ../lib; mv libhelper* ../lib");
    check(&[&stage.pack(Deb)], &["--strict"]).finds(&[]);

    let stage = stage.then("rm ../lib/*");
    check(&[&stage.pack(Deb)], &[]).finds(&["debugger-missing-library"]);
    let declared = stage.pack_as(Deb, Recipe { requires: &["libhelper1"], ..PLAIN });
    check(&[&declared], &[]).finds(&[]).lists("not_checked", "libhelper.so.1 is not in the set");
}

#[rstest]
#[case::aborts("abort();", "debugger-crash", "SIGABRT")]
#[case::does_nothing("", "debugger-crash", "exit code 0 before it had done its job")]
#[case::has_no_modules(
    r#"puts("Could not load the Python gdb module from `/x'.\nBreakpoint 1, \nexited normally");"#,
    "debugger-python",
    "Could not load"
)]
fn a_debugger_must_stop_a_program(
    #[case] statements: &str,
    #[case] cause: &str,
    #[case] says: &str,
) {
    let stage = Stage::healthy(Deb.lib()).with_program("cuda-gdb", statements, "");
    let package = stage.then("mkdir $ROOT/usr/bin; mv cuda-gdb $ROOT/usr/bin");
    let package = package.pack(Deb);
    let ran = check(&[&package], &[]).finds(&[cause]).says(says);
    assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);
    check(&[&package], &["--no-load"]).finds(&[]).lists("not_checked", "cuda-gdb runs: --no-load");
}

#[test]
fn a_program_cannot_write_to_this_machine() {
    let stage = Stage::empty("bin");
    let mark = stage.project.root.join("mark");
    let stage = stage.with_program("cuda-gdb", &format!(r#"fopen("{mark}", "w"); {STOPS}"#), "");
    let ran = check(&[&stage.pack(Conda)], &[]).finds(&[]);
    assert_eq!(mark.exists(), ran.stdout.contains("with no sandbox"));
}

#[test]
fn the_sanitizer_needs_the_library_that_it_injects() {
    let stage =
        Stage::empty("tool").with_program("compute-sanitizer", r#"puts("Compute Sanitizer");"#, "");
    check(&[&stage.pack(Conda)], &[])
        .finds(&["sanitizer-broken"])
        .says("libsanitizer-collection.so");
    let stage = stage.then("cc -shared -xc /dev/null -o libsanitizer-collection.so");
    check(&[&stage.pack(Conda)], &["--strict"]).finds(&[]);
    let stage = stage.then("chmod 644 compute-sanitizer");
    check(&[&stage.pack(Conda)], &[]).finds(&["sanitizer-broken"]).says("mode 0644");
}
