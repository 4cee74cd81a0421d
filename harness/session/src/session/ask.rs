//! Turns a step into calls of the debugger, and returns what it answered.

use std::time::Duration;

use super::answer::{Answer, Focus};
use super::debugger::Debugger;
use super::failure::SessionResult;
use super::sanitize;
use crate::scenario::{Action, Expectation, Resume, Side, Step};

/// How long after a step's result the text that it wrote to stderr may still arrive.
const STDERR_GRACE: Duration = Duration::from_millis(100);

/// The location of a breakpoint that no relative path can give.
fn full_location(debugger: &mut Debugger, step: &Step) -> SessionResult<Option<String>> {
    let Some(line) = &step.marked_line else { return Ok(None) };
    let Some(namesakes) = line.file.namesakes.as_ref().filter(|it| it.needs_full_path()) else {
        return Ok(None);
    };
    let mut folder = debugger.launch.source_folder.clone();
    if folder.is_none() {
        // Only the program's own debug information says where it was built.
        let listed = debugger.connection.command("-file-list-exec-source-files")?;
        let mut paths = listed.rows("files").filter_map(|file| file.text("fullname"));
        folder = paths.find_map(|path| Some(namesakes.split(path)?.0));
    }
    Ok(folder.map(|folder| format!("{folder}/{}", line.location()).replace("//", "/")))
}

pub fn action(debugger: &mut Debugger, step: &Step) -> SessionResult<Answer> {
    let stop = |stop| Answer::Stop(Box::new(stop));
    match &step.action {
        Action::Break { location, condition, temporary, pending } => {
            let location = full_location(debugger, step)?.unwrap_or_else(|| location.clone());
            let number =
                debugger.set_breakpoint(&location, condition.as_deref(), *temporary, *pending)?;
            if step.stops.is_none() {
                return Ok(Answer::Breakpoint { location, number });
            }
        }
        Action::DeleteBreakpoints => debugger.delete_breakpoints()?,
        Action::Console(command) => drop(debugger.console(command)?),
        Action::RequirePython => debugger.require_python()?,
        Action::Set(text) => drop(debugger.console(&format!("set {text}"))?),
        Action::Resume(how) => debugger.resume(*how)?,
        Action::Mi(command) => debugger.execute(command)?,
        Action::Detach => debugger.execute("-target-detach")?,
        Action::Launch => debugger.launch_program()?,
        Action::Serve => debugger.serve()?,
        Action::FinishProgram { .. } => {
            debugger.delete_breakpoints()?;
            debugger.resume(Resume::Continue)?;
            return debugger.wait_for_stop().map(stop);
        }
        Action::WaitProgram { .. } => return debugger.wait_for_exit().map(Answer::Exit),
        Action::Sanitize(run) => {
            let (log, end) = sanitize::run(&mut debugger.connection, debugger.launch, run)?;
            return Ok(Answer::Sanitized(log.into(), end));
        }
        Action::Attach => {
            let side = step.stops.as_ref().and_then(|expected| expected.side);
            return debugger.attach(side == Some(Side::Device)).map(stop);
        }
        Action::Interrupt => return debugger.interrupt().map(stop),
        Action::OpenCore(file) => return debugger.open_core(file).map(stop),
        Action::OpenStop(stored) => return debugger.open_stop(stored).map(stop),
        Action::SaveStop(wanted) => {
            return Ok(Answer::Saved((wanted.key.clone(), debugger.save_stop(wanted)?).into()));
        }
        &Action::Focus { kernel, block, thread } => {
            return debugger.switch_focus(Focus { kernel, block, thread }).map(Answer::Focus);
        }
        Action::Frame(wanted) => {
            let frames = debugger.frames()?;
            if let Some(level) = frames.iter().position(|frame| wanted.matches(frame)) {
                debugger.select_frame(level)?;
            }
            return Ok(Answer::Frames(frames));
        }
        Action::Print { expression, .. } => {
            return debugger.evaluate(expression).map(Answer::Value);
        }
        Action::Variables(_) => return debugger.variables().map(Answer::Variables),
        Action::Backtrace(_) => return debugger.frames().map(Answer::Frames),
        Action::List { table, .. } => return debugger.table(*table).map(Answer::Rows),
        Action::DeviceDebugInfo => return debugger.device_code().map(Answer::DeviceCode),
    }
    if step.stops.is_some() { debugger.wait_for_stop().map(stop) } else { Ok(Answer::Done) }
}

pub fn output(debugger: &mut Debugger, step: &Step) -> SessionResult<Answer> {
    let runs_alone = matches!(step.action, Action::Launch | Action::Detach);
    let is_found = debugger.wait_for_output(runs_alone)?;
    let last_lines = debugger.connection.state.output.last_lines();
    Ok(Answer::Output { is_found, last_lines })
}

pub fn reply(
    debugger: &mut Debugger,
    step: &Step,
    expectation: Expectation,
) -> SessionResult<Answer> {
    if matches!(expectation, Expectation::Warns(_) | Expectation::Hides(_)) {
        debugger.connection.wait_at_most(STDERR_GRACE, |_| false)?;
    }
    let mut reply = debugger.connection.state.reply.clone();
    if matches!(step.action, Action::Mi(_)) {
        reply.console += &reply.results;
    }
    Ok(Answer::Reply(reply.into()))
}
