//! The steps that read a stopped program's state, and compare it.

use std::collections::BTreeMap;

use itertools::Itertools;
use regex::Regex;

use super::Ending;
use super::conversation::{Abort, Conversation, Flow, mismatch};
use super::halt;
use super::steps::{Seen, console, shorten};
use crate::agent::Request;
use crate::mi::{Fields, quote};
use crate::scenario::{Action, Coordinates, FrameSpec};

impl Conversation<'_> {
    pub fn read(&mut self, action: &Action) -> Flow<Seen> {
        match action {
            Action::Focus { kernel, block, thread } => self.focus(*kernel, *block, *thread),
            Action::Print { expression, is } => self.print(expression, is),
            Action::Variables(expected) => self.variables(expected),
            Action::Backtrace(expected) => self.backtrace(expected),
            Action::Frame(expected) => self.select_frame(expected),
            Action::List { table, rows, row } => self.list(table, *rows, row),
            Action::Console { command, shows } => self.console(command, shows.as_ref()),
            Action::DeviceDebugInfo => self.device_debug_info(),
            other => unreachable!("{other:?} moves the program"),
        }
    }

    /// The switch's answer differs by release, and by whether anything changed, so a query decides.
    fn focus(
        &mut self,
        kernel: Option<u32>,
        block: Coordinates,
        thread: Coordinates,
    ) -> Flow<Seen> {
        let describe = |kernel: Option<u32>, (block, thread)| {
            let kernel = kernel.map(|kernel| format!("kernel {kernel} ")).unwrap_or_default();
            format!("{kernel}block {block} thread {thread}")
        };
        let wanted = describe(kernel, (block, thread));
        self.ask(&format!("-cuda-focus-switch {wanted}"))?;
        let answer = self.query_focus()?;
        let seen = halt::focus(&answer).map(|at| describe(kernel.and(halt::kernel(&answer)), at));
        if seen.as_ref() == Some(&wanted) {
            return Ok(Vec::new());
        }
        let seen = seen.map_or("no focus on a kernel".into(), |at| format!("the focus on {at}"));
        Err(mismatch(format!("the focus on {wanted}"), seen))
    }

    fn print(&mut self, expression: &str, expected: &str) -> Flow<Seen> {
        let answer = self.command(&format!("-data-evaluate-expression {}", quote(expression)));
        let answer = answer.map_err(|abort| Abort { expected: Some(expected.into()), ..*abort })?;
        compare(expected, answer.text("value"))?;
        Ok(vec![format!("value: {expected}")])
    }

    fn variables(&mut self, expected: &BTreeMap<String, String>) -> Flow<Seen> {
        let answer = self.command("-stack-list-variables --all-values")?;
        for (name, value) in expected {
            let found = answer.rows("variables").find(|one| one.text("name") == Some(name));
            let seen =
                found.and_then(|one| one.text("value")).map(|seen| format!("{name} = {seen}"));
            compare(&format!("{name} = {value}"), seen.as_deref())?;
        }
        // Of the others only the names: one that is not assigned yet holds anything.
        let names = answer.rows("variables").filter_map(|one| one.text("name")).sorted();
        let values = expected.iter().map(|(name, value)| format!("{name}: {value}"));
        Ok(values.chain([format!("in scope: {}", { names }.join(", "))]).collect())
    }

    fn frames(&mut self) -> Flow<Vec<FrameSpec>> {
        Ok(self.command("-stack-list-frames")?.rows("stack").map(halt::frame).collect())
    }

    fn backtrace(&mut self, expected: &[FrameSpec]) -> Flow<Seen> {
        let frames = self.frames()?;
        let agree = expected.iter().zip(&frames).all(|(expected, seen)| expected.admits(seen));
        if !agree || frames.len() != expected.len() {
            return Err(mismatch(expected.iter().join(", "), shorten(&frames.iter().join(", "))));
        }
        Ok(frames.iter().enumerate().map(|(level, frame)| format!("#{level} {frame}")).collect())
    }

    fn select_frame(&mut self, expected: &FrameSpec) -> Flow<Seen> {
        let frames = self.frames()?;
        let Some(level) = frames.iter().position(|seen| expected.admits(seen)) else {
            let seen = shorten(&frames.iter().join(", "));
            return Err(mismatch(format!("a frame {expected}"), seen));
        };
        self.command(&format!("-stack-select-frame {level}"))?;
        Ok(vec![format!("frame: {}", frames[level])])
    }

    fn list(
        &mut self,
        table: &str,
        count: Option<usize>,
        row: &BTreeMap<String, String>,
    ) -> Flow<Seen> {
        let answer = self.command(&format!("-cuda-info-{table}"))?;
        let rows: Vec<_> = answer.groups().flat_map(|table| table.rows("body")).collect();
        if let Some(count) = count.filter(|count| *count != rows.len()) {
            return Err(mismatch(format!("{count} rows"), rows.len()));
        }
        let cells = |seen: &Fields| {
            let cell = |name| format!("{name} = {}", seen.text(name).unwrap_or("nothing").trim());
            row.keys().map(|name| cell(name.as_str())).join(", ")
        };
        let wanted = row.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
        if !row.is_empty() && !rows.iter().any(|seen| cells(seen) == wanted) {
            let seen = rows.iter().map(|seen| cells(seen)).unique().join("; ");
            return Err(mismatch(format!("a row with {wanted}"), format!("[{}]", shorten(&seen))));
        }
        let count = count.map(|count| format!("rows: {count}"));
        Ok(count.into_iter().chain((!row.is_empty()).then(|| format!("row: {wanted}"))).collect())
    }

    /// Console text holds addresses and machine code, so none of it goes into the snapshot.
    fn console(&mut self, command: &str, shows: Option<&Regex>) -> Flow<Seen> {
        self.command(&console(command))?;
        match shows {
            Some(shows) if !shows.is_match(&self.state.console) => {
                let seen = shorten(&self.state.console.split_whitespace().join(" "));
                Err(mismatch(format!("a match of {shows}"), format!("`{seen}`")))
            }
            _ => Ok(shows.iter().map(|shows| format!("shows: {shows}")).collect()),
        }
    }

    fn device_debug_info(&mut self) -> Flow<Seen> {
        const EXPECTED: &str = "device code with debug information";
        self.request(Request::DeviceCode(self.launch.binaries()))?;
        match self.wait(|state, _| state.device_code.take())? {
            Ok(code) if code.has_debug_info => Ok(vec![EXPECTED.to_owned()]),
            Ok(_) => Err(mismatch(EXPECTED, "none")),
            Err(why) => Err(mismatch(EXPECTED, why)),
        }
    }
}

fn compare(expected: &str, seen: Option<&str>) -> Flow<()> {
    match seen {
        Some(seen) if seen == expected => Ok(()),
        Some(seen) => {
            Err(Abort { ending: Ending::WrongValue, ..*mismatch(expected, shorten(seen)) })?
        }
        None => Err(mismatch(expected, "no such value")),
    }
}
