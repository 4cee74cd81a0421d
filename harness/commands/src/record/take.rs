//! Runs a script's commands in one session, and notes what each of them showed.

use std::collections::BTreeMap;
use warpcheck_core::support::Result;
use warpcheck_session::agent::Agent;
use warpcheck_session::scenario::{Action, Frame};
use warpcheck_session::session::{
    self, Debugger, Ending, Focus, Launch, Limits, SessionResult, Steered, Stop, Triggers, Value,
};

use super::command::Command;
use super::script::Line;
use super::source::Source;
use crate::source_line::FunctionSoFar;

#[derive(Clone, Debug)]
pub enum Seen {
    Accepted,
    /// A breakpoint in code that was not loaded yet.
    Pending,
    Refused(String),
    Stop(Box<Stop>),
    Focus(Focus),
    Value(String),
    Text(String),
    Variables(Vec<(String, String)>),
    Frames(Vec<Frame>),
    /// The row of an `info cuda` table that has the focus, or else the first.
    Row(BTreeMap<String, String>),
}

impl Seen {
    /// Whether it is a stop other than the program's end.
    pub fn is_a_halt(&self) -> bool {
        matches!(self, Self::Stop(stop) if !stop.has_exited())
    }

    pub fn is_on_device(&self) -> bool {
        matches!(self, Self::Stop(stop) if stop.focus.is_some())
    }
}

/// What each of `lines` showed, and the libraries that the program loaded.
pub fn all(
    agent: &mut Agent,
    launch: &Launch,
    (source, lines): (&Source, &[Line]),
    triggers: &dyn Triggers,
) -> Result<(Vec<Seen>, Vec<String>)> {
    let (mut current, mut steered) = (None, Steered::new(triggers));
    let talk = |debugger: &mut Debugger, _: &mut _| {
        let take = |line: &Line| {
            current = line.index;
            debugger.connection.begin_step(&super::name_of(source, current), None);
            let seen =
                one(debugger, &mut steered, &line.command).or_else(|failure| {
                    match failure.ending {
                        Ending::Mismatch => Ok(Seen::Refused(format!("it gave {}", failure.seen))),
                        _ => Err(failure),
                    }
                })?;
            // A function that an expression calls can hit a breakpoint, and the program then stays there.
            let stop = debugger.connection.state.stop.take();
            Ok(stop
                .filter(|_| matches!(seen, Seen::Refused(_)))
                .map_or(seen, |it| Seen::Stop(it.into())))
        };
        lines.iter().map(take).collect()
    };
    let (taken, seen) = session::converse(agent, (launch, Limits::default()), "an answer", talk)?;
    let seen = seen.undisturbed()?;
    Ok((taken.ok_or_else(|| super::breakdown(source, current, &seen))?, seen.libraries))
}

fn one(debugger: &mut Debugger, steered: &mut Steered, command: &Command) -> SessionResult<Seen> {
    let mut act = |action| {
        let stop = steered.take(debugger, action, command.resumes())?;
        Ok(stop.map_or(Seen::Accepted, |stop| Seen::Stop(stop.into())))
    };
    match command {
        Command::Break { location, condition, is_temporary } => {
            let mut insert = |pending| {
                let (location, condition) = (location.clone(), condition.clone());
                act(Action::Break { location, condition, temporary: *is_temporary, pending })
            };
            insert(false).or_else(|_| insert(true).map(|_| Seen::Pending))
        }
        Command::Resume(how) => act(Action::Resume(*how)),
        Command::Move(text) | Command::Other(text) => act(Action::Console(text.clone())),
        Command::DeleteBreakpoints => act(Action::DeleteBreakpoints),
        Command::Set(text) => act(Action::Set(text.clone())),
        Command::Arguments(arguments) => act(Action::Set(format!("args {arguments}"))),
        Command::Print(expression) => Ok(match debugger.evaluate(expression)? {
            value @ Value::Printed(_) if !value.is_available() => {
                Seen::Refused("the debugger could not read all of it".into())
            }
            Value::Printed(text) => Seen::Value(text),
            Value::Refused(error) => Seen::Refused(format!("it gave the error: {error}")),
            Value::Absent => Seen::Refused("it gave no value".into()),
        }),
        Command::Show { text, .. } => debugger.console(text).map(Seen::Text),
        Command::Variables { arguments } => variables(debugger, *arguments),
        Command::Backtrace => debugger.frames().map(Seen::Frames),
        Command::List(table) => {
            let rows = debugger.table(*table)?;
            let row =
                rows.into_iter().min_by_key(|row| row.get("current").is_none_or(|it| it != "*"));
            Ok(row.map_or(Seen::Refused("it listed nothing".into()), Seen::Row))
        }
        Command::Focus(text) => {
            debugger.console(text)?;
            Ok(debugger.focus()?.map_or(Seen::Refused("it found no thread".into()), Seen::Focus))
        }
        _ => unreachable!("a script's list holds only what a debugger can be given"),
    }
}

/// The arguments of the selected frame, or its locals that have values.
fn variables(debugger: &mut Debugger, arguments: bool) -> SessionResult<Seen> {
    let answer = debugger.connection.command("-stack-info-frame")?;
    let function = answer.group("frame").filter(|_| !arguments).and_then(|frame| {
        FunctionSoFar::read(frame.text("fullname")?, frame.text("line")?.parse().ok()?)
    });
    let listed = debugger.connection.command("-stack-list-variables --all-values")?;
    let wanted = listed.rows("variables").filter(|it| it.text("arg").is_some() == arguments);
    let readable = wanted.filter(|fields| Value::read(fields).is_available());
    let pairs = readable.filter_map(|it| Some((it.text("name")?, it.text("value")?)));
    let pairs = pairs.filter(|(name, _)| function.as_ref().is_none_or(|it| it.has_passed(name)));
    Ok(Seen::Variables(pairs.map(|(name, value)| (name.into(), value.into())).collect()))
}
