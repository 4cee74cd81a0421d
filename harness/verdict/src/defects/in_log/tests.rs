//! Logs of what only a live program shows. `harness/tests/explain` has real debuggers read stored stops.

use rstest::rstest;

use super::*;
use crate::defects::all;

const STOP: &str = "\
[Switching focus to CUDA kernel 0, grid 1, block (0,0,0), thread (5,0,0), device 0, sm 0, warp 0, lane 5]
CUDA thread hit Breakpoint 1, relax (x=1) at solver.cu:11
11\t  double s = square(x);
";
const UP: &str = "\
(cuda-gdb) up
#1  0x00007fffd7267a10 in sweep<<<(32,1,1),(128,1,1)>>> (x=0x7fffd7e00000, step=0.5) at solver.cu:22
22\t  double residual = relax(x[i]);
";
const SERVER_CRASH: &str = "$ cuda-gdbserver :2345 ./scan\nSegmentation fault (core dumped)\n";

fn report(release: &str, lines: &[&str]) -> LogReport {
    let banner =
        if release.is_empty() { String::new() } else { format!("NVIDIA (R) cuda-gdb {release}\n") };
    explain(all(), (banner + &lines.concat()).as_bytes()).unwrap().unwrap()
}

#[rstest]
#[case("bit-field-assignment-fails", "13.2", "12.4", &[STOP, "(cuda-gdb) set variable flags.low = 1\nCannot access memory at address 0xfffdc0\n"])]
#[case("caller-assignment-fails", "13.0", "12.4", &[STOP, UP, "(cuda-gdb) p tolerance = 1\nCannot access memory at address 0xfffd98\n"])]
#[case("first-core-disassembly-fails", "13.1", "13.2", &["Opening GPU coredump: a.core\n(cuda-gdb) x/i $errorpc\nCannot disassemble instruction\n"])]
#[case("raw-write-lost", "13.1", "13.2", &[STOP, "(cuda-gdb) set *(int *) 0x7fffd7e00000 = 4\n"])]
#[case("raw-write-lost", "13.1", "13.2", &[STOP, "(cuda-gdb) p name\n$1 = 0x7fffd7e00000 \"\"\n"])]
#[case("generic-reads-fail", "12.4", "12.9", &[STOP, "(cuda-gdb) p *(int *) 0x7fffd7e00000\n$1 = 0\n"])]
#[case("step-moves-focus", "12.9", "13.0", &[STOP, "(cuda-gdb) step\n[Switching focus to CUDA kernel 0, grid 1, block (0,0,0), thread (0,0,0)]\n"])]
#[case("step-moves-focus", "12.9", "13.0", &["3-cuda-focus-switch thread (6,0,0)\n3^done,CudaFocus={threadIdx=\"(6,0,0)\"}\n5-exec-step\n*stopped,CudaFocus={device=\"0\",threadIdx=\"(0,0,0)\"}\n"])]
#[case("core-frame-by-name-crashes", "12.4", "12.9", &["Opening GPU coredump: a.core\n(cuda-gdb) f function hold\nFatal signal: Segmentation fault\n"])]
#[case("line-break-in-host-code", "12.6", "13.2", &["(cuda-gdb) br k.cu:13\nBreakpoint 1 at 0xb367: file k.cu, line 20.\n(cuda-gdb) r\nBreakpoint 1, main () at k.cu:20\n"])]
#[case("gdbserver-crashes-at-start", "12.4", "13.2", &[SERVER_CRASH])]
#[case("run-after-core-crashes", "13.1", "13.2", &["Opening GPU coredump: a.core\n(cuda-gdb) run\ngdb/progspace.c:152: internal-error: remove_objfile: Assertion failed.\n"])]
fn a_defect_is_named_for_its_releases_and_for_a_log_with_none(
    #[case] id: &str,
    #[case] wrong: &str,
    #[case] right: &str,
    #[case] lines: &[&str],
) {
    let names = |release| report(release, lines).defects.contains(&id.to_owned());
    assert_eq!([wrong, "", right].map(names), [true, true, false]);
}

#[rstest]
#[case("fork-loses-breakpoints", &[STOP, "(cuda-gdb) c\n[Detaching after fork from child process 9]\n[Inferior 1 (process 8) exited normally]\n"])]
#[case("extrapolated-value-unmarked", &[STOP, "(cuda-gdb) set cuda value_extrapolation on\n(cuda-gdb) p a\n$1 = 4\n"])]
#[case("wrong-local-above-assert", &["received signal CUDA_EXCEPTION_12, Warp Assert.\n", UP, "(cuda-gdb) p i\n$1 = 0\n"])]
#[case("inlined-code-spoils-callers", &[STOP, "(cuda-gdb) bt\n#1  spread (v=1) at a.cu:5\n#2  0x7f10 in keep (n=1) at a.cu:9\n(cuda-gdb) f 2\n(cuda-gdb) p first\n$1 = 7\n"])]
#[case("bool-wrong-at-first-use", &[STOP, "(cuda-gdb) whatis done\ntype = @register bool\n(cuda-gdb) p done\n$1 = 2\n"])]
fn a_defect_of_every_release_is_named(#[case] id: &str, #[case] lines: &[&str]) {
    assert!(report("13.0", lines).defects.contains(&id.to_owned()));
}

