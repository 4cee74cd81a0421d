//! Follows the commands and answers of a session, and tells a [`Listener`] the circumstances of
//! each answer. The triggers of the known defects are held against those.
//!
//! A log may lack its commands, as in batch mode, or its beginning. So the selected frame and the
//! focus are taken from what the debugger printed, wherever it printed them.

mod command;
mod console;
mod frames;
mod mi;
#[cfg(test)]
mod tests;
mod value;

use self::command::{Command, Effect};
use self::frames::Frames;
use crate::catalogue::search::quote;
use crate::model::{Act, Circumstances, Fact};
use crate::support::Version;

/// How many bytes of an answer are kept. A defect shows at its start.
const ANSWER_LIMIT: usize = 1024;

pub trait Listener {
    /// Whether a line is of interest although it is no value, and no answer to a read.
    fn is_message(&self, line: &[u8]) -> bool;
    fn hear(&mut self, answer: &Answer);
}

pub struct Answer<'a> {
    /// The line of the log, from 1 on.
    pub line: usize,
    pub form: Form,
    pub circumstances: Circumstances,
    /// The release in the last banner before it.
    pub debugger: Option<&'a Version>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// A value, or a command that went through.
    Value,
    /// An error or `<optimized out>` in the place of a value, or a stop that may not be the one wanted.
    Refusal,
    /// An argument in a frame's line, which nobody asked for.
    Argument,
    /// Any other line.
    Message,
}

/// What came of the reads of device variables.
#[derive(Default)]
pub struct Reads {
    pub has_value: bool,
    /// The first line that says that a name has no symbol.
    pub no_symbol: Option<String>,
    /// The first such line for a name that the line of the stop uses.
    pub no_symbol_in_use: Option<String>,
}

pub struct Dialogue<'a> {
    listener: &'a mut dyn Listener,
    line: usize,
    debugger: Option<Version>,
    /// The facts that hold until the log says otherwise.
    session: Circumstances,
    frames: Frames,
    command: Command,
    /// Whether `command` has yet to get its answer.
    is_waiting: bool,
    /// The line of `command`.
    asked_in: usize,
    /// The thread in focus, once the session has been in a kernel.
    thread: Option<String>,
    /// The frame whose line is being printed, or was just printed.
    printed_frame: Option<usize>,
    /// Whether the focus has moved to the device since the program last ran.
    has_new_focus: bool,
    /// Whether the stacks of the host's threads are being listed, which leaves the focus alone.
    is_in_host_stacks: bool,
    /// The last breakpoint that was put well below its line before any kernel had run.
    moved_breakpoint: Option<String>,
    /// Whether any frame had an address. If none has, they may have been cut out of the log.
    shows_addresses: bool,
    mi: crate::mi::Reader,
    reads: Reads,
}

impl<'a> Dialogue<'a> {
    pub fn new(listener: &'a mut dyn Listener) -> Self {
        Self {
            listener,
            line: 0,
            debugger: None,
            session: Circumstances::default(),
            frames: Frames::default(),
            command: Command::default(),
            is_waiting: false,
            asked_in: 0,
            thread: None,
            printed_frame: None,
            has_new_focus: false,
            is_in_host_stacks: false,
            moved_breakpoint: None,
            shows_addresses: false,
            mi: crate::mi::Reader::default(),
            reads: Reads::default(),
        }
    }

    /// Takes a line that [`super::lines`] has cleaned.
    pub fn push(&mut self, line: &[u8], number: usize) {
        let line = line.trim_ascii();
        if line.len() < 2 || line[0] == super::lines::PROGRAM_OUTPUT {
            return;
        }
        self.line = number;
        if !self.read_mi(line) {
            self.read_console(line);
        }
    }

    pub fn finish(mut self) -> Reads {
        self.end_command();
        self.reads
    }

    fn set(&mut self, fact: Fact, holds: bool) {
        self.session.facts.insert(fact, holds);
    }

    fn is(&self, fact: Fact) -> bool {
        self.session.holds(fact) == Some(true)
    }

    fn begin_command(&mut self, command: Command) {
        self.end_command();
        match command.effect {
            Effect::Select(level) => self.frames.select(level),
            Effect::Move(by) => self.frames.select(self.frames.level().saturating_add_signed(by)),
            Effect::Extrapolate(is_on) => self.set(Fact::Extrapolation, is_on),
            Effect::Break { names_a_thread, .. } => {
                self.session.facts.remove(Fact::StopMissed);
                if names_a_thread && self.thread.is_none() {
                    self.set(Fact::EarlyCondition, true);
                }
            }
            Effect::Delete => self.set(Fact::StopMissed, false),
            _ => {}
        }
        (self.command, self.is_waiting, self.asked_in) = (command, true, self.line);
    }

