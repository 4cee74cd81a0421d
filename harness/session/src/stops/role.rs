//! What a step does, as far as a stored stop is concerned. A command that is not known here is
//! taken to change the program, so it is never judged from a core.

use std::sync::LazyLock;

use regex::Regex;

use crate::scenario::{Action, Resume, Step};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Reads the stopped program.
    Read,
    /// Reads what only a live session has, such as its breakpoints or the program's file.
    ReadSession,
    /// Moves the focus to another thread.
    MoveFocus,
    SelectFrame,
    /// Makes or uses a variable object, or Python's variables. They last as long as the debugger.
    UseObjects,
    /// Changes how the debugger shows things, here and at later stops.
    Display,
    /// Decides where the program will stop, and leaves the present stop as it is.
    Control,
    /// Lets the program run to its next stop, or opens a core.
    Run,
    /// Moves the program by as much as the debugger decides.
    Step,
    /// Writes to the program, or may do so.
    Change,
}

const DISPLAY_SETTINGS: [&str; 11] = [
    "print",
    "listsize",
    "language",
    "output-radix",
    "max-value-size",
    "width",
    "height",
    "cuda coalescing",
    "cuda disassemble_from",
    "cuda disassemble_per",
    "cuda value_extrapolation",
];
const CONTROL_SETTINGS: [&str; 5] =
    ["args", "breakpoint", "cuda", "environment", "follow-fork-mode"];
const CONTROL_COMMANDS: [&str; 10] = [
    "autostep",
    "break",
    "clear",
    "condition",
    "delete",
    "disable",
    "enable",
    "ignore",
    "tbreak",
    "watch",
];
/// What `info` says of the host's process. A GPU core has no part of that.
const SESSION_INFO: [&str; 10] = [
    "info autosteps",
    "info b",
    "info break",
    "info breakpoints",
    "info inferiors",
    "info proc",
    "info program",
    "info sharedlibrary",
    "info threads",
    "info watchpoints",
];

pub fn of(step: &Step) -> Role {
    match &step.action {
        Action::Resume(Resume::Run | Resume::Continue) | Action::FinishProgram { .. } => Role::Run,
        Action::Launch | Action::WaitProgram { .. } | Action::Sanitize(_) | Action::Serve => {
            Role::Run
        }
        Action::Attach | Action::Detach | Action::Interrupt => Role::Run,
        Action::OpenCore(_) | Action::OpenStop(_) => Role::Run,
        Action::Resume(_) => Role::Step,
        _ if step.stops.is_some() => Role::Step,
        Action::Break { .. } | Action::DeleteBreakpoints => Role::Control,
        Action::Focus { .. } => Role::MoveFocus,
        Action::Frame(_) => Role::SelectFrame,
        Action::RequirePython => Role::Display,
        Action::DeviceDebugInfo | Action::SaveStop(_) => Role::ReadSession,
        Action::Variables(_) | Action::Backtrace(_) | Action::List { .. } => Role::Read,
        Action::Print { expression, .. } => of_read(expression),
        Action::Set(setting) => of_setting(setting),
        Action::Console(command) => of_console(command.trim(), &step.action),
        Action::Mi(command) => of_mi(command, &step.action),
    }
}

/// Whether the step decides where the program will stop.
pub fn controls_stops(step: &Step) -> bool {
    of(step) == Role::Control
}

/// Whether `text` is one of `starts`, or goes on from one with another word.
fn begins_with(text: &str, starts: &[&str]) -> bool {
    let mut rests = starts.iter().filter_map(|start| text.trim().strip_prefix(start));
    rests.any(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn of_read(text: &str) -> Role {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[^=!<>]=[^=]|<<=|>>=|\+\+|\w--|--[\w$]+$").expect("a constant pattern")
    });
    // These are the history of values, and variables such as `$_exitcode`.
    static OF_SESSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$([^A-Za-z]|$)").expect("a constant pattern"));
    if ASSIGNMENT.is_match(text) {
        Role::Change
    } else if OF_SESSION.is_match(text) {
        Role::ReadSession
    } else {
        Role::Read
    }
}

fn of_setting(setting: &str) -> Role {
    if begins_with(setting, &DISPLAY_SETTINGS) {
        Role::Display
    } else if begins_with(setting, &CONTROL_SETTINGS) {
        Role::Control
    } else {
        Role::Change
    }
}

fn of_console(command: &str, action: &Action) -> Role {
    if let Some(setting) = command.strip_prefix("set ") {
        of_setting(setting)
    } else if begins_with(command, &["python"]) {
        let may_change = command.contains("execute") || command.contains("write");
        if may_change { Role::Change } else { Role::UseObjects }
    } else if begins_with(command, &SESSION_INFO) {
        Role::ReadSession
    } else if begins_with(command, &["cuda"]) {
        Role::MoveFocus
    } else if begins_with(command, &["frame", "f", "up", "down"]) {
        Role::SelectFrame
    } else if begins_with(command, &CONTROL_COMMANDS) {
        Role::Control
    } else if action.only_reads() {
        of_read(command)
    } else {
        Role::Change
    }
}

fn of_mi(command: &str, action: &Action) -> Role {
    let (name, arguments) = command.split_once(' ').unwrap_or((command, ""));
    match name {
        "-break-list" | "-thread-info" => Role::ReadSession,
        "-cuda-focus-switch" => Role::MoveFocus,
        "-stack-select-frame" => Role::SelectFrame,
        "-var-assign" => Role::Change,
        "-data-evaluate-expression" => of_read(arguments),
        _ if name.starts_with("-var-") => Role::UseObjects,
        _ if name.starts_with("-break-") => Role::Control,
        _ if action.only_reads() => Role::Read,
        _ => Role::Change,
    }
}