#[rstest]
#[case::values(&[STOP, "(cuda-gdb) p a\n$1 = 1.2345678901234\n(cuda-gdb) p done\n$2 = true\n"])]
#[case::dead_variables(&[STOP, "(cuda-gdb) info locals\nb = <optimized out>\ns = <optimized out>\n"])]
#[case::a_kernels_parameters(&[STOP, UP, "(cuda-gdb) p step\n$1 = 0.5\n(cuda-gdb) p threadIdx.x\n$2 = 5\n"])]
#[case::a_caller_on_the_host(&["Starting program: /a\nBreakpoint 1, f (n=1) at a.cu:3\n(cuda-gdb) up\n#1  0x5555 in g (p=0x7ff0) at a.cu:9\n(cuda-gdb) p d\n$1 = 1.27e-313\n"])]
#[case::the_fork_of_the_drivers_start(&["[Detaching after fork from child process 9]\n", STOP, "(cuda-gdb) c\n[Inferior 1 (process 8) exited normally]\n"])]
#[case::the_programs_crash(&["$ cuda-gdbserver :1 a\nreceived signal SIGSEGV, Segmentation fault.\n"])]
#[case::another_crash(&["(cuda-gdb) run\nSegmentation fault\n"])]
#[case::a_toolkit_of_long_ago(&["NVIDIA (R) cuda-gdb 10.2\n", STOP, "(cuda-gdb) p a\n$1 = <optimized out>\n"])]
fn a_sound_session_fits_no_defect(#[values("13.0", "")] release: &str, #[case] lines: &[&str]) {
    assert_eq!(report(release, lines).defects, [""; 0]);
}

#[test]
fn each_session_of_a_log_has_its_own_release() {
    let read = [STOP, UP, "(cuda-gdb) p tolerance\n$1 = 1.27e-313\n"].concat();
    let notes = report("12.9", &[&read, "NVIDIA (R) cuda-gdb 13.2\n", &read]).defect_notes.concat();
    assert!(notes.contains("Line 18: ") && !notes.contains("Line 9: "), "{notes}");
}

#[test]
fn a_log_that_names_its_compiler_gets_only_its_defects() {
    let lines =
        |nvcc| [nvcc, STOP, "(cuda-gdb) p count\nNo symbol \"count\" in current context.\n"];
    let names = |nvcc| {
        report("13.2", &lines(nvcc)).defects.contains(&"referenced-local-has-no-symbol".into())
    };
    assert!(names("Cuda compilation tools, release 13.2, V13.2.51\n"));
    assert!(!names("Cuda compilation tools, release 13.0, V13.0.88\n"));
}

#[test]
fn a_defect_that_shows_is_the_finding_and_its_workaround_the_fix() {
    let lines =
        ["Opening GPU coredump: a.core\n(cuda-gdb) x/i $pc\nCannot disassemble instruction\n"];
    let findings = report("13.1", &lines).diagnosis.findings;
    assert_eq!(findings.iter().map(|it| it.cause).collect_vec(), [Cause::CommandFailed]);
    assert!(findings[0].fix.contains("first-core-disassembly-fails"));
}

#[test]
fn each_kind_of_error_has_one_note_with_all_its_candidates() {
    let errors = "(cuda-gdb) p odd\n$1 = <optimized out>\n(cuda-gdb) p done\nNo symbol \"done\" in current context.\n";
    let notes = report("13.2", &[STOP, errors]).defect_notes;
    let has = |note: &String| {
        ["print odd", "print done", "bool-has-no-location"].map(|it| note.contains(it))
    };
    assert_eq!(notes.iter().map(has).collect_vec(), [[true, false, true], [false, true, true]]);
}

#[test]
fn what_is_kept_of_a_long_session_is_bounded() {
    let reads = "(cuda-gdb) p tolerance\n$1 = 1.27e-313\n".repeat(500);
    let notes = report("13.0", &[STOP, UP, &reads]).defect_notes.concat();
    assert!(notes.contains("496 later answers") && notes.lines().count() < 15, "{notes}");
}

/// These are live sessions on a GPU, in GDB/MI. Each is named after its defect.
#[test]
fn a_cells_transcript_gets_its_defect() {
    let folder = warpcheck_testing::checkout("harness/tests/explain/defects");
    let files = folder.read_dir_utf8().unwrap().map(|entry| entry.unwrap().into_path());
    let check = |file: camino::Utf8PathBuf| {
        let report = explain(all(), fs_err::File::open(&file).unwrap()).unwrap().unwrap();
        assert!(report.defects.iter().any(|id| Some(id.as_str()) == file.file_stem()), "{file}");
    };
    assert!(files.map(check).count() >= 6);
}
