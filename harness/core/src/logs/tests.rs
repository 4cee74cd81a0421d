//! Tests every sample log, both as it is and as people paste it, and generated hostile logs.

use itertools::Itertools;
use proptest::prelude::*;
use rstest::rstest;

use super::*;
use crate::catalogue::messages;

struct Sample {
    name: String,
    text: String,
    /// Any of these is right as the first cause.
    causes: Vec<String>,
}

fn read(path: &str) -> String {
    let folder = warpcheck_testing::checkout("harness/tests/explain");
    fs_err::read_to_string(folder.join(path)).unwrap()
}

/// The files that `folder`'s table lists, with their causes in `column`.
fn listed(folder: &str, headings: usize, column: usize) -> Vec<Sample> {
    let table = read(&format!("{folder}/expected.tsv"));
    let rows = table.lines().skip(headings).map(|row| row.split('\t').collect_vec());
    let sample = |row: Vec<&str>| Sample {
        name: row[0].to_owned(),
        text: read(&format!("{folder}/{}", row[0])),
        causes: row[column].split(',').map(String::from).collect(),
    };
    rows.map(sample).collect()
}

fn written() -> Vec<Sample> {
    let sample = |section: &str| {
        let (heading, text) = section.split_once('\n').unwrap();
        let cause = heading.split_once(':').unwrap().0.to_owned();
        Sample { name: heading.to_owned(), text: format!("{text}\n"), causes: vec![cause] }
    };
    read("written.txt").split("\n=== ").skip(1).map(sample).collect()
}

/// The samples that could have been pasted from a terminal, which leaves out the transcripts.
fn pasted() -> Vec<Sample> {
    let all = listed("cases", 0, 1).into_iter().chain(written());
    all.filter(|sample| !sample.text.starts_with("  0.")).collect()
}

/// It has every line taken apart, and keeps nothing.
struct Idle;

impl Listener for Idle {
    fn is_message(&self, _: &[u8]) -> bool {
        true
    }

    fn hear(&mut self, _: &Answer) {}
}

fn diagnose(log: &[u8]) -> Option<Diagnosis> {
    explain(log, &mut Idle).unwrap().map(|it| it.diagnosis)
}

fn first_cause(bytes: &[u8]) -> String {
    let Some(diagnosis) = diagnose(bytes) else { return "no log".to_owned() };
    diagnosis.findings.first().map_or("none".to_owned(), |finding| finding.cause.to_string())
}

#[track_caller]
fn assert_right(samples: Vec<Sample>, transform: impl Fn(&str) -> Vec<u8>) {
    assert!(samples.len() > 10);
    let mut wrong = samples.iter().filter_map(|sample| {
        let cause = first_cause(&transform(&sample.text));
        (!sample.causes.contains(&cause)).then(|| format!("{} gave {cause}", sample.name))
    });
    let wrong = wrong.join("\n");
    assert!(wrong.is_empty(), "{wrong}");
}

fn by_line(text: &str, transform: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(transform).join("\n").into_bytes()
}

/// As a terminal of `width` columns shows it.
fn folded(text: &str, width: usize) -> String {
    let fold =
        |line: &str| line.chars().collect_vec().chunks(width).map(String::from_iter).join("\n");
    text.lines().map(fold).join("\n")
}

#[rstest]
#[case::cases(listed("cases", 0, 1))]
#[case::transcripts(listed("transcripts", 1, 2))]
#[case::written(written())]
fn the_first_cause_is_right(#[case] samples: Vec<Sample>) {
    assert_right(samples, |text| text.into());
}

#[test]
fn bare_mi_reads_as_its_transcript_does() {
    let bare = |line: &str| line.get(10..).unwrap_or_default().to_owned();
    assert_right(listed("transcripts", 1, 2), |text| by_line(text, bare));
}

#[rstest]
#[case::quoted("> > ", "")]
#[case::crlf("", "\r")]
#[case::indented("    ", "  ")]
#[case::actions("2026-01-05T10:00:00.1234567Z ", "")]
#[case::jenkins("[2026-01-05 10:00:00] ", "")]
#[case::compose("trainer-1  | 10:00:00 ", "")]
#[case::rank("3: ", "")]
#[case::coloured("\x1b[1;31m", "\x1b[0m\x1b[K")]
#[case::spaced("", "\n")]
fn what_surrounds_a_line_changes_nothing(#[case] before: &str, #[case] after: &str) {
    assert_right(pasted(), |text| by_line(text, |line| format!("{before}{line}{after}")));
}

#[rstest]
fn wrapping_changes_nothing(#[values(72, 80, 100)] width: usize) {
    let quoted = |line: &str| format!("10:00:00 > {line}");
    assert_right(pasted(), |text| by_line(&folded(text, width), quoted));
}

