//! Writes a scenario as a plain cuda-gdb script, for people who do not have warpcheck.

use itertools::Itertools;

use super::{Action, Resume, Scenario, Step, Target};
use crate::mi;
use crate::model::Reproducer;
use crate::support::shell_line;

const PORT: u16 = 23456;

impl Scenario {
    pub fn reproducer(&self) -> Reproducer {
        let mut reproducer = Reproducer { about: self.about.clone(), ..Reproducer::default() };
        if let Target::Compiled(recipe) = &self.target {
            let sources = recipe.sources.iter().chain(&recipe.library);
            reproducer.sources = sources.map(|s| (s.name.clone(), s.text.clone())).collect();
            for arguments in recipe.nvcc_arguments(&["sm_TARGET".to_owned()]) {
                let line = arguments.into_iter().map(nvcc_word).join(" ");
                reproducer.build.push(format!("nvcc {line}"));
            }
        }
        let command = self.command_line(&format!("./{}", self.program_name()));
        reproducer.script = self.script(&command);
        reproducer.debug = format!("cuda-gdb -q -nx -batch -x session.gdb --args {command}");
        reproducer
    }

    /// The shell command that runs `program` with the scenario's arguments.
    pub fn command_line(&self, program: &str) -> String {
        shell_line([program].into_iter().chain(self.args.iter().map(String::as_str)))
    }

    /// The lines of the gdb script. `command` is the shell command that starts the program.
    pub fn script(&self, command: &str) -> Vec<String> {
        let assignments = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        let mut lines: Vec<_> =
            assignments.clone().map(|pair| format!("set environment {pair}")).collect();
        let command = match self.env.len() {
            0 => command.to_owned(),
            _ => format!("env {} {command}", shell_line(assignments)),
        };
        for step in &self.steps {
            lines.extend(expectation(step).map(|text| format!("# Expect: {text}")));
            lines.extend(commands(step, &command));
        }
        lines
    }
}

/// Quotes an argument of nvcc for a shell. The architecture becomes `$ARCH`, which the shell expands.
fn nvcc_word(argument: String) -> String {
    if argument.starts_with("-gencode=arch=compute_TARGET,") {
        return argument.replace("sm_TARGET", "$ARCH").replace("TARGET", "${ARCH#sm_}");
    }
    shell_line([argument])
}

fn expectation(step: &Step) -> Option<String> {
    let pairs = |values: &std::collections::BTreeMap<_, _>| {
        values.iter().map(|(name, value)| format!("{name} = {value}")).join(", ")
    };
    let value = match &step.action {
        Action::Print { is, .. } => Some(is.clone()),
        Action::Variables(values) => Some(pairs(values)),
        Action::List { row, .. } if !row.is_empty() => Some(format!("a row with {}", pairs(row))),
        Action::Backtrace(frames) => Some(frames.iter().join(", ")),
        Action::Console { shows: Some(shows), .. } => Some(format!("a match of {shows}")),
        _ => None,
    };
    let stop = step.stops.as_ref().map(ToString::to_string);
    let output = step.output.as_ref().map(|text| format!("the output {text}"));
    let text = [value, stop, output].into_iter().flatten().join("; ");
    (!text.is_empty()).then(|| text.replace(char::is_control, " "))
}

fn commands(step: &Step, program: &str) -> Vec<String> {
    let text = match &step.action {
        Action::Break { location, condition, temporary, pending } => format!(
            "{}{} {location}{}",
            if *pending { "set breakpoint pending on\n" } else { "" },
            if *temporary { "tbreak" } else { "break" },
            condition.as_ref().map(|condition| format!(" if {condition}")).unwrap_or_default(),
        ),
        Action::DeleteBreakpoints => "delete".into(),
        Action::Set(text) => format!("set {text}"),
        // The shell's parent is cuda-gdb, which treats the signal like Ctrl-C.
        Action::Resume(how) if step.stops.is_none() => {
            format!("shell (sleep 4; kill -INT $PPID) &\n{how}")
        }
        Action::Resume(Resume::StepInstruction) => "stepi".into(),
        Action::Resume(how) => how.to_string(),
        Action::FinishProgram { .. } => "delete\ncontinue".into(),
        Action::Focus { kernel, block, thread } => {
            let kernel = kernel.map(|kernel| format!("kernel {kernel} ")).unwrap_or_default();
            format!("cuda {kernel}block {block} thread {thread}")
        }
        Action::Print { expression, .. } => format!("print {expression}"),
        Action::Variables(values) => values.keys().map(|name| format!("print {name}")).join("\n"),
        Action::Backtrace(_) => "backtrace".into(),
        Action::Frame(frame) => format!("frame function {}", frame.function),
        Action::List { table, .. } => format!("info cuda {table}"),
        Action::Console { command, .. } => command.clone(),
        Action::Mi(command) => format!("interpreter-exec mi {}", mi::quote(command)),
        Action::Launch => format!("shell {program} & echo attach $! > attach.gdb; sleep 3"),
        Action::WaitProgram { .. } => "shell sleep 2".into(),
        Action::Attach => "source attach.gdb".into(),
        Action::Detach => "detach".into(),
        Action::Interrupt => String::new(),
        Action::Serve => format!(
            "shell cuda-gdbserver 127.0.0.1:{PORT} {program} & sleep 2\n\
             set sysroot /\ntarget remote 127.0.0.1:{PORT}"
        ),
        Action::OpenCore(file) => format!("target cudacore {file}"),
        Action::DeviceDebugInfo => "# `cuobjdump -elf` should list a .debug_info section.".into(),
    };
    text.lines().map(str::to_owned).collect()
}
