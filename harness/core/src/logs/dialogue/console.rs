//! Reads the lines of a session at the prompt or in batch mode.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::command::{Command, Effect};
use super::{Dialogue, Form, pattern, value};
use crate::catalogue::version_in_banner;
use crate::model::{Act, Circumstances, Fact};

/// Any breakpoint may move down by so many lines that have no code.
const SKIPPED_LINES: u32 = 2;

/// What a line says of the session, wherever in it its words stand.
#[derive(Clone, Copy, PartialEq)]
enum Event {
    Banner,
    Loaded,
    Started,
    Attached,
    CoreOpened,
    Resumed,
    Focus,
    DeviceStop,
    /// Old releases announce a stop on the device as they do one on the host.
    Stop,
    Assert,
    Forked,
    Exited,
    Server,
    Lineinfo,
    Crash,
}

const EVENTS: [(&str, Event); 23] = [
    ("NVIDIA (R) cuda-gdb", Event::Banner),
    ("NVIDIA (R) CUDA Debugger", Event::Banner),
    ("Reading symbols from", Event::Loaded),
    ("Starting program:", Event::Started),
    ("Attaching to pro", Event::Attached),
    ("Opening GPU coredump", Event::CoreOpened),
    ("Continuing.", Event::Resumed),
    ("ocus to CUDA kernel", Event::Focus),
    ("ocus set to CUDA kernel", Event::Focus),
    ("CUDA thread hit", Event::DeviceStop),
    ("Warp Assert", Event::Assert),
    ("signal CUDA_EXCEPTION", Event::DeviceStop),
    ("received signal SIG", Event::Stop),
    ("reakpoint ", Event::Stop),
    ("[Detaching after fork", Event::Forked),
    (") exited normally]", Event::Exited),
    (") exited with code", Event::Exited),
    ("cuda-gdbserver", Event::Server),
    (" -lineinfo", Event::Lineinfo),
    ("internal-error:", Event::Crash),
    ("Recursive internal problem", Event::Crash),
    ("Fatal signal:", Event::Crash),
    ("Segmentation fault", Event::Crash),
];

static EVENT_WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    // Only a search for the leftmost match can use vector instructions.
    let words = EVENTS.map(|(words, _)| words);
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(words)
        .expect("constant words")
});

