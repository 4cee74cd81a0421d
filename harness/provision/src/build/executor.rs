//! Runs a build's commands in a folder, wherever that folder is.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8Path;
use warpcheck_core::support::{Error, Result, tool};
use warpcheck_session::scenario::Source;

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

/// A folder in which files can be written and commands run.
pub trait Executor {
    fn write(&mut self, source: &Source) -> Result<()>;

    fn run(&mut self, command: &Command, limit: Duration) -> Result<Completed>;

    /// Runs `commands` until one fails. Returns what they printed, or else what the failed one did.
    fn execute(&mut self, commands: &[Command]) -> Result<Result<String, String>> {
        let mut output = String::new();
        for command in commands {
            let completed = self.run(command, BUILD_TIME)?;
            if completed.exit_code != Some(0) {
                return completed.refusal().map(Err);
            }
            output += &completed.output;
        }
        Ok(Ok(output))
    }
}

impl Completed {
    /// A full disk or a killed compiler says nothing about the toolkit or the sources.
    fn refusal(self) -> Result<String> {
        let output = self.output.trim();
        let of_the_machine =
            ["No space left on device", "Disk quota exceeded", "died due to signal 9", "Killed"];
        if self.exit_code.is_none() || of_the_machine.iter().any(|sign| output.contains(sign)) {
            let advice = "Check the free memory, and the free space of the cache (WARPCHECK_CACHE) \
                          or of the sandbox.";
            return Err(Error::trouble(format!("a build could not finish\n{output}"), advice));
        }
        Ok(output.to_owned())
    }
}

/// A folder of this machine. A command gets no variables but its own.
pub struct Local<'a>(pub &'a Utf8Path);

impl Executor for Local<'_> {
    fn write(&mut self, source: &Source) -> Result<()> {
        Ok(fs_err::write(self.0.join(&source.name), &source.text)?)
    }

    fn run(&mut self, Command { argv, env }: &Command, limit: Duration) -> Result<Completed> {
        let finished =
            tool::run(&duct::cmd(&argv[0], &argv[1..]).dir(self.0).full_env(env), limit)?;
        let exit_code = finished.status.and_then(|status| status.code());
        Ok(Completed { exit_code, output: finished.output })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::built("true", Some(Ok(String::new())))]
    #[case::refused("echo no such header; exit 1", Some(Err("no such header".into())))]
    #[case::killed("kill -9 $$", None)]
    #[case::disk_full("echo No space left on device; exit 1", None)]
    fn trouble_with_the_machine_is_no_refusal(
        #[case] script: &str,
        #[case] expected: Option<Result<String, String>>,
    ) {
        let argv = ["/bin/sh", "-c", script].map(String::from).into();
        let command = Command { argv, env: BTreeMap::new() };
        assert_eq!(Local("/".into()).execute(&[command]).ok(), expected);
    }
}
