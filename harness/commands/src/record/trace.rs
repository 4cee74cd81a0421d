//! Lets gdb run a script, and tell which commands it ran. So gdb itself deals with breakpoint
//! commands, hooks, defined commands, `if`, `while` and `eval`.
//!
//! `set trace-commands` prints each command as it is run, but not where it stands. So each line is
//! preceded by a marker: a command that does nothing, and holds the line's index.

use std::collections::HashMap;
use std::mem::take;

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::catalogue::version_in_banner;
use warpcheck_core::mi;
use warpcheck_core::support::files::{self, Scratch};
use warpcheck_core::support::{Error, Result, Version};
use warpcheck_session::agent::{Agent, Request};
use warpcheck_session::scenario::Resume;
use warpcheck_session::session::{self, Debugger, Launch, Limits, SessionResult};

use super::command::{self, AGAIN, Command, REPEAT_LIMIT};
use super::source::{LIMIT, Source};

const MARKER: &str = "set $warpcheck_line = ";
/// gdb reads the rest of the script again after each error.
const ERROR_LIMIT: usize = 1000;

/// A line that gdb came to.
#[derive(Debug)]
pub struct Ran {
    /// Its index in the source. The `run` that is added to a script with none has no line.
    pub line: Option<usize>,
    pub commands: Vec<Command>,
    /// The error of a line that only steers gdb, and so is not run again.
    pub error: Option<String>,
}

/// The lines in the order in which they took effect. A script with no `run`, such as an init
/// file, gets one at its end. Also returns the debugger's version.
pub fn run(
    agent: &mut Agent,
    launch: &Launch,
    source: &Source,
) -> Result<(Vec<Ran>, Option<Version>)> {
    let scratch = Scratch::new()?;
    let mut trace = Trace::new(source);
    let talk = |debugger: &mut Debugger, _: &mut _| {
        let version = version_in_banner(&debugger.console("show version")?);
        trace.follow_script(debugger, &scratch.path.join("script.gdb"))?;
        // A debugger that is still running the script would not hear a request to exit.
        debugger.connection.state.has_debugger &= !trace.is_over;
        Ok(version)
    };
    let (ended, seen) = session::converse(agent, (launch, Limits::default()), "an answer", talk)?;
    let seen = seen.undisturbed()?;
    match ended {
        Some(version) => Ok((trace.ran, version)),
        None => Err(super::breakdown(source, trace.ran.last().and_then(|it| it.line), &seen)),
    }
}

struct Trace<'a> {
    source: &'a Source,
    ran: Vec<Ran>,
    /// The console's text since its last whole line.
    partial: String,
    /// The line whose command is traced next.
    marked: Option<usize>,
    /// Where a command stands in `ran` that has not resumed the program yet.
    resuming: Option<usize>,
    /// How often each line has resumed the program.
    resumptions: HashMap<usize, usize>,
    markers: usize,
    /// Whether the script has come to `quit`, and whether it has come to a limit.
    has_quit: bool,
    is_over: bool,
}

impl<'a> Trace<'a> {
    fn new(source: &'a Source) -> Self {
        let (ran, partial, resumptions) = Default::default();
        let (marked, resuming, markers, has_quit, is_over) = Default::default();
        Self { source, ran, partial, marked, resuming, resumptions, markers, has_quit, is_over }
    }

    /// gdb gives a script up at its first error. It is then given the rest, so that one misspelt
    /// name costs one step.
    fn follow_script(&mut self, debugger: &mut Debugger, file: &Utf8Path) -> SessionResult<()> {
        debugger.execute("-gdb-set breakpoint pending on")?;
        debugger.execute("-gdb-set trace-commands on")?;
        let text = instrumented(self.source);
        let lines = text.lines().collect_vec();
        let mut rest = &lines[..];
        for errors in 1.. {
            files::replace(file, rest.join("\n") + "\n").map_err(Error::from)?;
            let error = self.follow(debugger, &format!("source {file}"))?;
            let place = error.as_ref().and_then(|it| it.strip_prefix(&format!("{file}:")));
            match place.and_then(|it| it.split(':').next()?.parse::<usize>().ok()) {
                _ if self.has_quit || self.is_over => break,
                Some(_) if errors == ERROR_LIMIT => {
                    self.end_with(Command::Refused("it is the script's 1,000th error"));
                    return Ok(());
                }
                Some(done) => rest = &rest[done.min(rest.len())..],
                None => break,
            }
        }
        let run = Command::Resume(Resume::Run);
        if !self.is_over && !self.ran.iter().any(|it| it.commands.contains(&run)) {
            self.resuming = Some(self.ran.len());
            self.ran.push(Ran { line: None, commands: vec![run], error: None });
            self.has_quit = false;
            // Breakpoint commands are run before the next command only in a script.
            files::replace(file, "run\n").map_err(Error::from)?;
            self.follow(debugger, &format!("source {file}"))?;
        }
        Ok(())
    }

