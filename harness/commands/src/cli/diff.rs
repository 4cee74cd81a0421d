//! `warpcheck diff`.

use camino::Utf8PathBuf;
use warpcheck_core::model::Run;
use warpcheck_core::support::{Exit, Result};
use warpcheck_report::diff::{Diff, StackDiff};
use warpcheck_verdict::plan::StackFilter;

/// Compare two runs, or two stacks of one run
#[derive(clap::Args)]
#[command(
    override_usage = "warpcheck diff [--json] <RUN> <LATER_RUN>\n       \
                      warpcheck diff [--json] <RUN> --from <AXIS=GLOB> --to <AXIS=GLOB>",
    after_help = "\
Examples:
  warpcheck diff last-night warpcheck-out
  warpcheck diff last-night warpcheck-out | head -1
  warpcheck diff warpcheck-out --from debugger=12.9 --to debugger=13.2 --to driver=host

It exits 1 if anything broke or changed, 3 or 4 if something is no longer tested, and 5 if the only
changes are fixes."
)]
pub struct Args {
    /// A run's folder
    run: Utf8PathBuf,
    /// The folder of a later run, to compare it with
    #[arg(required_unless_present_any = ["from", "to"], conflicts_with_all = ["from", "to"])]
    later_run: Option<Utf8PathBuf>,
    /// The stack that you have, such as debugger=12.9. Repeat it until one stack is left
    #[arg(long, value_name = "AXIS=GLOB", requires = "to")]
    from: Vec<StackFilter>,
    /// The stack that you would move to
    #[arg(long, value_name = "AXIS=GLOB", requires = "from")]
    to: Vec<StackFilter>,
    /// Print everything that differs, as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<Exit> {
    let run = Run::load(&args.run)?;
    let Some(later) = &args.later_run else {
        let diff = StackDiff::of(&run, &args.from, &args.to)?;
        if args.json { super::print_json(&diff) } else { super::print(&diff) }?;
        return Ok(diff.exit());
    };
    let later = Run::load(later)?;
    let diff = Diff::of(&run, &later);
    if args.json { super::print_json(&diff.json()) } else { super::print(&diff) }?;
    Ok(diff.exit())
}
