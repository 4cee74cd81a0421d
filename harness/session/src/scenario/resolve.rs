//! Turns a step as it is written into one that can run, and refuses a check that cannot fail.

use std::mem::take;
use std::time::Duration;

use itertools::Itertools;
use strum::VariantNames;
use warpcheck_core::support::unknown;

use super::file::{FocusFile, StepFile, StopFile, ValueFile};
use super::load::Scrutiny;
use super::markers::Markers;
use super::{
    Action, ExpectedStop, ReleaseRange, Releases, Resume, Sanitize, Step, Table, expected,
};

const REPEAT_LIMIT: usize = 1000;

/// Returns the step as many times as it is to be taken.
pub fn resolve(
    mut written: StepFile,
    markers: &Markers,
    scrutiny: Scrutiny,
) -> Result<Vec<Step>, String> {
    let count = written.repeat.unwrap_or(1);
    if !(1..=REPEAT_LIMIT).contains(&count) {
        return Err(format!("`repeat` must be from 1 to {REPEAT_LIMIT}"));
    }
    // A refused `print` has no value, and is a console command like any other.
    if written.refused.is_some() && written.console.is_none() {
        written.console = written.print.take().map(|expression| format!("print {expression}"));
    }
    let marker = written.r#break.as_ref().filter(|text| text.starts_with('@'));
    let marked_line = marker.map(|text| markers.line(text)).transpose()?;
    let mut actions = flag_actions(&mut written);
    actions.extend(control_actions(&mut written, markers)?);
    actions.extend(reading_actions(&mut written, markers)?);
    actions.extend(Sanitize::resolve(&mut written, markers)?);
    let (title, action) = actions.into_iter().exactly_one().map_err(|actions| {
        match actions.map(|(title, _)| format!("`{title}`")).join(" and ").as_str() {
            "" => "a step needs an action, such as break, run, next, focus or print".to_owned(),
            titles => format!("a step has one action, but this one has {titles}"),
        }
    })?;
    if let Some(key) = unused_key(&written) {
        return Err(format!("`{key}` does not go with `{title}`, so it would not be checked"));
    }
    if title.contains(char::is_control) {
        return Err("a step's text must be on one line".into());
    }
    let seconds = |seconds: f64| {
        let in_range = seconds > 0.0 && seconds <= 86_400.0;
        in_range
            .then(|| Duration::from_secs_f64(seconds))
            .ok_or("`seconds` must be above 0 and at most 86400")
    };
    let step = Step {
        reply: expected::reply(&mut written, scrutiny)?,
        releases: release_range(written.since, written.before)?,
        proves: None,
        needs_live_program: written.live,
        check_ids: Vec::new(),
        stops: written.stops.map(|stop| resolve_stop(stop, markers)).transpose()?,
        output: written.output,
        deadline: written.seconds.map(seconds).transpose()?,
        title,
        action,
        marked_line,
    };
    check_expectations(&step).map(|()| vec![step; count])
}

fn release_range(
    since: Option<Releases>,
    before: Option<Releases>,
) -> Result<ReleaseRange, String> {
    if since.iter().chain(&before).any(|bound| *bound == Releases::default()) {
        return Err("`since` and `before` need one of debugger, toolkit and driver".into());
    }
    let range = ReleaseRange { since, before };
    match &range.since {
        Some(oldest) if range.contains(oldest) == Ok(false) => {
            Err("no release is both `since` and `before` these, so the step checks nothing".into())
        }
        _ => Ok(range),
    }
}

/// An action, and the title of its step.
type Titled = (String, Action);

/// The actions that are written `key = true`.
fn flag_actions(written: &mut StepFile) -> Vec<Titled> {
    let resume = |wanted, how: Resume| (wanted, <&str>::from(how), Action::Resume(how));
    let ends = written.finish_program || written.wait_program;
    let exit_code = written.exit_code.take_if(|_| ends);
    let finish_program = Action::FinishProgram { exit_code: exit_code.unwrap_or(0) };
    let all = [
        resume(written.run, Resume::Run),
        resume(written.r#continue, Resume::Continue),
        resume(written.next, Resume::Next),
        resume(written.step, Resume::Step),
        resume(written.step_instruction, Resume::StepInstruction),
        resume(written.finish, Resume::Finish),
        (written.finish_program, "finish-program", finish_program),
        (written.wait_program, "wait-program", Action::WaitProgram { exit_code }),
        (written.delete_breakpoints, "delete-breakpoints", Action::DeleteBreakpoints),
        (written.launch, "launch", Action::Launch),
        (written.attach, "attach", Action::Attach),
        (written.detach, "detach", Action::Detach),
        (written.interrupt, "interrupt", Action::Interrupt),
        (written.serve, "serve", Action::Serve),
        (written.device_debug_info, "device-debug-info", Action::DeviceDebugInfo),
    ];
    let wanted = all.into_iter().filter(|(wanted, ..)| *wanted);
    wanted.map(|(_, title, action)| (title.to_owned(), action)).collect()
}

fn control_actions(written: &mut StepFile, markers: &Markers) -> Result<Vec<Titled>, String> {
    let mut actions = Vec::new();
    if let Some(text) = written.r#break.take() {
        let location =
            if text.starts_with('@') { markers.line(&text)?.location() } else { text.clone() };
        let condition = written.r#if.take();
        let suffix = condition.as_ref().map(|condition| format!(" if {condition}"));
        let (temporary, pending) = (take(&mut written.temporary), take(&mut written.pending));
        let action = Action::Break { location, condition, temporary, pending };
        actions.push((format!("break {text}{}", suffix.unwrap_or_default()), action));
    }
    if let Some(FocusFile { kernel, block, thread }) = written.focus.take() {
        let (block, thread) = (block.map(Into::into).unwrap_or_default(), thread.into());
        let title = format!("focus block {block} thread {thread}");
        actions.push((title, Action::Focus { kernel, block, thread }));
    }
    if let Some(command) = written.mi.take() {
        if !command.starts_with('-') {
            return Err("an MI command starts with `-`; use `console` for others".into());
        }
        actions.push((command.clone(), Action::Mi(markers.expand(&command)?)));
    }
    if let Some(frame) = written.frame.take() {
        actions.push((format!("frame {frame}"), Action::Frame(markers.frame(&frame)?)));
    }
    actions.extend(written.set.take().map(|text| (format!("set {text}"), Action::Set(text))));
    let open = |file| (format!("open-core {file}"), Action::OpenCore(file));
    actions.extend(written.open_core.take().map(open));
    Ok(actions)
}

