//! Writes a scenario as a plain cuda-gdb script, for people who do not have warpcheck.

use itertools::Itertools;
use warpcheck_core::mi;
use warpcheck_core::model::Reproducer;
use warpcheck_core::support::shell_line;

use super::{Action, Expectation, Resume, Scenario, Step, Target};
use crate::stops::CORE_FILE;

const PORT: u16 = 23456;

impl Scenario {
    pub fn reproducer(&self) -> Reproducer {
        let mut reproducer = Reproducer {
            about: self.about.clone(),
            area: self.area.clone(),
            tags: self.tags.clone(),
            generator: self.generator,
            ..Reproducer::default()
        };
        if let Target::Compiled(recipe) = &self.target {
            let sources = recipe.sources.iter().chain(&recipe.library);
            let sources = sources.filter(|_| self.source_command.is_none());
            reproducer.sources = sources.map(|s| (s.name.clone(), s.text.clone())).collect();
            reproducer.build.extend(self.source_command.clone());
            for arguments in recipe.nvcc_arguments(&["sm_TARGET".to_owned()]) {
                let line = arguments.into_iter().map(nvcc_word).join(" ");
                reproducer.build.push(format!("nvcc {line}"));
            }
        }
        let mut command = self.command_line(&format!("./{}", self.program_name()));
        if let Target::Project(own) = &self.target {
            reproducer.build.extend(own.build.iter().map(|build| {
                let flags = ["-g"].into_iter().chain(build.device_debug.then_some("-G"));
                let flags = flags.chain(build.flags.iter().map(String::as_str)).join(" ");
                format!("export NVCC_APPEND_FLAGS={}\n{}", shell_line([flags]), build.command)
            }));
            command.insert_str(0, if own.interpreter.is_some() { "python3 " } else { "" });
        }
        reproducer.script = self.script(&command);
        reproducer.debug = format!("cuda-gdb -q -nx -batch -x session.gdb --args {command}");
        if let Some(setup) = &self.setup {
            reproducer.debug = format!("{}\n{}", setup.trim(), reproducer.debug);
        }
        reproducer
    }

    /// The shell command that runs `program` with the scenario's arguments, on one line.
    pub fn command_line(&self, program: &str) -> String {
        [program]
            .into_iter()
            .chain(self.args.iter().map(String::as_str))
            .map(word_on_one_line)
            .join(" ")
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
        lines.extend(self.session.own_script());
        for step in &self.steps {
            let since = step.releases.since.iter();
            lines.extend(since.map(|releases| format!("# This step is for {releases} and later.")));
            lines.extend(expectation(step).map(|text| format!("# Expect: {text}")));
            let older = step.releases.before.as_ref().map(|it| format!("# Before {it}: "));
            let older = older.unwrap_or_default();
            lines.extend(commands(step, &command).iter().map(|line| format!("{older}{line}")));
        }
        // gdb joins a line that ends in a backslash to the next one.
        lines.iter_mut().filter(|line| line.ends_with('\\')).for_each(|line| line.push(' '));
        lines
    }
}

/// Quotes `word` for a shell. In a gdb script a line break would begin a new command, so it is
/// taken from `IFS`, which every shell starts with as a space, a tab and a line break.
fn word_on_one_line(word: &str) -> String {
    let line =
        |line: &str| line.split('\r').map(|part| shell_line([part])).join(r#""$(printf '\r')""#);
    word.split('\n').map(line).join(r#""${IFS#??}""#)
}

/// Quotes an argument of nvcc for a shell. The architecture becomes `$ARCH`, which the shell expands.
fn nvcc_word(argument: String) -> String {
    if argument.starts_with("-gencode=arch=compute_TARGET,") {
        return argument.replace("sm_TARGET", "$ARCH").replace("TARGET", "${ARCH#sm_}");
    }
    shell_line([argument])
}

fn expectation(step: &Step) -> Option<String> {
    let is_evident = |expectation: &Expectation| {
        matches!(
            expectation,
            Expectation::Accepted
                | Expectation::Focus { .. }
                | Expectation::Frame(_)
                | Expectation::Returns(_)
        )
    };
    let text = step.expectations().filter(|one| !is_evident(one)).join("; ");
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
        Action::Console(command) => command.clone(),
        Action::Mi(command) => format!("interpreter-exec mi {}", mi::quote(command)),
        Action::Launch => format!("shell {program} & echo attach $! > attach.gdb; sleep 3"),
        Action::WaitProgram { .. } => "shell sleep 2".into(),
        Action::Attach => "source attach.gdb".into(),
        Action::Detach => "detach".into(),
        Action::Interrupt | Action::RequirePython | Action::SaveStop(_) => String::new(),
        Action::Serve => format!(
            "shell cuda-gdbserver 127.0.0.1:{PORT} {program} & sleep 2\n\
             set sysroot /\ntarget remote 127.0.0.1:{PORT}"
        ),
        Action::OpenCore(file) => format!("target cudacore {file}"),
        Action::OpenStop(stop) => {
            let focus = stop.saved_place().map(|place| format!("\ncuda {place}"));
            format!("target cudacore {CORE_FILE}{}", focus.unwrap_or_default())
        }
        Action::Sanitize(run) => {
            let args = run.args.iter().map(|argument| format!(" {}", word_on_one_line(argument)));
            let (options, args) = (shell_line(run.options()), args.format(""));
            format!("shell compute-sanitizer {options} {program}{args}")
        }
        Action::DeviceDebugInfo => "# `cuobjdump -elf` should list a .debug_info section.".into(),
    };
    text.lines().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use warpcheck_core::support::Document;
    use warpcheck_testing::seeded;

    use super::*;
    use crate::scenario::built_in_source;

    #[test]
    fn a_users_text_neither_adds_a_command_nor_swallows_one() {
        let text = r#"program = "p"
            needs.gpu = false
            args = ["x\nshell touch MADE"]
            env = { A = 'b\' }
            steps = [{ launch = true }, { print = "g", is = "1\nquit\\" }]"#;
        let document = Document { name: "mine.toml".into(), text: text.into() };
        let script = Scenario::parse(document, &built_in_source).unwrap().reproducer().script;
        let verbs = script.iter().map(|line| line.split(' ').next().unwrap()).collect_vec();
        assert_eq!(verbs, ["set", "shell", "#", "print"]);
        assert!(script.iter().all(|line| !line.ends_with('\\') && !line.contains('\n')));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..seeded() })]

        #[test]
        fn a_shell_reads_a_word_back_from_its_one_line(word in "[a \n\r'\"$`\\\\;!é]{0,8}") {
            let quoted = word_on_one_line(&word);
            prop_assert!(!quoted.contains(['\n', '\r']));
            let printed = duct::cmd!("/bin/sh", "-c", format!("printf '<%s>' {quoted}")).read();
            prop_assert_eq!(printed.unwrap(), format!("<{word}>"));
        }
    }
}
