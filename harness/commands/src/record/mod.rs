//! Turns a gdb script into a scenario.
//!
//! `source` reads the script's files, and `command` knows what a line means. `trace` lets gdb run
//! them, and `script` makes a plain list of what it ran. `take` runs that list twice, `doubts`
//! mends what a known defect has spoilt, `steps` keeps what both runs agree on, and
//! `scenario` writes the file's text.

mod arguments;
mod command;
mod doubts;
pub(crate) mod scenario;
mod script;
mod source;
mod steps;
mod take;
mod trace;
mod values;

use camino::Utf8Path;
use itertools::{Itertools, chain};
use warpcheck_core::probe::Machine;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent::Agent;
use warpcheck_session::session::{LOCK_LIMIT, Launch, Observation};
use warpcheck_verdict::defects::Defect;

use self::doubts::Doubts;
use self::script::{Remark, Script};
use self::source::Source;
use self::take::Seen;
use crate::doctor::known;

pub struct Recording {
    /// The scenario's file.
    pub text: String,
    /// Each command whose value a workaround has read in place of a wrong one.
    pub corrected: Vec<String>,
    /// Each command that gave no step, with its line and the reason.
    pub left_out: Vec<String>,
}

/// `launch` has the debugger and the program. The scenario is meant for the file `path`.
pub fn record(name: &Utf8Path, mut launch: Launch, path: &Utf8Path) -> Result<Recording> {
    let source = Source::read(name)?;
    let here = camino::absolute_utf8(".")?;
    launch.program_env.insert("PYTHONHOME".into(), String::new());
    launch.folder = Some(here.clone());

    let _task = progress::task(format!("Running {name}"));
    let mut agent = Agent::local()?;
    let machine = Machine::probe();
    if let Some(gpu) = machine.gpus.granted.first() {
        agent.lock(&Agent::lock_folder(gpu), LOCK_LIMIT)?;
    }
    let (ran, version) = trace::run(&mut agent, &launch, &source)?;
    let debugger = version.map(|version| (launch.debugger.as_str().into(), version));
    let driver = machine.driver.and_then(|driver| driver.version);
    let triggers = &Defect::suspects_on(&known::facts(debugger, None, driver.as_ref()));
    let mut script = Script::new(ran, launch.args.clone())
        .map_err(|refusal| Error::input(describe(&source, [refusal]).concat()))?;
    launch.args.clone_from(&script.args);
    launch.program_env.extend(script.env.clone());
    script.anchor(&here, scenario::can_have_project(&launch));

    let no_scenario = |why: &str, remarks: Vec<Remark>| {
        let lines = describe(&source, remarks).into_iter().map(|line| format!("\n{line}")).join("");
        Error::input(format!("{name} gives no scenario: {why}{lines}"))
    };
    let lines = &script.commands;
    let (mut first, libraries) = take::all(&mut agent, &launch, (&source, lines), triggers)?;
    if !first.iter().any(Seen::is_a_halt) {
        let remarks = chain(steps::why_no_stop(&script.commands, &first), script.left_out);
        return Err(no_scenario("the program stopped nowhere", remarks.collect()));
    }
    let needs_gpu = first.iter().any(Seen::is_on_device);
    let mut again = launch.clone();
    if !needs_gpu {
        // Such a scenario runs with the GPU hidden, so it must hold only what is true then too.
        again.program_env.insert("CUDA_VISIBLE_DEVICES".into(), String::new());
    }
    let (mut second, _) = take::all(&mut agent, &again, (&source, lines), triggers)?;
    let runs = [&mut first[..], &mut second[..]];
    let doubted = Doubts { agent: &mut agent, launch: &launch, triggers, lines, runs }.settle()?;

    let (steps, mut left_out) = steps::agreed(&script.commands, &first, &second);
    left_out.extend(chain(doubted.left_out, script.left_out.clone()));
    match scenario::text(path, (&launch, &libraries), &script, needs_gpu, &steps) {
        Ok(text) => {
            let [corrected, left_out] =
                [doubted.corrected, left_out].map(|it| describe(&source, it));
            Ok(Recording { text, corrected, left_out })
        }
        Err(why) => Err(no_scenario(&why, left_out)),
    }
}

/// A text for each line, in the script's order. A line that ran many times has its first remarks.
fn describe(source: &Source, remarks: impl IntoIterator<Item = Remark>) -> Vec<String> {
    const MOST_FOR_A_LINE: usize = 8;
    let by_line = remarks.into_iter().unique().into_group_map();
    let in_order = by_line.into_iter().sorted_by_key(|(index, _)| (index.is_none(), *index));
    let text = |(index, whys): (_, Vec<String>)| {
        format!("{}: {}", name_of(source, index), whys.iter().take(MOST_FOR_A_LINE).format("; "))
    };
    in_order.map(text).collect()
}

fn name_of(source: &Source, index: Option<usize>) -> String {
    index.map_or("the `run` that was added at the script's end".into(), |it| {
        source.lines[it].to_string()
    })
}

/// For a session whose debugger hung or died at the line with this `index`.
fn breakdown(source: &Source, index: Option<usize>, seen: &Observation) -> Error {
    let place = index.map(|it| format!(" at {}", source.lines[it])).unwrap_or_default();
    let what = format!("the session broke down{place}: {}", seen.reason().unwrap_or_default());
    Error::trouble(what, "`warpcheck doctor -- PROGRAM` looks for the cause.")
}