fn reading_actions(written: &mut StepFile, markers: &Markers) -> Result<Vec<Titled>, String> {
    let mut actions = Vec::new();
    if let Some(expression) = written.print.take() {
        let (is, within, matches) =
            (written.is.take(), written.within.take(), written.matches.take());
        let is = expected::value(ValueFile { is, within, matches })?;
        actions.push((format!("print {expression}"), Action::Print { expression, is }));
    }
    if let Some(values) = written.variables.take() {
        let title = format!("variables {}", values.keys().join(", "));
        let values =
            values.into_iter().map(|(name, is)| expected::variable(is).map(|is| (name, is)));
        actions.push((title, Action::Variables(values.try_collect()?)));
    }
    if let Some(frames) = written.backtrace.take() {
        let frames = frames.iter().map(|frame| markers.frame(frame)).try_collect()?;
        actions.push(("backtrace".into(), Action::Backtrace(frames)));
    }
    if let Some(table) = written.list.take() {
        let table: Table = table.parse().map_err(|_| unknown("list", &table, Table::VARIANTS))?;
        if written.row.as_ref().is_some_and(|row| row.is_empty()) {
            return Err("an empty `row` checks nothing".into());
        }
        let cells = written.row.take().into_iter().flatten();
        let (rows, row) =
            (written.rows.take(), cells.map(|(name, is)| (name, is.into())).collect());
        actions.push((format!("list {table}"), Action::List { table, rows, row }));
    }
    if let Some(command) = written.console.take() {
        actions.push((command.clone(), Action::Console(markers.expand(&command)?)));
    }
    Ok(actions)
}

/// A key that is left over because the step's action does not use it.
fn unused_key(written: &StepFile) -> Option<&'static str> {
    let left = [
        ("if", written.r#if.is_some()),
        ("temporary", written.temporary),
        ("pending", written.pending),
        ("is", written.is.is_some()),
        ("rows", written.rows.is_some()),
        ("row", written.row.is_some()),
        ("within", written.within.is_some()),
        ("matches", written.matches.is_some()),
        ("exit-code", written.exit_code.is_some()),
        ("args", written.args.is_some()),
        ("reports", written.reports.is_some()),
        ("core", written.core.is_some()),
    ];
    left.into_iter().find_map(|(key, is_left)| is_left.then_some(key))
}

fn resolve_stop(written: StopFile, markers: &Markers) -> Result<ExpectedStop, String> {
    let StopFile { r#in, at, on, reason, signal, block, thread, returns, breakpoint } = written;
    if r#in.is_none() && at.is_none() && on.is_none() && reason.is_none() && signal.is_none() {
        return Err("`stops` needs one of in, at, on, reason and signal".into());
    }
    Ok(ExpectedStop {
        function: r#in,
        at: at.map(|text| markers.line(&text)).transpose()?,
        side: on,
        block: block.map(Into::into),
        thread: thread.map(Into::into),
        returns: returns.map(Into::into),
        reason,
        signal,
        breakpoint,
    })
}

fn check_expectations(step: &Step) -> Result<(), String> {
    let (must_stop, may_stop) = match &step.action {
        // With only `output`, these leave the program running, so that it can be interrupted.
        Action::Resume(Resume::Run | Resume::Continue) => (step.output.is_none(), true),
        Action::Resume(_) | Action::Attach | Action::OpenCore(_) => (true, true),
        Action::Interrupt | Action::Mi(_) | Action::Console(_) => (false, true),
        _ => (false, false),
    };
    let checks_nothing = match &step.action {
        Action::Variables(values) => values.is_empty(),
        Action::Backtrace(frames) => frames.is_empty(),
        Action::List { rows, row, .. } => rows.is_none() && row.is_empty(),
        _ => false,
    };
    let may_be_refused = step.stops.is_none()
        && matches!(
            step.action,
            Action::Console(_) | Action::Mi(_) | Action::Set(_) | Action::Break { .. }
        );
    let title = step.title.trim();
    match &step.stops {
        _ if step.reply.refused.is_some() && !may_be_refused => {
            Err("`refused` goes with break, console, mi, print or set, and not with `stops`".into())
        }
        None if must_stop => Err(format!("`{title}` needs `stops`, which says where it must stop")),
        Some(_) if !may_stop => Err(format!("`stops` does not go with `{title}`")),
        _ if checks_nothing => Err(format!("`{title}` checks nothing")),
        _ if step.output.as_ref().is_some_and(|text| text.trim().is_empty()) => {
            Err("an empty `output` checks nothing".into())
        }
        _ if step.output.as_ref().is_some_and(|text| text.contains('\n')) => {
            Err("`output` must be one line, since each line of the output is searched separately"
                .into())
        }
        _ => Ok(()),
    }
}
