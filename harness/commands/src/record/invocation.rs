//! The arguments and variables that a gdb script starts its program with. A script can change them
//! between two runs, and a scenario has one set for all of its runs.

use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub struct Invocation {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    has_run: bool,
    /// What the script has set to something else since its first run.
    other_args: Option<Vec<String>>,
    other_env: BTreeMap<String, String>,
}

impl Invocation {
    /// `args` are those of the command line, which hold until the script sets others.
    pub fn new(args: Vec<String>) -> Self {
        Self { args, ..Self::default() }
    }

    pub fn set_args(&mut self, text: &str) -> Result<(), &'static str> {
        let args = shlex::split(text).filter(|_| !needs_shell(text)).ok_or(
            "a scenario's arguments do not pass through a shell; write them out, or quote them",
        )?;
        if self.has_run {
            self.other_args = Some(args).filter(|args| *args != self.args);
        } else {
            self.args = args;
        }
        Ok(())
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        if !self.has_run {
            self.env.insert(name.into(), value.into());
        } else if self.env.get(name).is_some_and(|first| first == value) {
            self.other_env.remove(name);
        } else {
            self.other_env.insert(name.into(), value.into());
        }
    }

    pub fn run(&mut self) -> Result<(), &'static str> {
        if self.other_args.is_some() || !self.other_env.is_empty() {
            return Err("its arguments or variables differ from those of the first run, and a \
                        scenario has only one set; record each run with a script of its own");
        }
        self.has_run = true;
        Ok(())
    }
}

/// Whether the shell that gdb starts a program with would do more than split and unquote `text`.
fn needs_shell(text: &str) -> bool {
    let (mut quote, mut previous, mut characters) = (None, ' ', text.chars());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$' | '`') => return true,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, '~') if previous == ' ' => return true,
            (None, _) if "<>|&;()*?".contains(character) => return true,
            (None, _) => {}
        }
        previous = character;
    }
    false
}
