//! Wrapper scripts, which must start and lead to a build that works.

use rstest::rstest;

use super::check;
use super::make::{Format, Format::*, PLAIN, Recipe};
use super::stage::Stage;

const STARTS_IT: &str = r#"exec "$(dirname "$(readlink -f "$0")")/cuda-gdb-minimal" "$@""#;

fn wrapped(script: &str) -> Stage {
    let stage = Stage::empty("usr/bin").with_debugger("cuda-gdb-minimal", "", "");
    stage.project.write("root/usr/bin/cuda-gdb", script.replace("START", STARTS_IT));
    stage.then("chmod 755 cuda-gdb")
}

#[rstest]
#[case::crlf("#!/bin/sh\r\nSTART\r\n", "carriage return")]
#[case::crlf_after_the_first_line("#!/bin/sh\nset -e\r\nSTART", "cuda-gdb ended with exit code")]
#[case::builders_interpreter("#!/build/env/bin/bash\nSTART", "`/build/env/bin/bash` is neither")]
#[case::undeclared_language("#!/usr/bin/env fish\nSTART", "`/usr/bin/fish` is neither")]
#[case::two_words_for_env("#!/usr/bin/env bash -e\nSTART", "is neither")]
#[case::syntax("#!/bin/sh\nif then fi (\nSTART", "cannot be read by its shell")]
#[case::bash_syntax_for_dash("#!/bin/sh\nall=(a b)\nSTART", "cannot be read by its shell")]
#[case::builders_settings("#!/bin/sh\n. /build/env.sh\nSTART", "/build/env.sh")]
#[case::unset_variable("#!/bin/bash -u\necho $CUDA_ROOT\nSTART", "CUDA_ROOT")]
#[case::undeclared_command("#!/bin/sh -e\npython3 -V\nSTART", "exit code 127")]
#[case::ends_early("#!/bin/sh\nexit 0\nSTART", "exit code 0 before")]
#[case::drops_its_arguments("#!/bin/sh\n\"${0%/*}/cuda-gdb-minimal\"", "exit code 1")]
fn a_wrapper_that_does_not_lead_to_its_build_is_a_finding(#[case] script: &str, #[case] why: &str) {
    check(&[&wrapped(script).pack(Deb)], &[]).finds(&["debugger-not-found"]).says(why);
}

#[rstest]
#[case(Deb, "#!/bin/sh -e\nSTART")]
#[case(Deb, "#!/usr/bin/env bash\nexport LD_LIBRARY_PATH=/opt/lib\nSTART")]
#[case(Rpm, "#!/bin/sh\nall=(a b)\nSTART")]
#[case(Conda, "#! /bin/bash\nshopt -s extglob\ncase $1 in +(x)) exit 1 ;; esac\nSTART")]
#[case(Tar, "#!/bin/sh\nset -e\n. \"${0%/*}/../share/settings.sh\"\nSTART")]
fn a_sound_wrapper_passes(#[case] format: Format, #[case] script: &str) {
    let stage = wrapped(script).then("mkdir ../share; echo 'uname >&2' > ../share/settings.sh");
    check(&[&stage.pack(format)], &["--strict"]).finds(&[]);
}

#[test]
fn a_wrapper_that_needs_a_declared_program_is_not_checked() {
    let stage = wrapped("#!/bin/sh -e\npython3 -V\nSTART");
    let package = stage.pack_as(Deb, Recipe { requires: &["python3"], ..PLAIN });
    check(&[&package], &[]).finds(&[]).lists("not_checked", "it may need python3");
}

#[test]
fn a_wrapper_is_read_even_if_its_build_cannot_run_here() {
    let stage = wrapped("#!/bin/sh\nif then fi (\nSTART");
    let stage = stage.then(r"sed -i 's/GLIBC_2\./GLIBC_9./g' cuda-gdb-minimal");
    check(&[&stage.pack(Deb)], &[]).finds(&["debugger-not-found"]).lists("not_checked", "GLIBC_9.");
}
