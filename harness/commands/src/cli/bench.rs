//! `warpcheck bench`.

use std::time::Duration;

use itertools::Itertools;
use warpcheck_core::config::{Axes, SandboxKind};
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Exit, Result, interrupt};
use warpcheck_runner::bench::{Bench, Settings};
use warpcheck_runner::{Project, RunHost};
use warpcheck_verdict::plan::Filter;

/// The scenarios whose plain script needs no pause and no second process.
const USUAL: [&str; 24] = [
    "break-by-name",
    "break-conditional",
    "break-in-device-function",
    "break-in-kernel",
    "break-in-template",
    "break-on-launch",
    "break-second-launch",
    "break-temporary",
    "step-divergent",
    "step-finish",
    "step-instruction",
    "step-into",
    "step-next",
    "step-over-barrier",
    "step-over-cudamalloc",
    "step-over-cudamemcpy",
    "step-over-launch",
    "read-locals",
    "read-memory",
    "read-registers",
    "read-structs",
    "assign",
    "backtrace",
    "switch-focus",
];

/// Runs the cells once, and returns how long they took.
type Way<'a> = Box<dyn Fn() -> Result<Duration> + 'a>;

/// Time the same cells as bare cuda-gdb sessions, as a container each, and with warpcheck
#[derive(clap::Args)]
#[command(
    after_help = "It uses the host's own driver and toolkit. The floor is bare cuda-gdb sessions with CUDA's defaults. The tuned floor has warpcheck's settings of CUDA, and the peer is a container, nvcc and cuda-gdb for each cell.\n\nExample:\n  warpcheck bench --rounds 3"
)]
pub struct Args {
    /// How many times to time each way
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// How many sessions run at once in the ways that share the GPU
    #[arg(long, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u8).range(1..=32))]
    jobs: u8,
    /// Leave out the slowest way, which is a container and a build for each cell
    #[arg(long)]
    no_peer: bool,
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

    let jobs = args.jobs.to_string();
    let mut ways: Vec<(String, Way)> = vec![
        ("floor".into(), Box::new(|| bench.floor(folder, 1, Settings::Defaults))),
        ("floor, tuned".into(), Box::new(|| bench.floor(folder, 1, Settings::Warpchecks))),
        ("warpcheck".into(), Box::new(|| bench.warpcheck(folder, &[]))),
        (
            format!("floor, {jobs} at once"),
            Box::new(|| bench.floor(folder, args.jobs, Settings::Defaults)),
        ),
        (
            format!("warpcheck --jobs {jobs}"),
            Box::new(|| bench.warpcheck(folder, &["--jobs", &jobs])),
        ),
        (
            "warpcheck --reuse".into(),
            Box::new(|| bench.warpcheck(folder, &["--reuse", "warpcheck-out"])),
        ),
    ];
    if !args.no_peer {
        ways.push(("peer".into(), Box::new(|| bench.peer())));
    }
    let mut times = vec![Vec::new(); ways.len()];
    for round in 1..=args.rounds {
        for ((name, way), times) in ways.iter().zip(&mut times) {
            let time = way()?;
            progress::notice(format_args!("round {round}: {name} took {time:.2?}"));
            times.push(time);
        }
    }
    let medians = times.into_iter().map(|times| median(times.into_iter())).collect_vec();
    let lines = ways
        .iter()
        .zip(&medians)
        .map(|((name, _), time)| {
            format!("{name:21} {time:7.2} s  {:.3} times the floor\n", time / medians[0])
        })
        .join("");
    super::print(format_args!(
        "{} cells, medians of {} rounds\n{lines}",
        row.cells.len(),
        args.rounds
    ))?;
    Ok(Exit::Ok)
}

/// In seconds.
fn median(times: impl Iterator<Item = Duration>) -> f64 {
    let sorted = times.sorted().collect_vec();
    (sorted[sorted.len() / 2] + sorted[(sorted.len() - 1) / 2]).as_secs_f64() / 2.0
}
