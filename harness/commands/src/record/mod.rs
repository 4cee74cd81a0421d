//! Turns a gdb script into a scenario. `script` reads the commands, `take` runs them, `steps` keeps
//! what two runs agree on, and `scenario` writes the file's text.

mod blocks;
mod invocation;
mod scenario;
mod script;
mod steps;
mod take;

use camino::Utf8Path;
use warpcheck_core::probe::Machine;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent::Agent;
use warpcheck_session::session::{LOCK_LIMIT, Launch};

use self::script::Script;

pub struct Recording {
    /// The scenario's file.
    pub text: String,
    /// Each command that gave no step, with its line and the reason.
    pub left_out: Vec<String>,
}

/// `launch` has the debugger and the program. The scenario is meant for the file `path`.
pub fn record(script: &Utf8Path, mut launch: Launch, path: &Utf8Path) -> Result<Recording> {
    let name = script;
    let script = Script::read(name, launch.args)?;
    launch.args = script.invocation.args.clone();
    launch.program_env.insert("PYTHONHOME".into(), String::new());
    launch.program_env.extend(script.invocation.env.clone());
    launch.folder = Some(camino::absolute_utf8(".")?);

    let _task = progress::task(format!("Running {name}"));
    let mut agent = Agent::local()?;
    if let Some(gpu) = Machine::probe().gpus.granted.first() {
        agent.lock(&Agent::lock_folder(gpu), LOCK_LIMIT)?;
    }
    let (first, libraries) = take::all(&mut agent, &launch, &script.commands)?;
    if !first.iter().any(take::Seen::is_a_halt) {
        let why = "the program stopped nowhere, so it checks nothing; check its breakpoints and its `run`";
        return Err(Error::input(format!("{name} gives no scenario: {why}")));
    }
    let needs_gpu = first.iter().any(take::Seen::is_on_device);
    let mut again = launch.clone();
    if !needs_gpu {
        // Such a scenario runs with the GPU hidden, so it must hold only what is true then too.
        again.program_env.insert("CUDA_VISIBLE_DEVICES".into(), String::new());
    }
    let (second, _) = take::all(&mut agent, &again, &script.commands)?;

    let (steps, mut left_out) = steps::agreed(&script.commands, &first, &second);
    left_out.extend(script.left_out.iter().cloned());
    left_out.sort();
    let describe = |(line, why): (usize, String)| format!("{name}:{line}: {why}");
    let left_out: Vec<_> = left_out.into_iter().map(describe).collect();
    match scenario::text(path, (&launch, &libraries), &script, needs_gpu, &steps) {
        Ok(text) => Ok(Recording { text, left_out }),
        Err(why) => {
            let lines = left_out.iter().map(|line| format!("\n{line}")).collect::<String>();
            Err(Error::input(format!("{name} gives no scenario: {why}{lines}")))
        }
    }
}
