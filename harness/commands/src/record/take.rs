//! Runs a script's commands in one session, and notes what each of them showed.

use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent::Agent;
use warpcheck_session::scenario::Frame;
use warpcheck_session::session::{
    self, Debugger, Ending, Focus, Launch, Limits, SessionResult, Stop, Value,
};

use super::script::{Command, Line};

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
pub fn all(agent: &mut Agent, launch: &Launch, lines: &[Line]) -> Result<(Vec<Seen>, Vec<String>)> {
    let talk = |debugger: &mut Debugger, _: &mut _| {
        let take = |line: &Line| {
            debugger.connection.begin_step(&line.text, None);
            one(debugger, &line.command).or_else(|mut failure| match failure.ending {
                Ending::Mismatch => Ok(Seen::Refused(format!("it gave {}", failure.seen))),
                _ => {
                    failure.seen += &format!(", at `{}`", line.text);
                    Err(failure)
                }
            })
        };
        lines.iter().map(take).collect()
    };
    let (taken, seen) = session::converse(agent, (launch, Limits::default()), "an answer", talk)?;
    let seen = seen.undisturbed()?;
    let taken = taken.ok_or_else(|| {
        let what = format!("the session broke down: {}", seen.reason().unwrap_or_default());
        Error::trouble(what, "`warpcheck doctor -- PROGRAM` looks for the cause.")
    })?;
    Ok((taken, seen.libraries))
}

fn one(debugger: &mut Debugger, command: &Command) -> SessionResult<Seen> {
    let stop = |debugger: &mut Debugger| debugger.wait_for_stop().map(|it| Seen::Stop(it.into()));
    match command {
        Command::Break { location, condition, is_temporary } => {
            let mut insert = |is_pending| {
                debugger.insert_breakpoint(
                    location,
                    condition.as_deref(),
                    *is_temporary,
                    is_pending,
                )
            };
            insert(false).map(|()| Seen::Accepted).or_else(|_| insert(true).map(|()| Seen::Pending))
        }
        Command::Resume(how) => debugger.resume(*how).and_then(|()| stop(debugger)),
        Command::Move(text) => debugger.console(text).and_then(|_| stop(debugger)),
        Command::Print(expression) => Ok(match debugger.evaluate(expression)? {
            value @ Value::Printed(_) if !value.is_available() => {
                Seen::Refused("the debugger could not read all of it".into())
            }
            Value::Printed(text) => Seen::Value(text),
            Value::Refused(error) => Seen::Refused(format!("it gave the error: {error}")),
            Value::Absent => Seen::Refused("it gave no value".into()),
        }),
        Command::Show(text) => debugger.console(text).map(Seen::Text),
        Command::Variables { arguments } => {
            let listed = debugger.connection.command("-stack-list-variables --all-values")?;
            let wanted =
                listed.rows("variables").filter(|it| it.text("arg").is_some() == *arguments);
            let readable = wanted.filter(|fields| Value::read(fields).is_available());
            let pairs =
                readable.filter_map(|it| Some((it.text("name")?.into(), it.text("value")?.into())));
            Ok(Seen::Variables(pairs.collect()))
        }
        Command::Backtrace => debugger.frames().map(Seen::Frames),
        Command::Focus(text) => {
            debugger.console(text)?;
            Ok(debugger.focus()?.map_or(Seen::Refused("it found no thread".into()), Seen::Focus))
        }
        Command::DeleteBreakpoints => debugger.delete_breakpoints().map(|()| Seen::Accepted),
        Command::Set(text) => debugger.console(&format!("set {text}")).map(|_| Seen::Accepted),
        Command::Other(text) => debugger.console(text).map(|_| Seen::Accepted),
    }
}
