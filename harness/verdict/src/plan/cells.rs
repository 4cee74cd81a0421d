//! Multiplies the stacks by the scenarios, and cuts the result into shards.

use std::sync::Arc;

use itertools::Itertools;
use warpcheck_core::config::{Config, DriverSpec, Labelled, SandboxKind};
use warpcheck_core::model::{CellKey, Shard, StackKey};
use warpcheck_core::probe::Machine;
use warpcheck_core::support::{Error, Result, digest};
use warpcheck_session::scenario::{CONTROL, Scenario};

use super::excluded::{Excluded, exclusion};
use super::filter::{Filter, Part};
use super::rules::Versions;
use super::stack::{self, Stack};
use super::stored::{self, StoredCells};
use crate::defects::needs_plain_kernel;

/// The most cells in a plan. The reports are designed for a tenth of this number.
const CELL_LIMIT: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Plan<'a> {
    /// The shard's digest is that of the whole plan, and does not depend on the machine's GPUs.
    pub shard: Shard,
    pub rows: Vec<Row<'a>>,
    /// The stacks and scenarios of all the shards together.
    pub whole: Vec<(StackKey, Vec<&'a Scenario>)>,
    /// Whether the command line has asked for some stacks only.
    pub is_filtered: bool,
}

#[derive(Clone, Debug)]
pub struct Row<'a> {
    pub stack: Stack,
    pub cells: Vec<Planned<'a>>,
}

#[derive(Clone, Debug)]
pub struct Planned<'a> {
    pub scenario: &'a Scenario,
    /// On a stored stack: the same scenario, as it is judged from the stack's stops.
    pub stored: Option<Arc<Scenario>>,
    /// Set if the cell will not run.
    pub bar: Option<Excluded>,
}

impl Planned<'_> {
    pub fn to_run(&self) -> &Scenario {
        self.stored.as_deref().unwrap_or(self.scenario)
    }
}

impl Row<'_> {
    /// Keeps the cells whose turn it is. If known defects may fail all of those that need a GPU, the
    /// plain kernel stays too, since nothing else would show that the stack works.
    fn keep(&mut self, mut has_turn: impl FnMut() -> bool) {
        let plain = self.cells.iter().find(|cell| cell.scenario.name == CONTROL).cloned();
        self.cells.retain(|_| has_turn());
        let on_gpu = self.cells.iter().filter(|cell| cell.scenario.needs_gpu && cell.bar.is_none());
        if on_gpu.map(|cell| needs_plain_kernel(cell.scenario)).all_equal_value() == Ok(true) {
            self.cells.splice(..0, plain);
        }
    }
}

impl<'a> Plan<'a> {
    /// `refine` adds what the lock file or the bundle knows of a stack's versions.
    pub fn new(
        config: &Config,
        scenarios: &'a [Scenario],
        (machine, sandbox): (&Machine, SandboxKind),
        filter: &Filter,
        refine: impl Fn(&Stack, &mut Versions),
    ) -> Result<Self> {
        check_size(config, scenarios.len())?;
        let mut rows = Vec::new();
        // The shards of one plan may go to hosts with a GPU and to hosts with none.
        let adds_stops = config.matrix.adds_stored_stops
            && machine.gpus.granted.is_empty()
            && filter.part.count == 1;
        let stacks = stack::all(config, machine, sandbox, &stored_drivers(config, adds_stops))?;
        if !adds_stops {
            stored::check_scenarios(&stacks, scenarios)?;
        }
        let mut stored_cells = StoredCells::default();
        filter.check(stacks.iter().map(|stack| &stack.key))?;
        for stack in stacks {
            if !filter.admits(&stack.key) {
                continue;
            }
            if stack.needs_container() && !sandbox.runs_images() {
                let why = "needs the container sandbox or Apptainer, for its `image` value or its \
                           condition";
                return Err(Error::input(format!("the stack {} {why}", stack.key)));
            }
            let mut versions = stack.versions(machine);
            let is_wanted = |scenario: &&Scenario| {
                let mut patterns = config.matrix.exclude.iter();
                !patterns.any(|one| one.covers(&stack.key, &scenario.name, &scenario.tags))
            };
            let wanted = scenarios.iter().filter(is_wanted);
            let cells = if let Some(set) = &stack.stops {
                // A stack that nobody asked for does not list what it cannot judge.
                let listed = wanted.filter(|it| !adds_stops || set.origin_of(&it.name).is_some());
                listed.map(|scenario| stored_cells.plan(set, &versions, scenario)).try_collect()?
            } else {
                refine(&stack, &mut versions);
                let bar = |scenario| exclusion(machine, &versions, scenario);
                let plan = |scenario| Planned { scenario, stored: None, bar: bar(scenario) };
                wanted.map(plan).collect()
            };
            rows.push(Row { stack, cells });
        }
        rows.retain(|row| !(adds_stops && row.stack.stops.is_some() && row.cells.is_empty()));
        if rows.iter().all(|row| row.cells.is_empty()) {
            let why = "no cell is selected: the filters and `exclude` leave nothing of the matrix";
            return Err(Error::input(why));
        }
        if filter.ignores_compiler {
            let rest = |Row { stack, .. }: &Row| StackKey {
                toolkit: String::new(),
                debugger: stack.debugger.label.clone(),
                ..stack.key.clone()
            };
            rows = rows.into_iter().filter(|row| !row.cells.is_empty()).unique_by(rest).collect();
        }
        if filter.is_spread {
            spread(&mut rows);
        }
        Ok(Self::keep_shard(rows, scenarios, filter))
    }