    /// Returns the error with which the console command ended, if it did.
    fn follow(&mut self, debugger: &mut Debugger, command: &str) -> SessionResult<Option<String>> {
        // A script that resumes the program is answered at once. The next command is read, and
        // answered, only at its end.
        let connection = &mut debugger.connection;
        let commands = [mi::console(command), "-list-features".into()];
        for (token, command) in connection.state.begin_commands(commands.len()).zip(commands) {
            connection.request(Request::Send(format!("{token}{command}")))?;
        }
        let mut last_error = None;
        loop {
            connection.begin_step(command, None);
            let is_done = connection.wait(|state, _| {
                let before = self.markers;
                self.read(&take(&mut state.console));
                if take(&mut state.was_resumed) {
                    self.on_resumption();
                }
                if let Some(error) = state.last_error.take() {
                    self.on_error(&error);
                    last_error = Some(error);
                }
                let is_done = state.tokens.is_empty() || self.is_over;
                (is_done || self.markers > before).then_some(is_done)
            })?;
            if is_done {
                return Ok(last_error);
            }
        }
    }

    fn read(&mut self, text: &str) {
        self.partial += text;
        let Some(end) = text.contains('\n').then(|| self.partial.rfind('\n')).flatten() else {
            return;
        };
        let whole: String = self.partial.drain(..=end).collect();
        for text in whole.lines() {
            let marker = text.rsplit_once(MARKER).and_then(|(_, index)| index.parse().ok());
            match (marker, self.marked.take()) {
                _ if self.has_quit || self.is_over => return,
                (Some(line), _) => self.on_marker(line),
                (None, Some(line)) if text.starts_with('+') => {
                    self.on_command(line, text.trim_start_matches('+'))
                }
                _ => {}
            }
        }
    }

    fn on_marker(&mut self, line: usize) {
        let Some(written) = self.source.lines.get(line) else { return };
        self.markers += 1;
        let name = command::full_name(command::split(&written.text).0);
        match &written.meaning.for_gdb {
            _ if self.markers > LIMIT => self.end_with(Command::Refused(
                "the script runs more than the limit of 100,000 commands",
            )),
            Some(_) if name == Some("quit") => self.has_quit = true,
            // These are no commands, so gdb does not trace them.
            Some(_) if matches!(name, Some("else" | "end")) => self.push(line, Vec::new()),
            Some(_) => self.marked = Some(line),
            None => self.push(line, written.meaning.commands.clone()),
        }
    }

    /// `text` is the line with the arguments of its defined command filled in.
    fn on_command(&mut self, line: usize, text: &str) {
        let written = &self.source.lines[line].meaning;
        let commands = match written.for_gdb.as_deref() {
            Some(given) if given == text => written.commands.clone(),
            _ => command::meaning(text, &self.source.defined).commands,
        };
        if command::full_name(command::split(text).0) == Some("eval") {
            self.marked = Some(line);
        }
        if commands.iter().any(Command::resumes) {
            let count = self.resumptions.entry(line).or_default();
            *count += 1;
            if *count > REPEAT_LIMIT {
                self.is_over = true;
                let why = "it resumes the program more than 100 times, so the scenario ends there";
                return self.push(line, vec![Command::LeftOut(why)]);
            }
            self.resuming = Some(self.ran.len());
        }
        self.push(line, commands);
    }

    /// A hook such as `hook-next` is traced after its command, but runs before it.
    fn on_resumption(&mut self) {
        if let Some(index) = self.resuming.take() {
            self.ran[index..].rotate_left(1);
        }
    }

    fn on_error(&mut self, error: &str) {
        let steering = self.ran.last_mut().filter(|it| it.commands.is_empty());
        if let Some(ran) = steering.filter(|_| !error.starts_with("warning") && !self.has_quit) {
            ran.error = error.lines().last().map(String::from);
        }
    }

    fn push(&mut self, line: usize, commands: Vec<Command>) {
        self.is_over |= commands.iter().any(|it| matches!(it, Command::Refused(_)));
        self.ran.push(Ran { line: Some(line), commands, error: None });
    }

    fn end_with(&mut self, command: Command) {
        let line = self.ran.last().and_then(|it| it.line);
        self.ran.push(Ran { line, commands: vec![command], error: None });
        self.is_over = true;
    }
}

/// The script as gdb gets it.
fn instrumented(source: &Source) -> String {
    let lines = source.lines.iter().enumerate().map(|(index, line)| {
        let marker = format!("{MARKER}{index}");
        let text = match line.meaning.for_gdb.as_deref().unwrap_or_default() {
            // An error ends the script as `quit` would, and leaves the debugger there.
            text if command::full_name(command::split(text).0) == Some("quit") => "warpcheck-quit",
            text => text,
        };
        format!("{marker}\n{}\n", text.replace(AGAIN, &marker))
    });
    lines.collect()
}
