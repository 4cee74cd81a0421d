//! Packages of cuda-gdb and compute-sanitizer, with small stand-ins for the programs.

use rstest::rstest;

use super::check;
use super::make::{Format, Format::*, PLAIN, Recipe};
use super::stage::Stage;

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
        self.project.write("program.c", source);
        self.rebuilt(name, flags)
    }

    /// Adds a stand-in for cuda-gdb that runs `first` at its start, and `last` at its exit.
    pub fn with_debugger(self, name: &str, first: &str, last: &str) -> Self {
        self.project.write("statements.h", format!("#define FIRST {first}\n#define LAST {last}\n"));
        self.project.write("program.c", include_str!("debugger.c"));
        self.rebuilt(name, "")
    }

    /// Links the last program again, with `flags`.
    fn rebuilt(self, name: &str, flags: &str) -> Self {
        self.then(&format!("cc -w $WORK/program.c -Wl,--no-as-needed {flags} -o {name}"))
    }
}

#[rstest]
fn a_wrappers_choices_must_exist(#[values(Deb, Rpm, Conda, Folder)] format: Format) {
    let stage = Stage::empty("usr/bin").with_debugger("cuda-gdb-minimal", "", "");
    stage.project.write("root/usr/bin/cuda-gdb", WRAPPER);
    let stage = stage.then("chmod 755 cuda-gdb; cp cuda-gdb-minimal cuda-gdb-python3.12-tui");
    let ran = check(&[&stage.pack(format)], &["--strict"]).finds(&[]);
    assert_eq!(ran.json()["programs"].to_string().matches(r#""works":true"#).count(), 2);

    let stage = stage.then("rm cuda-gdb-minimal");
    check(&[&stage.pack(format)], &[])
        .finds(&["debugger-not-found"])
        .says("cuda-gdb-minimal, which");
}

#[test]
fn a_programs_libraries_are_shipped_or_declared() {
    let stage = Stage::empty("usr/bin").with("libhelper", "1.0", "int helper;", "");
    let stage = stage.with_debugger("cuda-gdb", "", "").rebuilt("cuda-gdb", "./libhelper.so.1");
    let stage = stage.then("mkdir ../lib; mv libhelper* ../lib");
    check(&[&stage.pack(Deb)], &["--strict"]).finds(&[]);

    let stage = stage.then("rm ../lib/*");
    check(&[&stage.pack(Deb)], &[]).finds(&["debugger-missing-library"]);
    let declared = stage.pack_as(Deb, Recipe { requires: &["libhelper1"], ..PLAIN });
    check(&[&declared], &[]).finds(&[]).lists("not_checked", "libhelper.so.1 is not in the set");
}

#[rstest]
#[case::aborts("abort();", "debugger-crash", "SIGABRT")]
#[case::aborts_in_its_code_for_ptrace(
    r#"fputs("linux-ptrace.c: ptrace: Operation not permitted\n", stderr); abort();"#,
    "debugger-crash",
    "linux-ptrace.c"
)]
#[case::aborts_with_the_loaders_words(
    r#"fputs("version `GLIBC_2.99' not found\n", stderr); abort();"#,
    "debugger-crash",
    "GLIBC_2.99"
)]
#[case::does_nothing("exit(0);", "debugger-crash", "exit code 0 before it had done its job")]
#[case::has_no_modules(
    r#"puts("Could not load the Python gdb module from `/x'.");"#,
    "debugger-python",
    "Could not load"
)]
fn a_debugger_must_stop_a_program(
    #[case] statements: &str,
    #[case] cause: &str,
    #[case] says: &str,
) {
    let stage = Stage::healthy(Deb.lib()).with_debugger("cuda-gdb", statements, "");
    let package = stage.then("mkdir $ROOT/usr/bin; mv cuda-gdb $ROOT/usr/bin");
    let package = package.pack(Deb);
    let ran = check(&[&package], &[]).finds(&[cause]).says(says);
    assert_eq!(ran.json()["drivers"][0]["backend_loads"], true);
    check(&[&package], &["--no-load"]).finds(&[]).lists("not_checked", "cuda-gdb runs: --no-load");
}

