//! Which cells a run has, and why some of them will not run. Pure: it starts and fetches nothing.

pub mod rules;
mod stack;

use std::str::FromStr;

use itertools::Itertools;

use self::rules::Versions;
pub use self::stack::Stack;
use crate::config::{Config, SandboxKind, glob_matches};
use crate::model::{CellKey, Outcome, SHARD_LIMIT, Shard, StackKey};
use crate::probe::Machine;
use crate::scenario::Code;
use crate::scenario::{Scenario, Target};
use crate::support::{Error, Result, digest, unknown};

/// Ten times what the reports are made for.
const CELL_LIMIT: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Plan<'a> {
    /// Its digest is that of the whole plan, whatever the machine's GPUs.
    pub shard: Shard,
    pub rows: Vec<Row<'a>>,
}

#[derive(Clone, Debug)]
pub struct Row<'a> {
    pub stack: Stack,
    pub cells: Vec<Planned<'a>>,
}

#[derive(Clone, Debug)]
pub struct Planned<'a> {
    pub scenario: &'a Scenario,
    pub bar: Option<Excluded>,
}

/// Why a cell does not run.
#[derive(Clone, Debug)]
pub struct Excluded {
    /// `Skipped` or `Unsupported`.
    pub outcome: Outcome,
    pub reason: String,
}

/// The part of the matrix that the command line asks for.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub stacks: Vec<StackFilter>,
    pub part: Part,
}

/// `AXIS=GLOB`. A stack must match one filter of each axis that has any.
#[derive(Clone, Debug)]
pub struct StackFilter {
    axis: String,
    glob: String,
}

/// `K/N`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    index: u32,
    count: u32,
}

impl Default for Part {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        numbers
            .filter(|part| (1..=part.count).contains(&part.index) && part.count <= SHARD_LIMIT)
            .ok_or_else(|| format!("a shard is K/N, with K from 1 to N and N up to {SHARD_LIMIT}"))
    }
}

impl FromStr for StackFilter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (axis, glob) = text.split_once('=').ok_or("write AXIS=GLOB, such as toolkit=13.*")?;
        let axes = StackKey::default().labels().map(|(axis, _)| axis);
        match axis.trim().to_lowercase() {
            axis if axes.contains(&axis.as_str()) => Ok(Self { axis, glob: glob.trim().into() }),
            _ => Err(unknown("axis", axis, axes)),
        }
    }
}

impl Filter {
    /// Whether it leaves the matrix whole.
    pub fn is_open(&self) -> bool {
        self.stacks.is_empty() && self.part.count == 1
    }

    fn admits(&self, stack: &StackKey) -> bool {
        stack.labels().into_iter().all(|(axis, label)| {
            let mut globs = self.stacks.iter().filter(|filter| filter.axis == axis).peekable();
            globs.peek().is_none() || globs.any(|filter| glob_matches(&filter.glob, label))
        })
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
        for stack in stack::all(config, machine, sandbox) {
            if !filter.admits(&stack.key) {
                continue;
            }
            if stack.needs_container() && sandbox != SandboxKind::Container {
                let why = "needs the container sandbox, for its `image` value or its condition";
                return Err(Error::input(format!("the stack {} {why}", stack.key)));
            }
            let mut versions = stack.versions(machine);
            refine(&stack, &mut versions);
            let is_wanted = |scenario: &&Scenario| {
                let mut patterns = config.matrix.exclude.iter();
                !patterns.any(|one| one.covers(&stack.key, &scenario.name, &scenario.tags))
            };
            let plan = |scenario| Planned { scenario, bar: bar(machine, &versions, scenario) };
            let cells = scenarios.iter().filter(is_wanted).map(plan).collect();
            rows.push(Row { stack, cells });
        }
        if rows.iter().all(|row| row.cells.is_empty()) {
            let why = "no cell is selected: the filters and `exclude` leave nothing of the matrix";
            return Err(Error::input(why));
        }
        Ok(Self::cut(rows, scenarios, filter.part))
    }

    /// Deals the cells out in turn, so shards differ by one cell at most and each has its share of
    /// every stack. Each architecture is dealt from the start, so that hosts agree.
    fn cut(mut rows: Vec<Row<'a>>, scenarios: &[Scenario], Part { index, count }: Part) -> Self {
        let portable = |row: &Row| {
            let names = row.cells.iter().map(|cell| cell.scenario.name.clone()).collect_vec();
            (StackKey { arch: String::new(), ..row.stack.key.clone() }, names)
        };
        let texts = scenarios.iter().map(|one| (&one.files.document.text, &one.files.sources));
        let whole = (rows.iter().map(portable).unique().collect_vec(), texts.collect_vec());
        let plan = digest::short(&digest::of_value(&whole)).to_owned();
        for of_arch in rows.chunk_by_mut(|one, next| one.stack.key.arch == next.stack.key.arch) {
            let mut turns = (1..=count).cycle();
            of_arch.iter_mut().for_each(|row| row.cells.retain(|_| turns.next() == Some(index)));
        }
        rows.retain(|row| !row.cells.is_empty());
        Self { shard: Shard { plan, count, index }, rows }
    }

