//! Tells of the known defects that a user's log shows.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::logs::Explanation;

use super::Defect;

/// Adds a note for each defect whose messages are in the log, unless its cuda-gdb is not covered.
pub fn note_in_log(defects: &[Defect], log: &mut Explanation) {
    let has = |phrase: &String| log.known_lines.iter().any(|line| line.contains(phrase));
    let is_shown = |defect: &&Defect| {
        // The words of a crash may also be those of the program's own.
        let mut causes = defect.shown_by.iter().map(|by| by.cause);
        !defect.in_logs.is_empty()
            && defect.in_logs.iter().all(has)
            && causes.any(|cause| cause != Cause::DebuggerCrash || log.diagnosis.has(cause))
    };
    for defect in defects.iter().filter(is_shown).collect_vec() {
        let Defect { id, part, summary, workaround, wrong, .. } = defect;
        let note = match &log.debugger {
            Some(release) => defect.warning(release),
            None => Some(format!(
                "The log names no version, but resembles the known defect {id} of {part} {}: \
                 {summary} {workaround}",
                wrong.iter().join(", ")
            )),
        };
        log.diagnosis.notes.extend(note);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::logs::explain;

    use super::*;
    use crate::defects::{Part, all};

    fn notes(log: &str) -> String {
        let mut log = explain(log.as_bytes()).unwrap().unwrap();
        note_in_log(all(), &mut log);
        log.diagnosis.notes.join("\n")
    }

    const CRASH: &str = "$ cuda-gdbserver :2345 ./scan\nSegmentation fault (core dumped)\n";

    #[rstest]
    #[case::covered("NVIDIA (R) cuda-gdb 12.4", CRASH, Some("build of cuda-gdb 12.4 has"))]
    #[case::by_its_folder("$ which cuda-gdb\n/opt/cuda-12.4/bin/cuda-gdb", CRASH, Some("12.4 has"))]
    #[case::no_version("", CRASH, Some("names no version"))]
    #[case::fixed("NVIDIA (R) CUDA gdbserver\n13.2 release", CRASH, None)]
    #[case::the_programs_crash(
        "$ cuda-gdbserver :1 a",
        "received signal SIGSEGV, Segmentation fault.",
        None
    )]
    #[case::another_fault("NVIDIA (R) cuda-gdb 12.4", "(cuda-gdb) run\nSegmentation fault", None)]
    fn a_defect_needs_its_messages_and_its_release(
        #[case] version: &str,
        #[case] fault: &str,
        #[case] told: Option<&str>,
    ) {
        let notes = notes(&format!("{version}\n{fault}"));
        assert_eq!(notes.contains("gdbserver-crashes-at-start"), told.is_some(), "{notes}");
        assert!(notes.contains(told.unwrap_or_default()), "{notes}");
    }

    /// Only the lines that the catalogue knows are kept of a log.
    #[test]
    fn explain_keeps_the_lines_of_every_defect() {
        for defect in all().iter().filter(|it| !it.in_logs.is_empty()) {
            let log = format!("(cuda-gdb) run\n{}\n", defect.in_logs.join("\n(cuda-gdb)\n"));
            assert!(notes(&log).contains(&defect.id), "{}", defect.id);
            assert_eq!(defect.part, Part::Debugger, "a log gives only the debugger's version");
        }
    }
}