#[test]
fn a_debugger_must_not_crash_as_it_exits() {
    let stage = Stage::empty("bin").with_debugger("cuda-gdb", "", "abort();");
    check(&[&stage.pack(Conda)], &[]).finds(&["debugger-crash"]).says("SIGABRT");
}

#[test]
fn a_program_with_the_loader_of_its_build_machine_cannot_start() {
    let stage = Stage::empty("usr/bin").with_debugger("cuda-gdb", "", "");
    let stage = stage.rebuilt("cuda-gdb", "-Wl,--dynamic-linker=/build/lib/ld.so");
    check(&[&stage.pack(Deb)], &[]).finds(&["debugger-not-found"]).says("/build/lib/ld.so");
}

#[test]
fn a_shipped_library_that_is_too_old_is_not_this_machines_fault() {
    let stage = Stage::empty("usr/bin");
    let library = |stage: Stage, version: &str| {
        stage.project.write("versions", format!("{version} {{ *; }};"));
        stage.with("libhelper", "1.0", "void help(void) {}", "-Wl,--version-script=$WORK/versions")
    };
    let stage = library(stage, "GLIBCXX_3.4.30").with_program(
        "cuda-gdb",
        "void help(); help();",
        "./libhelper.so.1",
    );
    let stage = library(stage, "GLIBCXX_3.4").then("mkdir ../lib; mv libhelper* ../lib");
    check(&[&stage.pack(Deb)], &[]).exits(1).says("GLIBCXX_3.4.30");
}

#[test]
fn a_programs_package_must_be_installable() {
    let stage = Stage::empty("usr/bin").with_debugger("cuda-gdb", "", "");
    let foreign = stage.pack_as(Deb, Recipe { architecture: "s390x", ..PLAIN });
    check(&[&foreign], &[]).finds(&["package-broken"]).says("in a package for s390x");
    let data = Stage::empty("usr/share");
    let files = [
        stage.pack_as(Deb, Recipe { requires: &["data (<< 500)"], ..PLAIN }),
        data.pack_as(Deb, Recipe { name: "data", ..PLAIN }),
    ];
    check(&[&files[0], &files[1]], &[]).finds(&["package-broken"]).says("requires data (<< 500)");
}

#[test]
fn a_program_cannot_write_to_this_machine() {
    let stage = Stage::empty("bin");
    let mark = stage.project.root.join("mark");
    let stage = stage.with_debugger("cuda-gdb", &format!(r#"fopen("{mark}", "w");"#), "");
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

#[rstest]
#[case::sound("", &[], "\"reads_device_code\": true")]
#[case::dies_of_a_core("dies_of_a_core = 1", &["debugger-crash"], "on a stored stop")]
#[case::reads_another_value(r#"scaled = "19""#, &["wrong-value"], "on a stored stop")]
#[case::lacks_its_tools(r#"code = """#, &["disassembler-missing"], "cuobjdump and nvdisasm")]
fn a_debugger_must_read_device_code(
    #[case] first: &str,
    #[case] expected: &[&str],
    #[case] evidence: &str,
) {
    let stage = Stage::empty("usr/bin").with_debugger("cuda-gdb", first, "");
    check(&[&stage.pack(Deb)], &[]).finds(expected).says(evidence);
}

#[test]
fn a_disassembler_may_be_declared() {
    let stage = Stage::empty("usr/bin").with_debugger("cuda-gdb", r#"code = """#, "");
    let requires = &["cuda-cuobjdump-13-2", "cuda-nvdisasm-13-2"];
    let package = stage.pack_as(Deb, Recipe { requires, ..PLAIN });
    check(&[&package], &[]).finds(&[]).lists("not_checked", "disassembles");
}
