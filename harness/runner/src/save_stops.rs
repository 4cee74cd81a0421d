//! `run --save-stops`. Once every cell is judged, the scenarios run again in sessions that save
//! their stops. Those go through the same scheduler, and their cells are thrown away.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::config::{Condition, Repository, ToolkitSpec};
use warpcheck_core::model::{Cell, Outcome, Run};
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, Version, text};
use warpcheck_session::scenario::{Releases, Scenario};
use warpcheck_session::stops::{
    self, GCORE_SINCE, Origin, SavedScenario, SavingSession, SetTarget, StopSet,
};
use warpcheck_verdict::plan::{Plan, Stack};

/// A scenario whose stops are to be saved, on the stack that was chosen for that.
struct Wanted<'a> {
    stack: &'a Stack,
    target: SetTarget,
    origin: Origin,
    has_passed: bool,
    session: Arc<SavingSession>,
    scenario: Scenario,
    /// The place among the others of the one whose session saves these stops too.
    covered_by: Option<usize>,
}

/// What one run saves.
pub struct Saving<'a> {
    wanted: Vec<Wanted<'a>>,
    /// The names of the scenarios that are not saved, by the reason.
    left_out: BTreeMap<String, Vec<String>>,
}

/// Refuses a folder that the stops could not be added to, before any cell has run.
pub fn check_folder(folder: &Utf8Path) -> Result<()> {
    if folder.exists() && !folder.is_dir() {
        return Err(Error::input(format!("--save-stops needs a folder, and {folder} is a file")));
    }
    folder.is_dir().then(|| StopSet::present_in(folder)).transpose().map(drop)
}

impl<'a> Saving<'a> {
    /// Of the stacks that share a set, each scenario is saved on one: if possible, where it passed.
    pub fn plan(plan: &'a Plan, run: &Run) -> Result<Self> {
        let cells: HashMap<_, _> = run.cells.iter().map(|cell| (cell.key(), cell)).collect();
        let mut candidates = Vec::new();
        for row in plan.rows.iter().filter(|row| row.stack.condition == Condition::None) {
            for planned in &row.cells {
                let cell = cells.get(&row.stack.cell(planned.scenario));
                let has_run =
                    |cell: &&&Cell| cell.outcome().is_tested() && cell.blocked_by().is_none();
                if let Some(cell) = cell.filter(has_run) {
                    candidates.extend(Wanted::new(&row.stack, planned.scenario, cell)?);
                }
            }
        }
        candidates.sort_by_key(|one| (one.lacks_gcore(), !one.has_passed));
        let chosen = candidates.into_iter().unique_by(|it| (it.target.file_name(), it.name()));
        let mut saving = Self { wanted: Vec::new(), left_out: BTreeMap::new() };
        for one in chosen {
            if one.lacks_gcore() {
                let version = one.origin.debugger_version.as_deref().unwrap_or_default();
                let why = format!(
                    "cuda-gdb {version} has no `gcore` for the GPU; add `--debugger` with \
                     {GCORE_SINCE} or later"
                );
                saving.left_out.entry(why).or_default().push(one.name());
            } else {
                let covered_by = saving.wanted.iter().position(|other| other.covers(&one));
                saving.wanted.push(Wanted { covered_by, ..one });
            }
        }
        Ok(saving)
    }

    /// The sessions that are to run on `stack`.
    pub fn scenarios_on(&self, stack: &Stack) -> Vec<&Scenario> {
        let own = self.wanted.iter().filter(|one| one.stack.key == stack.key);
        own.filter(|one| one.covered_by.is_none()).map(|one| &one.scenario).collect()
    }

    /// Writes what the sessions have saved. Returns notes on what they have not, and the number of
    /// sets. `cells` are those of the sessions.
    pub fn finish(&self, folder: &Utf8Path, cells: &[Cell]) -> (Vec<String>, Result<usize>) {
        let mut left_out = self.left_out.clone();
        let mut sets: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for one in &self.wanted {
            let source = one.covered_by.map_or(one, |place| &self.wanted[place]);
            let stops = one.session.stops_from(&source.session);
            if stops.len() < one.session.stop_count() {
                let key = source.stack.cell(&source.scenario);
                let cell = cells.iter().find(|cell| cell.key() == key);
                let why = cell.and_then(|cell| cell.reason()).unwrap_or("the run was stopped");
                left_out.entry(why.to_owned()).or_default().push(one.name());
            }
            if !stops.is_empty() {
                let saved = SavedScenario { origin: one.origin.clone(), stops };
                sets.entry(&one.target).or_default().insert(one.name(), saved);
            }
        }
        let note = |(why, names): (String, Vec<String>)| {
            format!("stops of {} were not saved: {why}", text::some_of(names.iter().unique(), 6))
        };
        (left_out.into_iter().map(note).collect(), write(folder, sets))
    }
}

fn write(
    folder: &Utf8Path,
    sets: BTreeMap<&SetTarget, BTreeMap<String, SavedScenario>>,
) -> Result<usize> {
    let count = sets.len();
    for (target, scenarios) in sets {
        let stops = scenarios.values().map(|saved| saved.stops.len()).sum();
        let (stops, count) = (text::count(stops, "stop"), text::count(scenarios.len(), "scenario"));
        let path = stops::add_to_set(folder, target, scenarios)?;
        progress::notice(format_args!("Saved {stops} of {count} in {path}"));
    }
    Ok(count)
}

impl<'a> Wanted<'a> {
    /// `cell` is that of `scenario` on `stack`. `None` means that it has no stop to save.
    fn new(stack: &'a Stack, scenario: &Scenario, cell: &Cell) -> Result<Option<Self>> {
        let facts = &cell.facts;
        let releases = Releases {
            debugger: version(&facts.debugger_version),
            toolkit: version(&facts.toolkit_version),
            driver: version(&facts.driver_version),
        };
        let arch = stack.gpus.first().and_then(|gpu| gpu.arch).filter(|_| scenario.needs_gpu);
        let (Some(arch), Ok(stated)) = (arch, scenario.for_releases(&releases)) else {
            return Ok(None);
        };
        let series = |toolkit: Version| toolkit.parts().iter().take(2).join(".").parse().ok();
        Ok(SavingSession::new(&stated)?.map(|(session, scenario)| Self {
            stack,
            target: SetTarget { toolkit: releases.toolkit.and_then(series), arch },
            origin: Origin {
                gpu_model: facts.gpu_model.clone(),
                driver_version: facts.driver_version.clone(),
                toolkit_version: facts.toolkit_version.clone(),
                is_toolkit_on_conda: matches!(&stack.toolkit.spec, ToolkitSpec::Release(name) if name.repository == Repository::CondaForge),
                debugger_version: facts.debugger_version.clone(),
            },
            has_passed: cell.outcome() == Outcome::Pass,
            session,
            scenario,
            covered_by: None,
        }))
    }

    fn name(&self) -> String {
        self.scenario.name.clone()
    }

    fn lacks_gcore(&self) -> bool {
        let oldest = GCORE_SINCE.parse().expect("it is a version");
        let is_old = version(&self.origin.debugger_version).is_some_and(|own| own < oldest);
        is_old && self.session.needs_gcore()
    }

    fn covers(&self, other: &Self) -> bool {
        self.covered_by.is_none()
            && self.stack.key == other.stack.key
            && self.session.covers(&other.session)
    }
}

fn version(fact: &Option<String>) -> Option<Version> {
    fact.as_ref()?.parse().ok()
}
