//! `warpcheck conditions`.

use std::num::NonZeroU8;
use std::time::Duration;

use camino::Utf8PathBuf;
use warpcheck_core::config::{Axes, Condition, SandboxKind};
use warpcheck_core::model::{Cell, Outcome};
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::{Exit, Result, interrupt, text};
use warpcheck_runner::{self as runner, Options, RunHost};

use super::output::Verbosity;
use super::selection::{Location, Selection};

/// Some conditions hang, and a healthy stack answers a step of the smoke scenarios in a second.
const STEP_LIMIT: Duration = Duration::from_secs(8);

const EXAMPLES: &str = "\
Each fault is put into a container of the matrix's first stack, and never into the host.

Examples:
  warpcheck conditions
  warpcheck conditions --toolkit host --condition none --condition no-backend";

/// Break debugging on purpose, and check each diagnosis
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder for run.json and the transcripts
    #[arg(long, value_name = "DIR", default_value = "warpcheck-conditions")]
    out: Utf8PathBuf,
    /// An older driver's libcudadebugger, such as libcudadebugger.so.550.163.01, for that condition
    #[arg(long, value_name = "FILE")]
    other_backend: Option<Utf8PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    verbosity: Verbosity,
}

pub fn main(args: Args) -> Result<Exit> {
    interrupt::catch()?;
    args.verbosity.apply();
    RunFolder::mark_incomplete(&args.out, false)?;
    let mut project = args.selection.load_one_stack(&args.location)?;
    let config = &mut project.config;
    config.other_backend = args.other_backend.or(config.other_backend.take());
    config.matrix.conditions = Condition::ALL.to_vec();
    let lacks_backend = config.other_backend.is_none() && args.selection.axes.conditions.is_empty();
    config.matrix.conditions.retain(|one| !lacks_backend || *one != Condition::OtherBackend);
    let only = Axes { conditions: args.selection.axes.conditions.clone(), ..Default::default() };
    only.apply(config, false)?;
    config.sandbox.get_or_insert(SandboxKind::Container);
    (config.limits.step, config.limits.tries) =
        (config.limits.step.min(STEP_LIMIT), NonZeroU8::MIN);
    let host = RunHost::connect(&project.config)?;
    let options = Options { out: args.out, keeps_going: true, ..Options::default() };
    let result = runner::run(&project, &host, &options)?;

    let head = ["condition", "outcome", "first cause", "seconds", "diagnosis"];
    // Each row of the table is followed by its reason, if the diagnosis is not right.
    let (mut rows, mut reasons) = (vec![head.map(String::from).to_vec()], vec![None]);
    let mut exits: Vec<_> = result.errors.iter().map(|error| error.exit()).collect();
    exits.extend((!result.run.missing.is_empty()).then_some(Exit::Incomplete));
    for cell in &result.run.cells {
        let condition = cell.stack.condition.parse().unwrap_or(Condition::None);
        let (exit, remark) = check(condition, cell);
        let cause = cell.cause().map(|cause| cause.to_string()).unwrap_or_default();
        let (outcome, seconds) = (cell.outcome().to_string(), format!("{:.1}", cell.seconds));
        rows.push(vec![condition.to_string(), outcome, cause, seconds, remark.into()]);
        reasons.push(cell.reason().filter(|_| exit != Exit::Ok).map(|why| text::wrap("    ", why)));
        exits.push(exit);
    }
    let mut page = String::new();
    for (line, reason) in Table::new(&rows).right_aligned(3).lines().zip(reasons) {
        page.extend([line].into_iter().chain(reason));
    }
    if lacks_backend {
        page += "Not tried: other-backend, which needs --other-backend FILE.\n";
    }
    super::print(page)?;
    Ok(Exit::worst(exits))
}

fn check(condition: Condition, cell: &Cell) -> (Exit, &'static str) {
    match cell.outcome() {
        Outcome::Error => (Exit::Trouble, "untested"),
        Outcome::Skipped | Outcome::Unsupported => (Exit::Incomplete, "untested"),
        _ if cell.cause() == condition.cause() => (Exit::Ok, "right"),
        Outcome::Pass => (Exit::Found, "NOT NOTICED"),
        _ => (Exit::Found, "WRONG"),
    }
}
