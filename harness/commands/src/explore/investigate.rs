//! Follows up each group of failures: reduces one of its programs, tries that on every stack, and
//! writes its reproducer. Each experiment is an ordinary run in a scratch folder.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use warpcheck_core::config::{DebuggerSpec, Labelled, Matrix, ToolkitSpec};
use warpcheck_core::model::{Cell, FoundDefect, StackKey};
use warpcheck_core::progress;
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Result, interrupt, text};
use warpcheck_runner::{self as runner, Options, Project, RunHost};
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::plan::Filter;

use super::blame::blame;
use super::case::Case;
use super::group::{Group, groups};
use super::listing::Listing;
use super::reproducer;
use super::search::CELLS_PER_TURN;
use super::subject::{self, Subject};

/// How many of a group's whole programs are tried on every stack beside the reduced one.
const WITNESSES: usize = 2;
const CASES_PER_ROUND: usize = 8;

pub struct Investigator<'a> {
    pub project: &'a mut Project,
    pub host: &'a RunHost,
    pub options: &'a Options,
    /// That of the generator.
    pub version: u32,
}

impl Investigator<'_> {
    pub fn investigate(
        &mut self,
        cells: &[Cell],
        time: Duration,
        out: &mut RunFolder,
    ) -> Result<Vec<FoundDefect>> {
        let start = Instant::now();
        let mut cases = self.cases(groups(cells));
        let (stacks, jobs) = (cells.iter().map(|it| &it.stack).unique().count(), self.options.jobs);
        let reserve =
            |cases: &[Case]| time_on_every_stack(cases, stacks, jobs).clamp(time / 4, time / 2);
        self.reduce(&mut cases, |cases| (time - reserve(cases)).saturating_sub(start.elapsed()))?;
        let left = time.saturating_sub(start.elapsed()).max(reserve(&cases));
        let scenarios: Vec<_> = cases.iter().map(Case::scenario).try_collect()?;
        let start = Instant::now();
        let time_left = || left.saturating_sub(start.elapsed());
        // A timeout can leave no part blamed, so the short programs are tried on every stack first.
        let (short, long): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.is_short());
        // The search has run the whole programs on its own stacks already.
        let has_grown = pair_each_debugger_with_each_toolkit(&mut self.project.config.matrix);
        let witnesses = if has_grown { WITNESSES } else { 0 };
        let (mut confirming, mut tried_everywhere) = (Vec::new(), Vec::new());
        for batch in [short, long] {
            confirming.extend(self.confirm(&batch, time_left)?);
            tried_everywhere.extend(self.run_on_every_stack(&batch, witnesses, time_left())?);
        }

        let everything = cells.iter().chain(&tried_everywhere).collect_vec();
        let conclude = |(case, scenario): (&Case, &Scenario)| {
            let Case { group, failed, .. } = case;
            let across_stacks =
                tried_everywhere.iter().filter(|cell| cell.scenario == case.name).collect_vec();
            let again = across_stacks.iter().find(|cell| cell.stack == failed.stack);
            // A fault that comes and goes seems to be cured by anything.
            let repeats = again.is_some_and(|cell| group.signature.is_in(cell));
            let culprit =
                blame(&group.signature, failed, &across_stacks, &everything).filter(|_| repeats);
            let by_steps = confirming.iter().find(|cell| cell.scenario == scenario.name);
            let defect = FoundDefect {
                seed: Some(case.subject.seed),
                lines: case.lines(),
                shortfall: case.shortfall.clone(),
                is_confirmed: by_steps
                    .is_some_and(|cell| reproducer::shows(&group.signature, cell)),
                ..group.defect(culprit)
            };
            let cells = (failed, &across_stacks[..]);
            let files = reproducer::files(&defect, scenario, &group.signature, cells, self.project);
            Ok(FoundDefect { reproducer: out.write_reproducer(&case.name, &files)?, ..defect })
        };
        cases.iter().zip(&scenarios).map(conclude).collect()
    }

    /// Cases are reduced where there is a compiler, and on as few stacks as can be.
    fn cases<'a>(&self, groups: Vec<Group<'a>>) -> Vec<Case<'a>> {
        let stacks_of =
            |group: &Group<'a>| group.cells.iter().map(|cell| &cell.stack).unique().collect_vec();
        let shown = groups.iter().flat_map(stacks_of).counts();
        let rank = |stack: &StackKey| {
            let lacks_compiler = !self.project.provisioner.can_compile(stack.toolkit == "host");
            (lacks_compiler, Reverse((shown[stack], stack.clone())))
        };
        groups
            .into_iter()
            .zip(1..)
            .filter_map(|(group, number)| Case::new(group, (number, self.version), rank))
            .collect()
    }

    /// Each round takes cases that share a stack, since a round has to start sandboxes and to wait for
    /// its builds however few programs it has. A short program waits until no long one is left, and
    /// the others take turns, so that one that hardly shrinks cannot use up the time.
    fn reduce(
        &mut self,
        cases: &mut [Case],
        time_left: impl Fn(&[Case]) -> Duration,
    ) -> Result<()> {
        let reduced = progress::steps("faults reduced", cases.len());
        while let time = time_left(cases)
            && !time.is_zero()
            && interrupt::check().is_ok()
        {
            let has_long = cases.iter().any(|case| case.is_being_reduced() && !case.is_short());
            let is_due = |case: &&mut Case| case.is_being_reduced() && case.is_short() != has_long;
            let mut open = cases.iter_mut().filter(is_due).sorted_by_key(|it| it.turn()).peekable();
            let Some(stack) = open.peek().map(|first| first.failed.stack.clone()) else { break };
            let mut round =
                open.filter(|case| case.failed.stack == stack).take(CASES_PER_ROUND).collect_vec();
            let width = (2 * self.options.jobs / round.len()).max(4);
            let candidates = round.iter_mut().map(|case| case.candidates(width)).collect_vec();
            let ended = round.iter().filter(|case| !case.is_being_reduced()).count();
            reduced.advance(ended as u64);
            let all: BTreeMap<_, _> = candidates.iter().flatten().cloned().collect();
            if !all.is_empty() {
                let cells = self.run(all, Vec::new(), Filter::only(&stack), time)?;
                round.iter_mut().zip(&candidates).for_each(|(case, own)| case.learn(own, &cells));
            }
        }
        Ok(())
    }

    /// Runs each case's scenario on the stack that showed its fault.
    fn confirm(&mut self, cases: &[&Case], time_left: impl Fn() -> Duration) -> Result<Vec<Cell>> {
        let mut cells = Vec::new();
        for (stack, own) in cases.iter().into_group_map_by(|case| &case.failed.stack) {
            if !time_left().is_zero() && interrupt::check().is_ok() {
                let plain = own.iter().map(|case| case.scenario()).try_collect()?;
                cells.extend(self.run(BTreeMap::new(), plain, Filter::only(stack), time_left())?);
            }
        }
        Ok(cells)
    }

    /// Runs each case's program on every stack, and so many `witnesses` from each one's group.
    fn run_on_every_stack(
        &mut self,
        cases: &[&Case],
        witnesses: usize,
        time: Duration,
    ) -> Result<Vec<Cell>> {
        if cases.is_empty() || time.is_zero() || interrupt::check().is_err() {
            return Ok(Vec::new());
        }
        let _task = progress::task(format_args!(
            "Trying {} on every stack",
            text::count(cases.len(), "fault")
        ));
        let witnesses = cases.iter().flat_map(|case| case.group.cells.iter().take(witnesses));
        let whole = witnesses.filter_map(|it| {
            Some((it.scenario.clone(), Subject::named(&it.scenario, self.version)?.listing()))
        });
        let listings =
            cases.iter().map(|case| (case.name.clone(), case.listing.clone())).chain(whole);
        let filter = Filter { stacks: self.options.filter.stacks.clone(), ..Filter::default() };
        self.run(listings.collect(), Vec::new(), filter, time)
    }

    /// Walks through each of `listings`, and runs each of `plain` by its steps.
    fn run(
        &mut self,
        listings: BTreeMap<String, Listing>,
        plain: Vec<Scenario>,
        filter: Filter,
        time: Duration,
    ) -> Result<Vec<Cell>> {
        let walked = listings.iter().map(|(name, listing)| subject::scenario(name, listing));
        self.project.scenarios = walked.chain(plain).collect();
        let scratch = Scratch::new()?;
        let (out, jobs, time_limit) = (scratch.path.clone(), self.options.jobs, Some(time));
        let options = Options {
            out,
            filter,
            jobs,
            time_limit,
            cells_per_turn: CELLS_PER_TURN,
            is_quiet: true,
            ..Options::default()
        };
        Ok(runner::run(self.project, self.host, &options)?.run.cells)
    }
}