    /// Keeps one shard. Cells go to the shards in rotation, so shards differ in size by at most one
    /// cell, and each has a part of every stack. The rotation restarts for each architecture, so
    /// that hosts with different GPUs agree on the shards.
    fn keep_shard(mut rows: Vec<Row<'a>>, scenarios: &[Scenario], filter: &Filter) -> Self {
        let Part { index, count } = filter.part;
        let portable = |row: &Row| {
            let names = row.cells.iter().map(|cell| cell.scenario.name.clone()).collect_vec();
            (StackKey { arch: String::new(), ..row.stack.key.clone() }, names)
        };
        let texts = scenarios.iter().map(|one| (&one.files.document.text, &one.files.sources));
        let common = rows.iter().filter(|row| !row.stack.is_spare);
        let contents = (common.map(portable).unique().collect_vec(), texts.collect_vec());
        let plan = digest::short(&digest::of_value(&contents)).to_owned();
        let scenarios_of = |row: &Row<'a>| row.cells.iter().map(|cell| cell.scenario).collect();
        let whole = rows.iter().map(|row| (row.stack.key.clone(), scenarios_of(row))).collect();
        for of_arch in by_arch(&mut rows) {
            let mut turns = (1..=count).cycle();
            of_arch.iter_mut().for_each(|row| row.keep(|| turns.next() == Some(index)));
        }
        rows.retain(|row| !row.cells.is_empty());
        Self {
            shard: Shard { plan, count, index },
            rows,
            whole,
            is_filtered: !filter.stacks.is_empty(),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = (CellKey, &Planned<'a>)> {
        self.rows
            .iter()
            .flat_map(|row| row.cells.iter().map(|cell| (row.stack.cell(cell.scenario), cell)))
    }
}

fn stored_drivers(config: &Config, adds_shipped: bool) -> Vec<Labelled<DriverSpec>> {
    let named = config.matrix.drivers.iter().filter(|driver| driver.spec.is_stored()).cloned();
    let shipped = Labelled { label: "stored".into(), spec: DriverSpec::Stored(None) };
    named.chain(adds_shipped.then_some(shipped)).collect()
}

fn by_arch<'r, 'a>(rows: &'r mut [Row<'a>]) -> impl Iterator<Item = &'r mut [Row<'a>]> {
    rows.chunk_by_mut(|one, next| one.stack.hardware() == next.stack.hardware())
}

/// Leaves each stack its own stretch of the scenarios. A rotation could fall into step with that of
/// the shards, or with a pattern in the scenarios.
fn spread(rows: &mut Vec<Row>) {
    rows.retain(|row| !row.cells.is_empty());
    for of_arch in by_arch(rows) {
        let stacks = of_arch.len();
        for (turn, row) in of_arch.iter_mut().enumerate() {
            let [start, end] = [turn, turn + 1].map(|turn| row.cells.len() * turn / stacks);
            row.cells = row.cells.drain(start..end).collect();
        }
    }
}