impl Dialogue<'_> {
    pub(super) fn read_console(&mut self, line: &[u8]) {
        let Some(line) = self.after_prompt(line) else { return };
        if line.starts_with(b"Thread ") && line.ends_with(b"):") {
            (self.is_in_host_stacks, self.printed_frame) = (true, None);
        }
        if self.is_in_host_stacks && (line[0] == b'#' || is_listed(line)) {
            return;
        }
        let is_expected = self.is_waiting || self.printed_frame.is_some();
        let is_the_debuggers = line.starts_with(b"No symbol")
            || matches!(line, [b'$' | b'#', b'0'..=b'9', ..] | [b'0', b'x', ..])
            || self.thread.is_some() && (source_of(line).is_some() || is_listed(line));
        let is_message = self.listener.is_message(line);
        // Most lines of a large log are the program's own, and end here.
        if !(is_expected || is_the_debuggers || is_message || EVENT_WORDS.is_match(line)) {
            return;
        }
        let text = String::from_utf8_lossy(line);
        if let Some(source) = source_of(line) {
            return self.read_source(&String::from_utf8_lossy(source));
        }
        if self.read_value(&text) || self.read_events(&text) {
            return;
        }
        if self.read_frame(&text) {
            if is_message {
                let at = self.circumstances(0, &text);
                self.tell(Form::Message, Circumstances { act: Some(Act::Backtrace), ..at });
            }
            return;
        }
        if !self.read_refusal(&text) && is_message {
            self.message(&text, false);
        }
    }

    /// Takes the command after a prompt, or returns the output that the line holds. Where commands
    /// come from a pipe they are not echoed, and the output follows the prompt.
    fn after_prompt<'l>(&mut self, line: &'l [u8]) -> Option<&'l [u8]> {
        let mut rest = line;
        while let Some(after) = rest.strip_prefix(b"(cuda-gdb)").or(rest.strip_prefix(b"(gdb)")) {
            if rest.starts_with(b"(cuda-gdb)") {
                self.assume_device();
            }
            rest = after.trim_ascii_start();
        }
        // `set trace-commands on` marks each command with a plus.
        let is_traced = matches!(rest, [b'+', b'a'..=b'z' | b'+', ..]);
        rest = &rest[rest.iter().take_while(|byte| is_traced && **byte == b'+').count()..];
        if rest.len() == line.len() {
            return Some(line);
        }
        if rest.first()?.is_ascii_lowercase() && !is_listed(rest) {
            self.begin_command(Command::typed(&String::from_utf8_lossy(rest)));
            return None;
        }
        self.end_command();
        Some(rest)
    }

    /// People paste the part of a session that puzzles them, often without the stop before it.
    fn assume_device(&mut self) {
        self.set(Fact::Device, self.session.holds(Fact::Device).unwrap_or(true));
    }

    /// A frame's line and then a line of source is how the debugger shows the frame that it selects.
    fn read_source(&mut self, source: &str) {
        let is_a_step = matches!(self.command.act, Some(Act::Next | Act::Step));
        let printed = self.printed_frame.take();
        if let Some(level) = printed {
            self.frames.select(level);
        }
        if self.is(Fact::Device) {
            self.frames
                .add_source(source, printed.is_some() || is_a_step || self.command.act.is_none());
        }
    }

    fn read_value(&mut self, line: &str) -> bool {
        let Some((name, text)) = line.split_once(" = ") else { return false };
        if name.strip_prefix('$').is_some_and(|number| number.parse::<u32>().is_ok()) {
            if !self.is_waiting || !matches!(self.command.act, Some(Act::Read | Act::Assign)) {
                self.end_command();
            }
            self.answer(text);
        } else if name == "type" && self.command.effect == Effect::NameType {
            self.frames.add_type(self.command.expression.as_deref().unwrap_or_default(), text);
        } else if is_listed(line.as_bytes()) && self.command.act != Some(Act::Resume) {
            // After a `print`, this is a member of a struct that is printed over several lines.
            if self.command.act == Some(Act::Read) || text.ends_with(',') {
                self.message(line, false);
            } else {
                self.listed(self.printed_frame.unwrap_or(self.frames.level()), name, text);
            }
        } else {
            return false;
        }
        true
    }

    fn read_refusal(&mut self, line: &str) -> bool {
        if let Some(name) = value::missing_symbol(line) {
            if !self.is_waiting {
                self.end_command();
            }
            self.command.expression = Some(name.to_owned());
            self.answer(&format!("No symbol \"{name}\" in current context."));
            return true;
        }
        let is_answer = self.is_waiting && value::form_of(line) == Form::Refusal;
        match (self.command.act, self.command.effect) {
            _ if !is_answer => return false,
            (Some(Act::Read | Act::Assign | Act::Focus), _) => self.answer(line),
            (_, Effect::Move(by)) => {
                self.frames.select(self.frames.level().saturating_add_signed(by.saturating_neg()));
                self.is_waiting = false;
            }
            (Some(Act::Other), Effect::None) => {
                self.is_waiting = false;
                self.tell(Form::Refusal, self.circumstances(self.frames.level(), line));
            }
            _ => return false,
        }
        true
    }

    fn read_events(&mut self, line: &str) -> bool {
        let events: Vec<_> = EVENT_WORDS.find_iter(line).map(|it| EVENTS[it.pattern()].1).collect();
        let is_the_programs = line.contains("received signal");
        for event in &events {
            match event {
                Event::Banner => {
                    (self.debugger, self.thread) = (version_in_banner(line), None);
                    let is_optimised = self.session.holds(Fact::Optimised);
                    self.session = Circumstances::default().with(Fact::Optimised, is_optimised);
                    self.frames = super::Frames::default();
                    self.end_command();
                    self.assume_device();
                }
                Event::Loaded if self.thread.is_none() => self.stop(false),
                Event::Started | Event::Attached => self.start(*event == Event::Attached),
                Event::CoreOpened => {
                    self.set(Fact::CoreDump, true);
                    self.set(Fact::AfterCoreDump, true);
                    self.command.act = Some(Act::OpenCore);
                    self.stop(true);
                }
                Event::Resumed => self.has_new_focus = false,
                Event::Focus => {
                    self.set(Fact::Clusters, line.contains("cluster ("));
                    let is_at_assert = self.frames.is_at_assert;
                    let thread = pattern!(r"thread (\([0-9,]+\))").captures(line);
                    self.focus_on(thread.as_ref().map_or("", |it| &it[1]));
                    self.frames.is_at_assert = is_at_assert;
                }
                Event::DeviceStop => self.stop(true),
                Event::Assert => self.frames.is_at_assert = true,
                Event::Stop if events.contains(&Event::DeviceStop) => {}
                Event::Stop if is_the_programs || pattern!(r"point [0-9.]+, ").is_match(line) => {
                    let is_on_device = self.has_new_focus || line.contains("<<<");
                    self.stop(is_on_device && !line.contains(", main ("));
                    self.read_early_stop(line);
                }
                Event::Stop => self.read_placement(line),
                Event::Forked if self.thread.is_some() => self.set(Fact::AfterFork, true),
                Event::Exited => self.exit(line),
                Event::Server => {
                    self.begin_command(Command { text: Some(line.into()), ..Command::default() })
                }
                Event::Lineinfo if line.contains("nvcc") => {
                    self.set(Fact::Optimised, !line.contains(" -G"));
                }
                _ => {}
            }
        }
        // The shell's report of a crash may name the server after the signal.
        if events.contains(&Event::Crash) && !is_the_programs {
            self.message(line, true);
        } else if let Some((_, frame)) =
            line.split_once("reakpoint ").and_then(|it| it.1.split_once(", "))
        {
            self.read_frame_at(0, frame);
        }
        !events.is_empty() && !line.starts_with('#')
    }

    /// Such as `Breakpoint 1 at 0xb367: file a.cu, line 20.`
    fn read_placement(&mut self, line: &str) {
        let Effect::Break { line: Some(asked), .. } = self.command.effect else { return };
        let placed = pattern!(r"point ([0-9]+) at .*, line ([0-9]+)").captures(line);
        let is_moved = |given: &str| {
            given.parse().is_ok_and(|it: u32| it.saturating_sub(asked) > SKIPPED_LINES)
        };
        if let Some(placed) = placed.filter(|it| is_moved(&it[2]) && self.thread.is_none()) {
            self.moved_breakpoint = Some(format!("point {}, ", &placed[1]));
        }
    }

    fn read_early_stop(&mut self, line: &str) {
        let is_that_one = self.moved_breakpoint.as_ref().is_some_and(|it| line.contains(it));
        if is_that_one && !self.is(Fact::Device) {
            let at = self
                .circumstances(0, line)
                .with(Fact::EarlyLineBreak, true)
                .with(Fact::HostStop, true);
            self.tell(Form::Refusal, Circumstances { act: Some(Act::Resume), ..at });
        }
    }

    fn start(&mut self, is_attach: bool) {
        self.stop(false);
        (self.thread, self.has_new_focus) = (None, false);
        if is_attach && self.session.facts.insert(Fact::AfterRun, true).is_some() {
            self.set(Fact::AfterAttach, true);
        }
        if is_attach {
            self.command.act = Some(Act::Attach);
        }
        self.set(Fact::AfterRun, true);
        self.set(Fact::CoreDump, false);
        self.set(Fact::AfterFork, false);
    }

    fn read_frame(&mut self, line: &str) -> bool {
        let numbered = line.strip_prefix('#').and_then(|rest| rest.split_once(' '));
        if let Some((level, frame)) = numbered.and_then(|(it, rest)| Some((it.parse().ok()?, rest)))
        {
            if matches!(
                self.command.effect,
                Effect::Move(_) | Effect::Select(_) | Effect::FindFrame
            ) {
                self.frames.select(level);
                self.is_waiting = false;
            }
            return self.read_frame_at(level, frame.trim_start());
        }
        if let Some(level) =
            self.printed_frame.filter(|_| pattern!(r"^(at |\(?[A-Za-z0-9_]+=)").is_match(line))
        {
            // The debugger breaks a long line between two arguments.
            self.read_arguments(level, line);
            return true;
        }
        // With no number, it is the frame in which a step has ended.
        let is_frame =
            pattern!(r"^(0x[0-9a-f]+ in )?[^ ].* \(([A-Za-z0-9_]+=.*|)(\) at |\) from |,$|\)$)")
                .is_match(line)
                && value::form_of(line) == Form::Value;
        if is_frame {
            self.frames.forget();
        }
        is_frame && self.read_frame_at(0, line)
    }

    /// `frame` is such as `0x7f0 in scale (by=2) at a.cu:7`. It has no address around an inlined call.
    fn read_frame_at(&mut self, level: usize, frame: &str) -> bool {
        let Some((function, arguments)) = frame.split_once(" (") else { return false };
        let is_kernel = function.contains("<<<");
        if is_kernel {
            self.set(Fact::Device, true);
            self.thread.get_or_insert_default();
        } else if function.ends_with(" main") || function == "main" || frame.contains(") from /") {
            self.set(Fact::Device, false);
        }
        self.shows_addresses |= function.starts_with("0x");
        let is_around_inlined = level > 0 && !function.starts_with("0x");
        self.frames.add(level, function, is_kernel, is_around_inlined);
        self.printed_frame = Some(level);
        self.read_arguments(level, arguments);
        if level > 0 && is_kernel && self.is(Fact::Optimised) {
            let at =
                Circumstances { act: Some(Act::Backtrace), ..self.circumstances(level, frame) };
            self.tell(Form::Value, at);
        }
        true
    }

    fn read_arguments(&mut self, level: usize, text: &str) {
        if !self.is(Fact::Device) {
            return;
        }
        let arguments =
            text.rsplit_once(") at ").map_or(text.trim_end_matches([')', ',']), |it| it.0);
        for (name, text) in arguments.split(", ").filter_map(|it| it.split_once('=')) {
            if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                self.argument(level, name, text);
            }
        }
    }
}

/// The code in a line that the debugger lists with its number.
fn source_of(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(b"warning: ").unwrap_or(line);
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let rest = &line[digits..];
    (digits > 0 && rest.first()?.is_ascii_whitespace() && !rest.ends_with(b"dumped)"))
        .then_some(rest)
        .filter(|rest| !rest.trim_ascii_start().starts_with(b"Segmentation"))
}

/// Whether the line is such as `name = value`.
fn is_listed(line: &[u8]) -> bool {
    let name =
        line.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    name > 0 && line[name..].starts_with(b" = ")
}