#[rstest]
#[case::little_endian("\u{feff}", u16::to_le_bytes)]
#[case::big_endian("\u{feff}", u16::to_be_bytes)]
#[case::unmarked("", u16::to_le_bytes)]
fn utf_16_changes_nothing(#[case] mark: &str, #[case] bytes: fn(u16) -> [u8; 2]) {
    let encode = |text: &str| format!("{mark}{text}").encode_utf16().flat_map(bytes).collect();
    assert_right(pasted(), encode);
}

#[test]
fn stray_bytes_and_a_forums_spaces_change_nothing() {
    let stray = |line: &str| [line.as_bytes(), b"\xff\xc3\x07\n"].concat();
    assert_right(pasted(), |text| text.lines().flat_map(stray).collect());
    assert_right(pasted(), |text| text.replace(' ', "\u{a0}").into());
}

#[test]
fn a_message_is_found_wherever_a_window_ends() {
    let filler = "step 1 of many\n".repeat(reader::WINDOW / 15);
    let message = "The CUDA driver has hit an internal error.\nError code: 0x1012400000001c\n";
    for shift in (0..2000).step_by(53) {
        let text = [&filler[shift..], message, &filler[..4000]].concat();
        assert_eq!(first_cause(text.as_bytes()), "backend-missing", "{shift}");
    }
}

#[test]
fn a_message_is_found_inside_an_endless_line() {
    let half = "x".repeat(3 * lines::MAX_LINE - 20);
    let text = format!("{half} Could not find CUDA Debugger back-end {half}");
    let diagnosis = diagnose(text.as_bytes()).unwrap();
    assert!(diagnosis.findings[0].evidence[0].len() < 400);
    assert!(diagnosis.findings[0].evidence[0].contains("Debugger back-end"));
}

#[rstest]
#[case("")]
#[case("Dear all,\nthe barracuda integration is late.\n")]
#[case("Fatal Python error: Aborted\nSegmentation fault (core dumped)\n")]
fn other_text_is_no_log(#[case] text: &str) {
    assert_eq!(first_cause(text.as_bytes()), "no log");
}

#[rstest]
#[case::source("[Switching focus to CUDA kernel 0]\n12\t/src/a.cu: No such file or directory.")]
#[case::shell("During startup program exited with code 127.")]
#[case::launch("cuda-gdb: too many resources requested for launch")]
#[case::any_fatal_line("fatal: out of coffee\nCannot go on.")]
fn what_needs_a_context_leaves_a_live_session_alone(#[case] text: &str) {
    assert_ne!(first_cause(format!("cuda-gdb\n{text}").as_bytes()), "none");
    assert_eq!(messages(text.lines(), Distro::Other).findings, []);
    assert_eq!(crate::catalogue::fatal(text), None);
}

#[test]
fn unknown_quotes_the_line_that_fits_no_cause() {
    let text = "(cuda-gdb) run\nCannot find user-level thread for LWP 7\n(cuda-gdb) quit\n";
    let findings = diagnose(text.as_bytes()).unwrap().findings;
    assert_eq!(findings[0].evidence, ["Cannot find user-level thread for LWP 7"]);
}

const NO_PTRACE: &str = "ptrace: Operation not permitted.";
const NO_BACKEND: &str = "Could not find CUDA Debugger back-end.";
const NO_TINFO: &str = "cuda-gdb: error while loading shared libraries: libtinfo.so.5: cannot open";
const UNTRACKED: &str = "========= The Sanitizer encountered an error while launching gemm and \
                         didn't track the launch. Errors might go undetected.";
const NO_LOCALS: &str = "scan<<<(1,1,1),(32,1,1)>>> ()\nNo symbol table info available.";

