//! Runs `doctor` in an image or on another host, with the copy of warpcheck that the sandbox has.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use warpcheck_core::progress;
use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_core::support::{Error, Result};
use warpcheck_provision::sandbox::Sandbox;
use warpcheck_session::agent::{Spawn, Status};
use warpcheck_session::session::Launch;

use super::report::Report;

/// Each of doctor's own waits has a limit, so this one is only a last resort.
const LIMIT: Duration = Duration::from_secs(24 * 3600);

/// A cuda-gdb that the user chose, and the variables that it needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChosenDebugger {
    pub path: String,
    pub env: BTreeMap<String, String>,
}

impl ChosenDebugger {
    pub fn of(tools: &Launch) -> Self {
        Self { path: tools.debugger.clone(), env: tools.debugger_env.clone() }
    }
}

/// `arguments` are doctor's own, and make it print its report as one line.
pub fn examine_in(sandbox: &mut Sandbox, tools: &Launch, arguments: &[String]) -> Result<Report> {
    let _task = progress::task("Checking the sandbox");
    let mut env = tools.program_env.clone();
    env.retain(|_, value| !value.is_empty());
    env.insert("TERM".into(), "dumb".into());
    let spawn =
        |argv| Spawn { argv, env: env.clone(), folder: Some(".".into()), ..Spawn::default() };
    // With the sandbox's own C library, the live stop is more like a user's program.
    let with_loader = sandbox.own_command()?;
    let bare = Vec::from_iter(with_loader.last().cloned());
    let trial = spawn([&bare[..], &["--version".into()]].concat());
    let starts = sandbox.agent.run(trial, QUESTION_TIME)?.succeeded();
    let argv = [if starts { &bare } else { &with_loader }, arguments].concat();
    let ran = sandbox.agent.run(spawn(argv), LIMIT)?;

    // The agent passes a long line on in parts.
    let text = ran.output.concat();
    let report = text.find("{\"findings\"").and_then(|at| serde_json::from_str(&text[at..]).ok());
    report.ok_or_else(|| {
        let said = ran.output.join("\n").replace("error: ", "");
        match ran.status {
            Some(Status::Code(2)) => Error::input(said),
            _ => Error::trouble(said, "Check that the sandbox has a folder that can be written."),
        }
    })
}