fn check_size(config: &Config, scenarios: usize) -> Result<()> {
    let matrix = &config.matrix;
    let lengths = [matrix.drivers.len(), matrix.toolkits.len(), matrix.debuggers.len()];
    let more = [matrix.images.len(), matrix.ways.len(), matrix.conditions.len(), scenarios];
    match lengths.into_iter().chain(more).fold(1, usize::saturating_mul) {
        0..=CELL_LIMIT => Ok(()),
        cells => {
            Err(Error::input(format!("{cells} cells are more than the limit of {CELL_LIMIT}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use warpcheck_core::binary::Arch;
    use warpcheck_core::probe::{Gpu, Gpus};
    use warpcheck_core::support::Document;
    use warpcheck_core::support::files::Scratch;

    use super::*;

    fn scenarios(count: usize) -> Vec<Scenario> {
        let folder = Scratch::new().unwrap();
        warpcheck_testing::write_gpu_scenarios(&folder.path, count);
        warpcheck_session::scenario::from_paths(std::slice::from_ref(&folder.path)).unwrap()
    }

    fn plan<'a>(scenarios: &'a [Scenario], archs: &[u32], part: &str) -> Plan<'a> {
        filtered(scenarios, archs, &Filter { part: part.parse().unwrap(), ..Filter::default() })
    }

    fn filtered<'a>(scenarios: &'a [Scenario], archs: &[u32], filter: &Filter) -> Plan<'a> {
        let text = "[matrix]\ndebuggers = ['toolkit', '12.2']\n\
                    exclude = [{ toolkit = '13.*', debugger = '12.2' }]";
        let config = Config::parse(Document { text: text.into(), ..Document::default() }, true);
        let gpu = |arch: &u32| Gpu { arch: Some(Arch(*arch)), ..Gpu::default() };
        let gpus = Gpus {
            present: archs.len(),
            granted: archs.iter().map(gpu).collect(),
            ..Gpus::default()
        };
        let place = (&Machine { gpus, ..Machine::default() }, SandboxKind::Container);
        Plan::new(&config.unwrap(), scenarios, place, filter, |_, _| {}).unwrap()
    }

    #[test]
    fn shards_are_balanced_and_make_up_the_whole() {
        let scenarios = scenarios(7);
        let keys = |part| plan(&scenarios, &[90], part).cells().map(|(key, _)| key).collect_vec();
        let shards = ["1/4", "2/4", "3/4", "4/4"].map(keys);
        assert_eq!(keys("1/1").len(), 3 * scenarios.len());
        assert!(shards[0].len() - shards[3].len() <= 1);
        assert!(shards.concat().iter().sorted().eq(keys("1/1").iter().sorted()));
    }

    #[rstest::rstest]
    #[case::only_a_defects_scenario("read-caller-variables", 2)]
    #[case::one_that_can_vouch_for_the_stack("read-locals", 1)]
    fn a_shard_keeps_the_plain_kernel_if_nothing_else_shows_that_its_stack_works(
        #[case] other: &str,
        #[case] cells: usize,
    ) {
        let mut scenarios = warpcheck_session::scenario::built_in().unwrap();
        scenarios.retain(|one| [CONTROL, other].contains(&one.name.as_str()));
        let shards = ["1/2", "2/2"].map(|part| plan(&scenarios, &[90], part));
        let rows = shards.iter().flat_map(|shard| &shard.rows);
        let rows = rows.filter(|row| row.cells.iter().any(|cell| cell.scenario.name == other));
        assert_eq!(rows.map(|row| row.cells.len()).collect_vec(), [cells; 3]);
    }

    #[rstest::rstest]
    fn a_spread_plan_has_each_scenario_once(
        #[values(2, 6, 7)] count: usize,
        #[values(1, 3)] shards: u32,
    ) {
        let scenarios = scenarios(count);
        let keys = |index| {
            let part = Part { index, count: shards };
            let filter = Filter { part, is_spread: true, ..Filter::default() };
            filtered(&scenarios, &[90], &filter).cells().map(|(key, _)| key).collect_vec()
        };
        let keys = (1..=shards).flat_map(keys).collect_vec();
        assert!(keys.iter().map(|key| &key.scenario).all_unique() && keys.len() == count);
        let shares = keys.iter().map(|key| &key.stack).counts();
        assert_eq!(shares.len(), count.min(3));
        assert!(shares.values().all(|share| *share <= count.div_ceil(3)));
    }

    #[test]
    fn hosts_with_other_gpus_agree_on_the_plan_and_get_a_row_for_each_architecture() {
        let scenarios = scenarios(7);
        let (plain, mixed) = (plan(&scenarios, &[], "2/3"), plan(&scenarios, &[70, 90, 90], "2/3"));
        assert_eq!(plain.shard, mixed.shard);
        assert_eq!(
            mixed.rows.iter().map(|row| row.stack.gpus.len()).collect_vec(),
            [1, 1, 1, 2, 2, 2]
        );
        let unsupported = mixed.cells().filter(|(_, cell)| cell.bar.is_some());
        let stacks = unsupported.map(|(key, _)| (key.stack.arch, key.stack.toolkit)).unique();
        assert_eq!(stacks.collect_vec(), [("sm_70".to_owned(), "13.2".to_owned())]);
    }
}