    /// An assignment that goes through has no answer, and may still have been lost.
    fn end_command(&mut self) {
        if self.is_waiting && self.command.act == Some(Act::Assign) {
            let line = std::mem::replace(&mut self.line, self.asked_in);
            self.answer("");
            self.line = line;
        }
        (self.command, self.is_waiting, self.printed_frame) = (Command::default(), false, None);
        self.is_in_host_stacks = false;
    }

    /// The program has stopped, or the focus has moved, so the frames are others.
    fn stop(&mut self, is_on_device: bool) {
        self.set(Fact::Device, is_on_device);
        (self.frames, self.is_in_host_stacks) = (Frames::default(), false);
        if is_on_device {
            self.set(Fact::EarlyCondition, false);
            self.thread.get_or_insert_default();
        }
    }

    fn focus_on(&mut self, thread: &str) {
        let was_another = self.thread.as_deref().is_some_and(|it| !["", thread].contains(&it));
        let is_a_step = matches!(self.command.act, Some(Act::Step | Act::Next));
        self.stop(true);
        (self.thread, self.has_new_focus) = (Some(thread.to_owned()), true);
        if was_another && is_a_step && thread == "(0,0,0)" {
            let at = self.circumstances(0, "thread (0,0,0)").with(Fact::FocusMoved, true);
            self.tell(Form::Value, at);
        }
    }

    fn exit(&mut self, line: &str) {
        let at = Circumstances { act: Some(Act::Resume), ..self.circumstances(0, line) };
        self.tell(Form::Refusal, at);
        self.stop(false);
        self.set(Fact::AfterFork, false);
        self.thread = None;
    }

    /// The answer to the command that waits for one.
    fn answer(&mut self, text: &str) {
        self.is_waiting = false;
        let mut at = self.circumstances(self.frames.level(), text);
        at.act = at.act.or(Some(Act::Read));
        at.expression = self.command.expression.clone();
        if self.command.effect == Effect::Reformat {
            self.frames.describe(self.frames.level(), &mut at, None);
            return self.tell(value::form_of(text), at);
        }
        self.tell_of_variable(self.frames.level(), true, at);
    }

    /// One of the variables that `info locals` or a full backtrace lists.
    fn listed(&mut self, level: usize, name: &str, text: &str) {
        let mut at = self.circumstances(level, value::without_wrapping(text));
        (at.act, at.expression) = (Some(Act::Read), Some(name.to_owned()));
        self.tell_of_variable(level, false, at);
    }

    fn argument(&mut self, level: usize, name: &str, text: &str) {
        self.frames.add_argument(level, name, value::kind_of_value(text));
        let mut at = self.circumstances(level, text);
        (at.act, at.expression) = (Some(Act::Read), Some(name.to_owned()));
        self.frames.describe(level, &mut at, Some(text));
        self.tell(
            if value::form_of(text) == Form::Value { Form::Argument } else { Form::Message },
            at,
        );
    }

    fn tell_of_variable(&mut self, level: usize, was_asked: bool, mut at: Circumstances) {
        let text = at.answer.clone().unwrap_or_default();
        let shown = Some(&*text).filter(|_| at.act == Some(Act::Read));
        self.frames.describe(level, &mut at, shown);
        let name = at.expression.as_deref().unwrap_or_default();
        let (is_in_use, is_unborn) = self.frames.use_of(level, name);
        let form = match value::form_of(&text) {
            // A variable has no value before it is assigned, nor after its last use, nor under -O.
            Form::Refusal if value::is_optimized_out(&text) => {
                let is_wanted = (was_asked || is_in_use) && !is_unborn && !self.is(Fact::Optimised);
                if is_wanted { Form::Refusal } else { Form::Message }
            }
            form => form,
        };
        if at.holds(Fact::Device) == Some(true) {
            self.reads.has_value |= form == Form::Value;
            if value::missing_symbol(&text).is_some() {
                self.reads.no_symbol.get_or_insert_with(|| quote(text.as_bytes()));
                if is_in_use && !is_unborn {
                    self.reads.no_symbol_in_use.get_or_insert_with(|| quote(text.as_bytes()));
                }
            }
        }
        self.tell(form, at);
    }

    fn message(&mut self, text: &str, is_crash: bool) {
        let at = self.circumstances(self.frames.level(), text).with(Fact::Crash, is_crash);
        self.tell(Form::Message, at);
    }

    fn circumstances(&self, level: usize, answer: &str) -> Circumstances {
        let at = Circumstances {
            act: self.command.act,
            command: self.command.text.clone(),
            answer: Some(answer[..answer.floor_char_boundary(ANSWER_LIMIT)].to_owned()),
            ..self.session.clone()
        };
        self.frames.add_facts(level, self.shows_addresses, at)
    }

    fn tell(&mut self, form: Form, circumstances: Circumstances) {
        let debugger = self.debugger.as_ref();
        self.listener.hear(&Answer { line: self.line, form, circumstances, debugger });
    }
}

/// A regular expression that is compiled when it is first used.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a constant pattern"));
        &*PATTERN
    }};
}
use pattern;