#[rstest]
#[case::pod("$ kubectl exec -it train -- bash", NO_PTRACE, "securityContext", "sudo")]
#[case::cluster("$ srun --pty bash", NO_PTRACE, "PR_SET_PTRACER", "sudo")]
#[case::root("root@box:~# cuda-gdb -p 7", NO_PTRACE, "`sysctl", "sudo")]
#[case::sysctl_was_run("kernel.yama.ptrace_scope = 0", NO_PTRACE, "SYS_PTRACE", "sysctl")]
#[case::capability_was_added("docker run --cap-add=SYS_PTRACE", NO_PTRACE, "seccomp", "cap-add")]
#[case::ubuntu("Ubuntu 24.04", NO_BACKEND, "dpkg -S libcuda.so.1", "libnvidia-compute")]
#[case::jetson("Ubuntu 22.04 5.15.148-tegra", NO_BACKEND, "JetPack", "apt")]
#[case::wsl("Ubuntu 22.04 microsoft-standard-WSL2", NO_BACKEND, "in Windows", "apt")]
#[case::no_sudo("dev is not in the sudoers file.", NO_BACKEND, "--extract-only", "sudo")]
#[case::deb("Ubuntu 22.04", NO_TINFO, "apt install libtinfo5", "apt-file")]
#[case::rpm("Rocky Linux 9", NO_TINFO, "dnf install ncurses-compat-libs", "provides")]
#[case::cupy("import cupy", NO_LOCALS, "CUPY_CUDA_COMPILE_WITH_DEBUG", "nvcc")]
#[case::numba("from numba import cuda", NO_LOCALS, "opt=False", "nvcc")]
#[case::shell_is_off(
    "(gdb) set startup-with-shell off",
    "During startup program exited normally.",
    "start-up files",
    "shell off"
)]
#[case::no_python(
    "",
    "Python scripting is not supported in this copy of GDB.",
    "cuda-gdb-minimal",
    "PYTHONHOME"
)]
#[case::the_pc(
    "",
    "a.c:9: internal-error: Assertion `!cuda_pc_regnum_p (a, b)' failed.",
    "$pc",
    "--nx"
)]
#[case::an_untracked_launch(
    UNTRACKED,
    "(invalid value)\n========= Program hit \"out of memory\"",
    "--kernel-name-exclude",
    "ran out"
)]
#[case::a_launch_with_no_memory(
    UNTRACKED,
    "(Unable to allocate enough memory)",
    "ran out",
    "exclude"
)]
#[case::the_tools_own_advice_is_no_try(
    "To start the inferior without using a shell, use \"set startup-with-shell off\".",
    "During startup program exited normally.",
    "shell off",
    "was tried"
)]
fn a_fix_fits_the_place_and_what_was_tried(
    #[case] setting: &str,
    #[case] fault: &str,
    #[case] advised: &str,
    #[case] not_advised: &str,
) {
    let diagnosis = diagnose(format!("{setting}\n{fault}\n").as_bytes()).unwrap();
    let fix = &diagnosis.findings[0].fix;
    assert!(fix.contains(advised) && !fix.contains(not_advised), "{fix}");
}

#[test]
fn messages_alone_make_nothing_of_a_missed_breakpoint() {
    let text = read("transcripts/built-without-G.mi");
    assert_eq!(messages(text.lines(), Distro::Other).findings, []);
}

#[test]
fn no_healthy_line_is_fatal() {
    let samples = listed("transcripts", 1, 2).into_iter().chain(pasted());
    // That one sample begins with a session which did fail.
    let is_healthy =
        |it: &Sample| it.causes == ["none"] && !it.name.ends_with("the next run works");
    for sample in samples.filter(is_healthy) {
        let mut text = Vec::new();
        sample.text.lines().for_each(|line| lines::append_cleaned(line.as_bytes(), &mut text));
        let text = String::from_utf8(text).unwrap();
        let fatal = text.lines().filter(|line| crate::catalogue::fatal(line).is_some());
        // Where ptrace is refused, that is in an earlier session or to a crash handler's gdb.
        assert_eq!(fatal.filter(|line| !line.starts_with("ptrace")).collect_vec(), [""; 0]);
    }
}

/// Logs made of the catalogue's own phrases, and of the marks that the reader looks for.
fn hostile_log() -> impl Strategy<Value = Vec<u8>> {
    let marks = [
        "\n",
        "\r",
        " ",
        "~\"",
        "\\",
        "\\n\"",
        "\"",
        "\x1b[",
        "^[[",
        "0.1 | ",
        "> ",
        "[",
        "1",
        ":",
        ",",
        "0x1c",
        "99999999999999999999",
        " at 0x1: file a.cu, line 3.",
        ".cu:",
        ") pending",
        "original-location=\"",
        "INVALID_DEVICE",
        "warning: ",
        "é",
        "\n(cuda-gdb) p ",
        "\n(cuda-gdb) up ",
        "\n(cuda-gdb) down -",
        "\n#1  f (a=",
        "\n$1 = ",
        "\n1-var-create ",
        "\n1^done,value=\"",
        "\t",
    ];
    let phrases = messages::all().flat_map(|message| message.phrases).copied().collect_vec();
    let piece = prop_oneof![
        4 => prop::sample::select(phrases).prop_map(Vec::from),
        4 => prop::sample::select(marks.to_vec()).prop_map(Vec::from),
        1 => prop::collection::vec(any::<u8>(), 0..6),
    ];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(warpcheck_testing::seeded())]

    #[test]
    fn any_log_gives_a_sound_answer(bytes in hostile_log()) {
        crate::catalogue::fatal(&String::from_utf8_lossy(&bytes));
        let findings = diagnose(&bytes[..]).unwrap_or_default().findings;
        prop_assert!(findings.iter().map(|finding| finding.cause).all_unique());
        for finding in findings {
            prop_assert!(!finding.fix.is_empty() && !finding.evidence.is_empty());
            prop_assert!(!finding.evidence.concat().contains(char::is_control));
        }
    }

    #[test]
    fn no_noise_hides_a_missing_back_end(noise in hostile_log(), width in 1..100usize) {
        let message = folded("Could not find CUDA Debugger back-end. Please try", width);
        let text = [b"log\n", &noise[..], b"\n.\n", message.as_bytes()].concat();
        prop_assert!(diagnose(&text[..]).unwrap().has(crate::catalogue::Cause::BackendMissing));
    }
}
