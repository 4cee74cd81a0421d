//! The parts of a session's transcript that a vendor needs: its end, and a crash's backtrace.

use itertools::Itertools;
use warpcheck_core::mi::{Fields, Reader, Record};

const LAST_LINES: usize = 25;
const FRAMES: usize = 40;

/// The last lines that the debugger and the program wrote or were sent.
pub fn end(transcript: &str) -> Vec<&str> {
    let is_telling = |line: &&str| match parts(line) {
        None | Some(("#", _)) => false,
        // Notifications about libraries and threads would crowd out the rest.
        Some(("<", text)) => !text.starts_with(['=', '(']),
        // A variable's value is quoted here, in a way that the redaction does not look for.
        Some((">", text)) => !text.contains("set environment"),
        Some(_) => true,
    };
    transcript.lines().filter(is_telling).tail(LAST_LINES).collect()
}

/// The backtrace that cuda-gdb printed as it died, or else that of the program's last signal.
pub fn backtrace(transcript: &str) -> Vec<String> {
    let lines = transcript.lines().filter_map(parts);
    let own = own_backtrace(lines.clone());
    if !own.is_empty() {
        return own;
    }

    let mut reader = Reader::default();
    let mut frames = Vec::new();
    for record in lines.filter(|(mark, _)| *mark == "<").flat_map(|(_, text)| reader.push(text)) {
        match record {
            // A stop names its innermost frame, and the answer to a later request lists them all.
            Record::Async { class, fields } if class == "stopped" => {
                let is_signal = fields.text("reason") == Some("signal-received");
                frames = Vec::from_iter(fields.group("frame").filter(|_| is_signal).map(frame));
            }
            Record::Result { fields, .. }
                if !frames.is_empty() && fields.group("stack").is_some() =>
            {
                frames = fields.rows("stack").take(FRAMES).map(frame).collect();
            }
            _ => {}
        }
    }
    frames
}

/// gdb prints its frames between two rules, and cuda-gdb's own handler as `file| function()`.
/// Either may come on stderr, or in the records of a stream.
fn own_backtrace<'a>(lines: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let (mut reader, mut printed) = (Reader::default(), String::new());
    for (mark, text) in lines {
        match mark {
            "!" => printed.extend([text, "\n"]),
            "<" => {
                printed.extend(reader.push(text).into_iter().filter_map(|record| match record {
                    Record::Text(_, text) => Some(text),
                    Record::Other(line) => Some(line + "\n"),
                    _ => None,
                }))
            }
            _ => {}
        }
    }
    let after =
        |heading: &'static str| printed.lines().skip_while(move |it| !it.contains(heading)).skip(1);
    let of_gdb = after("- Backtrace -")
        .take_while(|it| !it.starts_with("---") && *it != "Backtrace unavailable");
    let of_handler = after("get its own backtrace").filter(|it| it.contains("| "));
    of_gdb.chain(of_handler).take(FRAMES).map(|it| it.trim().to_owned()).collect()
}

/// A frame as gdb's console prints it.
fn frame(fields: &Fields) -> String {
    let text = |name, otherwise| fields.text(name).unwrap_or(otherwise);
    let place = match (fields.text("file"), fields.text("from")) {
        (Some(file), _) => format!(" at {file}:{}", text("line", "?")),
        (None, Some(library)) => format!(" from {library}"),
        (None, None) => String::new(),
    };
    format!("#{} {} in {}{place}", text("level", "0"), text("addr", "?"), text("func", "??"))
}

/// A line's mark and text, which follow its time.
fn parts(line: &str) -> Option<(&str, &str)> {
    line.trim_start().split_once(' ')?.1.split_once(' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    const ABORT: &str = include_str!(
        "../../../tests/compat/v1/gpu-run/merged-transcripts/break-in-kernel-9895ed8ae818-2.mi"
    );

    #[test]
    fn the_end_has_the_crash_and_none_of_warpchecks_remarks() {
        let end = end(ABORT).join("\n");
        assert!(end.contains("libprotobuf FATAL") && end.ends_with("^exit"), "{end}");
        assert!(!end.contains("Hashed") && !end.contains("thread-exited"), "{end}");
    }

    #[test]
    fn a_signal_gives_its_frame_or_the_whole_stack() {
        let top = "#0 0x00007f61e5baac0c in pthread_kill from /lib/x86_64-linux-gnu/libc.so.6";
        assert_eq!(backtrace(ABORT), [top]);
        let stack = r#"0.1 < ^done,stack=[frame={level="0",addr="0x1",func="abort"},frame={level="1",addr="0x2",func="main",file="a.cu",line="7"}]"#;
        let whole = ["#0 0x1 in abort", "#1 0x2 in main at a.cu:7"];
        assert_eq!(backtrace(&format!("{ABORT}{stack}")), whole);
        assert_eq!(backtrace(stack), [""; 0], "a stack that no signal led to is not a crash's");
    }

    #[test]
    fn the_debuggers_own_backtrace_comes_first() {
        let died = "0.2 ! ----- Backtrace -----\n0.2 ! 0x5a ???\n0.2 ! ---------------------\n0.2 ! A fatal";
        assert_eq!(backtrace(&format!("{ABORT}{died}")), ["0x5a ???"]);
        let handled = "0.2 ! cuda-gdb has received a SIGSEGV and will attempt to get its own backtrace.\n0.2 < &\"  cuda-gdb| get_frame_pc() +0x9\\n\"";
        assert_eq!(backtrace(handled), ["cuda-gdb| get_frame_pc() +0x9"]);
        assert_eq!(backtrace("0.2 ! ----- Backtrace -----\n0.2 ! Backtrace unavailable"), [""; 0]);
    }
}
