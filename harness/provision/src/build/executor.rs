//! Runs a build's commands in a folder, wherever that folder is.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8Path;
use warpcheck_core::support::{Result, tool};
use warpcheck_session::scenario::Source;

use super::machine::Machine;

const BUILD_TIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Command {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
}

pub struct Completed {
    /// `None` if the command could not start, was killed, or ran out of time.
    pub exit_code: Option<i32>,
    /// stdout and stderr together.
    pub output: String,
}

impl From<tool::Finished> for Completed {
    fn from(tool::Finished { status, output }: tool::Finished) -> Self {
        Self { exit_code: status.and_then(|status| status.code()), output }
    }
}

/// A folder in which files can be written and commands run.
pub trait Executor {
    fn write(&mut self, source: &Source) -> Result<()>;

    /// The text of a file in the folder, or `None` if it cannot be read.
    fn read(&mut self, name: &str) -> Result<Option<String>>;

    fn run(&mut self, command: &Command, limit: Duration) -> Result<Completed>;

    /// Runs `commands` until one fails. Returns what they printed, or else what the failed one did.
    /// A full disk or a killed compiler says nothing about the toolkit or the sources, so that is
    /// an error.
    fn execute(&mut self, commands: &[Command]) -> Result<Result<String, String>> {
        let machine = Machine::before_build(self)?;
        let mut output = String::new();
        for command in commands {
            let completed = self.run(command, BUILD_TIME)?;
            if completed.exit_code != Some(0) {
                machine.check(self, &completed)?;
                return Ok(Err(completed.output.trim().to_owned()));
            }
            output += &completed.output;
        }
        Ok(Ok(output))
    }
}

/// A folder of this machine. A command gets no variables but its own.
pub struct Local<'a>(pub &'a Utf8Path);

impl Executor for Local<'_> {
    fn write(&mut self, source: &Source) -> Result<()> {
        Ok(fs_err::write(self.0.join(&source.name), &source.text)?)
    }

    fn read(&mut self, name: &str) -> Result<Option<String>> {
        let bytes = fs_err::read(self.0.join(name)).ok();
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn run(&mut self, Command { argv, env }: &Command, limit: Duration) -> Result<Completed> {
        Ok(tool::run(&duct::cmd(&argv[0], &argv[1..]).dir(self.0).full_env(env), limit)?.into())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::support::files::Scratch;

    use super::*;

    #[rstest]
    #[case::built("true", Some(Ok(String::new())))]
    #[case::refused("echo no such header; exit 1", Some(Err("no such header".into())))]
    #[case::killed("kill -9 $$", None)]
    #[case::child_killed("sh -c 'kill -9 $$'; exit $?", None)]
    #[case::disk_full("ln -s /dev/full .room; exit 1", None)]
    #[case::quotes_a_kill("echo onKilled; exit 1", Some(Err("onKilled".into())))]
    #[case::quotes_a_full_disk(
        "echo No space left on device; exit 1",
        Some(Err("No space left on device".into()))
    )]
    fn trouble_with_the_machine_is_no_refusal(
        #[case] script: &str,
        #[case] expected: Option<Result<String, String>>,
    ) {
        let argv = ["/bin/sh", "-c", script].map(String::from).into();
        let command = Command { argv, env: BTreeMap::new() };
        let folder = Scratch::new().unwrap();
        assert_eq!(Local(&folder.path).execute(&[command]).ok(), expected);
    }
}
