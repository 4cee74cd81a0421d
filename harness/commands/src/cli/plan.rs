//! `warpcheck plan`.

use std::fmt::Write;

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::config::SandboxKind;
use warpcheck_core::model::{Outcome, Shard, StackKey};
use warpcheck_core::probe::Machine;
use warpcheck_core::support::{Exit, Result, text};
use warpcheck_provision::sandbox::{Capabilities, Provider};
use warpcheck_runner::RunHost;
use warpcheck_verdict::plan::{Plan, Planned};

use super::selection::{Location, Selection, Subset};

/// Show the cells that would run, and why each other one would not. Downloads nothing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  warpcheck plan\n  warpcheck plan --config nightly.toml --json"
)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    subset: Subset,
    #[command(flatten)]
    location: Location,
}

#[derive(Serialize)]
struct Listing<'a> {
    shard: &'a Shard,
    notes: &'a [String],
    cells: Vec<Listed<'a>>,
}

#[derive(Serialize)]
struct Listed<'a> {
    stack: StackKey,
    scenario: &'a str,
    runs: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

pub fn main(args: Args) -> Result<Exit> {
    let mut project = args.selection.load(&args.location)?;
    project.add_default_stops();
    super::selection::add_plain_kernel(&mut project)?;
    let kind = Provider::choose(&project.config)?;
    let machine = match Capabilities::of(kind).is_on_this_machine {
        true => Machine::probe(),
        false => RunHost::connect(&project.config)?.machine,
    };
    let plan = project.plan((&machine, kind), &args.subset.filter())?;
    let module = machine
        .module
        .as_ref()
        .map_or("its own driver".into(), |module| format!("driver {module}"));
    let mut notes = vec![format!(
        "A container cannot change the kernel module. This host covers {module}, however \
         packaged, and the compat drivers that accept that module. Other kernel drivers need other \
         runners, whose results `merge` joins."
    )];
    if kind == SandboxKind::Host && project.config.sandbox.is_none() {
        notes.push("There is no container engine, so the debugger would run on the host.".into());
    }
    if args.json {
        let cells = plan.cells().map(|(key, Planned { scenario, bar, .. })| Listed {
            stack: key.stack,
            scenario: &scenario.name,
            runs: bar.is_none(),
            outcome: bar.as_ref().map(|bar| bar.outcome),
            reason: bar.as_ref().map(|bar| bar.reason.as_str()),
        });
        super::print_json(&Listing { shard: &plan.shard, notes: &notes, cells: cells.collect() })?;
    } else {
        super::print(describe(&plan) + &notes.iter().map(|note| text::wrap("", note)).join(""))?;
    }
    Ok(Exit::Ok)
}

fn describe(plan: &Plan) -> String {
    let mut page = String::new();
    for row in &plan.rows {
        page += &text::wrap("", &row.stack.key.to_string());
        let fate = |cell: &&Planned| cell.bar.as_ref().map(|bar| (bar.outcome, bar.reason.clone()));
        for (fate, cells) in row
            .cells
            .iter()
            .into_group_map_by(fate)
            .into_iter()
            .sorted_by_key(|(fate, _)| fate.clone())
        {
            let names = text::some_of(cells.iter().map(|cell| &cell.scenario.name), 4);
            page += &match fate {
                None => text::wrap(&format!("  {:>3} run: ", cells.len()), &names),
                Some((outcome, why)) => text::wrap(
                    &format!("  {:>3} {outcome}: ", cells.len()),
                    &format!("{why} ({names})"),
                ),
            };
        }
    }
    let running = plan.cells().filter(|(_, cell)| cell.bar.is_none()).count();
    writeln!(page, "\n{running} of {} would run.", text::count(plan.cells().count(), "cell")).ok();
    page
}