    pub fn cells(&self) -> impl Iterator<Item = (CellKey, &Planned<'a>)> {
        self.rows
            .iter()
            .flat_map(|row| row.cells.iter().map(|cell| (row.stack.cell(cell.scenario), cell)))
    }
}

impl Stack {
    pub fn cell(&self, scenario: &Scenario) -> CellKey {
        CellKey { stack: self.key.clone(), scenario: scenario.name.clone() }
    }
}

fn check_size(config: &Config, scenarios: usize) -> Result<()> {
    let matrix = &config.matrix;
    let lengths = [matrix.drivers.len(), matrix.toolkits.len(), matrix.debuggers.len()];
    let more = [matrix.images.len(), matrix.ways.len(), matrix.conditions.len(), scenarios];
    match lengths.into_iter().chain(more).fold(1, usize::saturating_mul) {
        0..=CELL_LIMIT => Ok(()),
        cells => Err(Error::input(format!("{cells} cells are past the limit of {CELL_LIMIT}"))),
    }
}

fn bar(machine: &Machine, versions: &Versions, scenario: &Scenario) -> Option<Excluded> {
    if !scenario.needs_gpu {
        return None;
    }
    let lack = match (versions.arch, scenario.needs_arch, &machine.grant) {
        (Some(arch), Some(needed), _) if arch < needed => format!("it needs {needed} or later"),
        _ if !machine.gpus.granted.is_empty() => return unsupported(versions, scenario),
        (_, _, Some(grant)) if machine.gpus.present > 0 => {
            format!("CUDA_VISIBLE_DEVICES={grant} grants no GPU")
        }
        (_, _, Some(grant)) => {
            format!("this host has no NVIDIA GPU (CUDA_VISIBLE_DEVICES={grant})")
        }
        _ => "this host has no NVIDIA GPU".to_owned(),
    };
    Some(Excluded { outcome: Outcome::Skipped, reason: lack })
}

/// The toolkit's rules are about what it compiles, so they leave a prebuilt program alone.
pub fn unsupported(versions: &Versions, scenario: &Scenario) -> Option<Excluded> {
    let rule = match &scenario.target {
        _ if !scenario.needs_gpu => None,
        Target::Compiled(recipe) => versions.rule_against(recipe.code == Code::Ptx),
        Target::Prebuilt { .. } => {
            Versions { toolkit: None, ..versions.clone() }.rule_against(false)
        }
    };
    rule.map(|reason| Excluded { outcome: Outcome::Unsupported, reason })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::Arch;
    use crate::probe::{Gpu, Gpus};
    use crate::support::Document;

    fn plan<'a>(scenarios: &'a [Scenario], archs: &[u32], part: &str) -> Plan<'a> {
        let text = "[matrix]\ndebuggers = ['toolkit', '12.2']\n\
                    exclude = [{ toolkit = '13.*', debugger = '12.2' }]";
        let config = Config::parse(Document { text: text.into(), ..Document::default() }, true);
        let gpu = |arch: &u32| Gpu { arch: Some(Arch(*arch)), ..Gpu::default() };
        let gpus = Gpus { present: archs.len(), granted: archs.iter().map(gpu).collect() };
        let place = (&Machine { gpus, ..Machine::default() }, SandboxKind::Container);
        let filter = Filter { part: part.parse().unwrap(), ..Filter::default() };
        Plan::new(&config.unwrap(), scenarios, place, &filter, |_, _| {}).unwrap()
    }

    #[test]
    fn shards_are_balanced_and_make_up_the_whole() {
        let scenarios = crate::scenario::built_in().unwrap();
        let keys = |part| plan(&scenarios, &[90], part).cells().map(|(key, _)| key).collect_vec();
        let shards = ["1/4", "2/4", "3/4", "4/4"].map(keys);
        assert_eq!(keys("1/1").len(), 3 * scenarios.len());
        assert!(shards[0].len() - shards[3].len() <= 1);
        assert!(shards.concat().iter().sorted().eq(keys("1/1").iter().sorted()));
    }

    #[test]
    fn hosts_with_other_gpus_agree_on_the_plan_and_get_a_row_for_each_architecture() {
        let scenarios = crate::scenario::built_in().unwrap();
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
