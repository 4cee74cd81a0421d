//! `warpcheck accept`.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::config::Config;
use warpcheck_core::model::{Cell, Outcome, Run, StackKey, Verdict};
use warpcheck_core::progress;
use warpcheck_core::support::text::{self, count};
use warpcheck_core::support::{Exit, Result};
use warpcheck_verdict::plan::{Filter, StackFilter};
use warpcheck_verdict::verdict::{self, Accepted, Choice};

const EXAMPLES: &str = "\
Examples:
  warpcheck accept warpcheck-out && git diff
  warpcheck accept warpcheck-out --verdict fixed
  warpcheck accept warpcheck-out --scenario 'step-*' --stack debugger=12.4";

/// Take a run's outcomes and snapshots as the baseline
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The run's folder
    run: Utf8PathBuf,
    /// The config that names the baseline [default: warpcheck.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<Utf8PathBuf>,
    /// The baseline, in place of the config's
    #[arg(long, value_name = "FILE")]
    baseline: Option<Utf8PathBuf>,
    /// Only scenarios whose name matches
    #[arg(long = "scenario", value_name = "GLOB")]
    scenarios: Vec<String>,
    /// Only stacks whose label matches, such as toolkit=13.*
    #[arg(long = "stack", value_name = "AXIS=GLOB")]
    stacks: Vec<StackFilter>,
    /// Only cells with this verdict: ok, new, regressed, changed, fixed or known. With untested,
    /// drop the passes that the run skipped or did not plan
    #[arg(long = "verdict", value_name = "VERDICT", value_delimiter = ',')]
    #[arg(ignore_case = true, hide_possible_values = true)]
    verdicts: Vec<Verdict>,
}

pub fn main(args: Args) -> Result<Exit> {
    let mut config = Config::load(args.config.as_deref())?;
    config.baseline = args.baseline.unwrap_or(config.baseline);
    let folder = config.snapshot_folder();
    let stacks = Filter { stacks: args.stacks, ..Filter::default() };
    let choice = Choice { scenarios: args.scenarios, stacks, verdicts: args.verdicts };
    let run = Run::load(&args.run)?;
    let accepted = verdict::accept(&run, &choice, &config.baseline, &folder)?;
    super::print(format_args!(
        "{}{}: {} changed\n{folder}: {} written\n{} left out, as untested, unsupported or flaky\n",
        listing(&accepted),
        config.baseline,
        count(accepted.outcomes.len() + accepted.dropped.len(), "outcome"),
        count(accepted.snapshot_files, "snapshot"),
        count(accepted.left_out, "cell"),
    ))?;
    unknown_causes(&accepted).into_iter().for_each(progress::notice);
    Ok(Exit::Ok)
}

/// What was taken, under a heading for each kind of change. Regressions come first.
fn listing(accepted: &Accepted) -> String {
    use Verdict::*;
    let is_plain = |cell: &&&Cell| cell.verdict() == Ok && cell.outcome() == Outcome::Pass;
    let (passes, changes): (Vec<&Cell>, Vec<&Cell>) = accepted.outcomes.iter().partition(is_plain);
    let changes = changes.into_iter().map(|cell| {
        let cause = cell.cause().map(|cause| format!(" ({cause})")).unwrap_or_default();
        (cell.verdict(), format!("{}{cause}", cell.outcome()), &cell.stack, &cell.scenario)
    });
    let snapshots = accepted.new_snapshots.iter();
    let snapshots =
        snapshots.map(|it| (Changed, "another snapshot".into(), &it.stack, &it.scenario));
    let dropped = accepted.dropped.iter();
    let dropped =
        dropped.map(|it| (Untested, "the pass is dropped".into(), &it.stack, &it.scenario));

    let mut groups: BTreeMap<_, BTreeMap<&StackKey, Vec<&String>>> = BTreeMap::new();
    for (verdict, what, stack, scenario) in changes.chain(snapshots).chain(dropped) {
        let order = [Regressed, New, Changed, Untested, Fixed].map(|first| verdict != first);
        groups.entry((order, verdict, what)).or_default().entry(stack).or_default().push(scenario);
    }
    let mut out = String::new();
    for ((_, verdict, what), stacks) in groups {
        out += &format!("{verdict}: {what}\n");
        for (stack, scenarios) in stacks {
            let line = format!("{stack}: {}", scenarios.iter().join(", "));
            out += &format!("  {}\n", text::line(&line));
        }
    }
    if !passes.is_empty() {
        out += &format!("ok: {} new to the baseline\n", count(passes.len(), "passing cell"));
    }
    out
}

fn unknown_causes(accepted: &Accepted) -> Option<String> {
    let failures = accepted.outcomes.iter().filter(|cell| cell.outcome().is_failure());
    let unknown = failures.filter(|cell| cell.cause().is_none_or(|it| it == Cause::Unknown));
    let scenarios = text::some_of(unknown.map(|cell| &cell.scenario).unique(), 6);
    let warning = format!(
        "the cause is `unknown` for {scenarios}. warpcheck cannot explain such a failure, so \
         read the transcripts before you commit it."
    );
    (!scenarios.is_empty()).then(|| text::wrap("warning: ", &warning).trim_end().to_owned())
}