/// With the label `toolkit` the compiler and the debugger change together, which blames neither.
/// Returns whether the matrix has grown.
pub fn pair_each_debugger_with_each_toolkit(matrix: &mut Matrix) -> bool {
    let releases = matrix.toolkits.iter().filter(|it| matches!(it.spec, ToolkitSpec::Release(_)));
    let own = releases.filter_map(|it| Labelled::<DebuggerSpec>::parse(&it.label, "".into()).ok());
    let own = own.filter(|debugger| !matrix.debuggers.contains(debugger)).collect_vec();
    let grows = !own.is_empty()
        && matrix.toolkits.len() > 1
        && matrix.debuggers.iter().any(|it| it.spec == DebuggerSpec::Toolkit);
    if grows {
        matrix.debuggers.extend(own);
    }
    grows
}

/// What it would take to confirm each short case, and to run it on each of `stacks`.
fn time_on_every_stack(cases: &[Case], stacks: usize, jobs: usize) -> Duration {
    /// Sandboxes, builds and second tries come on top of the sessions.
    const MARGIN: f64 = 2.0;
    let once: f64 = cases.iter().filter(|it| it.is_short()).map(|it| it.failed.seconds).sum();
    Duration::try_from_secs_f64(MARGIN * once * (stacks + 1) as f64 / jobs as f64)
        .unwrap_or_default()
}
