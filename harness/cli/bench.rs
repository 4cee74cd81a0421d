//! `warpcheck bench`.

use std::time::Duration;

use itertools::Itertools;

use crate::config::{Axes, SandboxKind};
use crate::plan::Filter;
use crate::progress;
use crate::runner::bench::Bench;
use crate::runner::{Project, RunHost};
use crate::support::files::Scratch;
use crate::support::{Exit, Result, interrupt};

/// The scenarios whose plain script needs no pause and no second process.
const USUAL: [&str; 6] = ["break-*", "step-*", "read-*", "assign", "backtrace", "switch-focus"];

/// Time the same cells as bare cuda-gdb sessions, as a container each, and with warpcheck
#[derive(clap::Args)]
#[command(
    after_help = "It uses the host's own driver and toolkit.\n\nExample:\n  warpcheck bench --rounds 3"
)]
pub struct Args {
    /// How many times to time each way
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Built-in scenarios, in place of the usual 24
    #[arg(long = "scenario", value_name = "GLOB")]
    scenarios: Vec<String>,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    let mut project = Project::bare(None)?;
    Axes { toolkits: vec!["host".into()], ..Axes::default() }.apply(&mut project.config, true)?;
    project.config.sandbox = Some(SandboxKind::Container);
    let usual = USUAL.map(String::from);
    project.select(if args.scenarios.is_empty() { &usual } else { &args.scenarios }, &[])?;
    let host = RunHost::connect(&project.config)?;
    let plan = project.plan(host.planning_target(), &Filter::default())?;
    let row = &plan.rows[0];
    if let Some(bar) = row.cells.iter().find_map(|cell| cell.bar.as_ref()) {
        progress::notice(format_args!("Nothing was timed: {}", bar.reason));
        return Ok(Exit::Incomplete);
    }
    let bench = Bench::new(
        &project,
        &host,
        &row.stack,
        row.cells.iter().map(|cell| cell.scenario).collect(),
    )?;
    let scratch = Scratch::new()?;
    let folder = &scratch.path;

    let mut rounds = Vec::new();
    for round in 1..=args.rounds {
        let times = [bench.floor(folder)?, bench.peer()?, bench.warpcheck(folder)?];
        progress::notice(format_args!("round {round}: floor, peer and warpcheck took {times:.2?}"));
        rounds.push(times);
    }
    let [floor, peer, own] = [0, 1, 2].map(|way| median(rounds.iter().map(|times| times[way])));
    super::print(format_args!(
        "{} cells, medians of {} rounds\n\
         floor     {floor:7.2} s  bare cuda-gdb sessions\n\
         peer      {peer:7.2} s  a container, nvcc and cuda-gdb for each cell\n\
         warpcheck {own:7.2} s  {:.3} times the floor, {:.2} times as fast as the peer\n",
        row.cells.len(),
        args.rounds,
        own / floor,
        peer / own,
    ))?;
    Ok(Exit::Ok)
}

/// In seconds.
fn median(times: impl Iterator<Item = Duration>) -> f64 {
    let sorted = times.sorted().collect_vec();
    (sorted[sorted.len() / 2] + sorted[(sorted.len() - 1) / 2]).as_secs_f64() / 2.0
}
