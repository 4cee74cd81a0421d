//! Reads the commands and records of a session in GDB/MI, as an editor or `warpcheck run` logs it.

use super::command::Command;
use super::{Dialogue, Form, value};
use crate::mi::{Fields, Record};
use crate::model::{Act, Fact};

const COMMANDS: [&str; 10] = [
    "-data-",
    "-stack-",
    "-var-",
    "-exec-",
    "-break-",
    "-cuda-",
    "-gdb-",
    "-thread-",
    "-target-",
    "-interpreter-",
];

impl Dialogue<'_> {
    /// Returns whether the line is GDB/MI. Its console records have already become plain lines.
    pub(super) fn read_mi(&mut self, line: &[u8]) -> bool {
        let rest = &line[line.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
        let starts = |starts: &[&str]| starts.iter().any(|it| rest.starts_with(it.as_bytes()));
        match rest.first() {
            Some(b'-') if starts(&COMMANDS) => {
                let (command, level) = Command::sent(&String::from_utf8_lossy(rest));
                self.set(Fact::Mi, true);
                self.begin_command(command);
                level.into_iter().for_each(|level| self.frames.select(level));
            }
            Some(b'^' | b'*') if starts(&["^done", "^error", "*stopped"]) => {
                let text = String::from_utf8_lossy(rest);
                if self.listener.is_message(rest) && !starts(&["^error"]) {
                    self.message(&text, false);
                }
                for record in self.mi.push(&text) {
                    match record {
                        Record::Result { fields, .. } => self.read_result(&fields, &text),
                        Record::Async { fields, .. } => self.read_stop(&fields),
                        _ => {}
                    }
                }
            }
            Some(b'=') if starts(&["=thread-group-started"]) => self.set(Fact::AfterRun, true),
            Some(b'=' | b'^' | b'*') => return rest.get(1).is_some_and(u8::is_ascii_lowercase),
            _ => return false,
        }
        true
    }

    fn read_result(&mut self, fields: &Fields, line: &str) {
        let is_read = matches!(self.command.act, Some(Act::Read | Act::Assign | Act::Focus));
        match (fields.text("value"), fields.text("msg").map(str::trim_end)) {
            (Some(text), _) | (_, Some(text)) if is_read && self.is_waiting => self.answer(text),
            // The error has been printed as a console record too.
            (_, Some(_)) if is_read => {}
            (_, Some(error)) => {
                self.tell(Form::Refusal, self.circumstances(self.frames.level(), error))
            }
            _ if fields.group("memory").is_some() => {
                self.tell(Form::Value, self.circumstances(0, line))
            }
            _ => {}
        }
        if let Some(focus) =
            fields.group("CudaFocus").filter(|_| self.command.act == Some(Act::Focus))
        {
            self.focus_on(focus.text("threadIdx").unwrap_or_default());
        }
        for variable in fields.rows("variables").chain(fields.rows("locals")) {
            let Some((name, text)) = variable.text("name").zip(variable.text("value")) else {
                continue;
            };
            if variable.text("arg").is_some() {
                self.frames.add_argument(self.frames.level(), name, value::kind_of_value(text));
            }
            self.listed(self.frames.level(), name, text);
        }
        self.read_stack(fields);
    }

    /// An inlined call and its caller have one address. So do the calls of a recursion.
    fn read_stack(&mut self, fields: &Fields) {
        let (mut frames, mut inner) = (fields.rows("stack").peekable(), None);
        while let Some(frame) = frames.next() {
            let place = frame.text("addr").zip(frame.text("func"));
            let level = frame.text("level").and_then(|it| it.parse().ok());
            let Some((level, (address, function))) = level.zip(place) else { return };
            let is_around_inlined =
                inner.is_some_and(|(at, name)| at == address && name != function);
            self.frames.add(level, function, frames.peek().is_none(), is_around_inlined);
            (inner, self.shows_addresses) = (place, true);
        }
    }

    fn read_stop(&mut self, fields: &Fields) {
        match fields.group("CudaFocus") {
            Some(focus) => self.focus_on(focus.text("threadIdx").unwrap_or_default()),
            None if fields.group("frame").is_some() => self.stop(false),
            None => {}
        }
        self.frames.is_at_assert = fields.text("signal-name") == Some("CUDA_EXCEPTION_12");
    }
}
