//! Makes a plain list of commands of the lines that gdb ran.

use std::collections::BTreeMap;

use camino::Utf8Path;
use warpcheck_session::scenario::Resume;

use super::arguments::Arguments;
use super::command::Command;
use super::source::LIMIT;
use super::trace::Ran;

/// The index of a line of the source, and what is to be said of that line.
pub type Remark = (Option<usize>, String);

#[derive(Debug)]
pub struct Line {
    /// Its index in the source. A command that `record` has added has none.
    pub index: Option<usize>,
    pub command: Command,
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Line>,
    /// The program's arguments and variables at the first run. Steps set those of later runs.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub left_out: Vec<Remark>,
}

impl Script {
    /// `args` are those of the command line, which hold until the script sets others. The error is
    /// for a line without which the rest cannot be recorded.
    pub fn new(ran: Vec<Ran>, args: Vec<String>) -> Result<Self, Remark> {
        let mut script = Self::default();
        let mut wanted = Arguments { words: args, input: None };
        let mut in_force: Option<Arguments> = None;
        let mut displays = Vec::new();
        for Ran { line: index, commands, error } in ran {
            script
                .left_out
                .extend(error.map(|error| (index, format!("it gave the error: {error}"))));
            for command in commands {
                let mut push = |index, command| script.commands.push(Line { index, command });
                match command {
                    Command::Refused(why) => return Err((index, why.into())),
                    Command::LeftOut(why) => script.left_out.push((index, why.into())),
                    Command::Arguments(arguments) => wanted = arguments,
                    Command::Environment(name, value) if in_force.is_none() => {
                        script.env.insert(name, value);
                    }
                    Command::Environment(name, value) => {
                        push(index, Command::Set(format!("environment {name}={value}")));
                    }
                    Command::Display(shown) => match *shown {
                        Command::LeftOut(why) => script.left_out.push((index, why.into())),
                        shown => {
                            push(index, shown.clone());
                            displays.push((index, shown));
                        }
                    },
                    Command::EndDisplays => displays.clear(),
                    command => {
                        if command == Command::Resume(Resume::Run) {
                            let before = in_force.replace(wanted.clone()).unwrap_or_else(|| {
                                script.args.clone_from(&wanted.words);
                                Arguments { words: wanted.words.clone(), input: None }
                            });
                            if before != wanted {
                                push(index, Command::Arguments(wanted.clone()));
                            }
                        }
                        let shown = if command.resumes() { &displays[..] } else { &[] };
                        push(index, command);
                        shown.iter().for_each(|(index, it)| push(*index, it.clone()));
                    }
                }
            }
            if script.commands.len() > LIMIT {
                return Err((index, "the script is longer than the limit of 100,000 steps".into()));
            }
        }
        script.complete_init_file();
        Ok(script)
    }

    /// An init file's user looks round at the first stop. Its locals may not have values yet.
    fn complete_init_file(&mut self) {
        if self
            .commands
            .iter()
            .rfind(|it| it.command.resumes())
            .is_some_and(|it| it.index.is_none())
        {
            let added = [Command::Backtrace, Command::Variables { arguments: true }];
            self.commands.extend(added.map(|command| Line { index: None, command }));
        }
    }

    /// The words that only steps give the program, any of which may name a file.
    pub fn words_in_steps(&self) -> impl Iterator<Item = &String> {
        let set = self.commands.iter().filter_map(|line| match &line.command {
            Command::Arguments(arguments) => Some(arguments.all()),
            _ => None,
        });
        set.flatten()
    }

    /// See [`Arguments::anchor`].
    pub fn anchor(&mut self, here: &Utf8Path, is_copied: bool) {
        for line in &mut self.commands {
            if let Command::Arguments(arguments) = &mut line.command {
                arguments.anchor(here, is_copied);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rstest::rstest;

    use super::super::command::meaning;
    use super::*;

    fn script(text: &str) -> Result<Script, Remark> {
        let ran = text.lines().enumerate().map(|(index, line)| Ran {
            line: Some(index),
            commands: meaning(line, &Default::default()).commands,
            error: None,
        });
        Script::new(ran.collect(), vec!["given".into()])
    }

    #[rstest]
    #[case("run 1\nrun\nrun 1\nset args 2", "1", "")]
    #[case("run\nrun given", "given", "")]
    #[case("set env A=1\nrun 1\nrun 2\nset env A = 2\nrun", "1", "args 2; environment A=2")]
    #[case("run\nset args\nstart", "given", "args ")]
    #[case("set args 3 < in\nrun\nrun", "3", "args 3 < in")]
    fn what_the_first_run_lacks_is_set_by_a_step(
        #[case] text: &str,
        #[case] args: &str,
        #[case] steps: &str,
    ) {
        let script = script(text).unwrap();
        let mut set = script.commands.iter().filter_map(|line| match &line.command {
            Command::Arguments(arguments) => Some(format!("args {arguments}")),
            Command::Set(text) => Some(text.clone()),
            _ => None,
        });
        assert_eq!((script.args.join(" "), set.join("; ")), (args.into(), steps.into()));
    }

    #[test]
    fn a_display_is_read_at_each_stop_until_it_is_ended() {
        let script = script("run\ndisplay i\nnext 2\nundisplay\nnext").unwrap();
        let lines = script.commands.iter().filter_map(|it| it.index).collect_vec();
        assert_eq!(lines, [0, 1, 2, 1, 2, 1, 4]);
    }

    #[rstest]
    #[case("run\nset args \"$HOME\"".into(), 1)]
    #[case("attach 12".into(), 0)]
    #[case("n 100\n".repeat(2000), 1000)]
    fn a_script_is_refused_at_a_line(#[case] text: String, #[case] index: usize) {
        assert_eq!(script(&text).unwrap_err().0, Some(index));
    }
}
