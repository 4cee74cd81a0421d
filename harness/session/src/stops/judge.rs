//! The session that opens a scenario's stored stops, and takes the steps that read them.

use std::collections::BTreeSet;
use std::sync::Arc;

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::model::StopOfFailure;
use warpcheck_core::support::Result;

use super::key::StopKeys;
use super::plan::{CoreWriter, PlannedStop, planned_stops};
use super::{SavedFocus, StopSet, StoredStop};
use crate::agent::Wire;
use crate::scenario::{
    self, Action, Check, Coordinates, ExpectedStop, Files, Scenario, Source, Step,
};
use crate::session::{self, Ending, Launch, Limits, Observation, SessionKind, Suspects};

/// The name of a stop's core in the debugger's working folder.
pub const CORE_FILE: &str = "stop.core";
const OPEN_TITLE: &str = "open the stored stop";

/// Opens a stop in a debugger that has opened no other. cuda-gdb 12.4 dies of a second core.
#[derive(Clone, Debug)]
pub struct OpenStop {
    set: Arc<StopSet>,
    scenario: String,
    key: String,
    /// The scenario's sources, which the debugger lists from.
    pub sources: Arc<[Source]>,
    /// Whether an earlier step has used the session's debugger.
    pub needs_new_debugger: bool,
}

impl OpenStop {
    /// As the first step of a session, and with no sources.
    pub(super) fn new(set: &Arc<StopSet>, scenario: &str, key: &str) -> Self {
        Self {
            set: Arc::clone(set),
            scenario: scenario.to_owned(),
            key: key.to_owned(),
            sources: Arc::default(),
            needs_new_debugger: false,
        }
    }

    /// The words with which `cuda` moves the focus to where it was when the stop was saved.
    pub fn saved_place(&self) -> Option<String> {
        let place = self.set.focus_of(&self.scenario, &self.key)?.place;
        let parts = SavedFocus::PLACE.iter().zip(place);
        Some(parts.map(|(name, number)| format!("{name} {number}")).join(" "))
    }

    pub fn read(&self) -> Result<StoredStop> {
        self.set.stop(&self.scenario, &self.key)
    }
}

/// Judges one scenario from the stops in one set.
#[derive(Debug)]
pub struct StoredSession {
    set: Arc<StopSet>,
    scenario: String,
    keys: StopKeys,
    files: Arc<Files>,
}

/// A scenario's steps, as they are taken on stored stops.
#[derive(Clone, Debug)]
pub struct StoredSteps {
    /// Each check keeps the id that it has in a live session.
    pub steps: Vec<Step>,
    /// The ids of the checks that are left out, since they need a live program.
    pub live_checks: Vec<String>,
}

/// Why a set cannot judge a scenario.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum NotStored {
    #[strum(to_string = "stored stops: its checks need a live program")]
    NeedsLiveProgram,
    #[strum(to_string = "stored stops: none were saved for it")]
    NeverSaved,
    #[strum(to_string = "stored stops: they are stale, since the kernel, its build or the steps \
                         that lead to them have changed")]
    Stale,
}

impl StoredSession {
    pub fn new(scenario: &Scenario, set: &Arc<StopSet>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            set: Arc::clone(set),
            scenario: scenario.name.clone(),
            keys: StopKeys::new(scenario)?,
            files: Arc::clone(&scenario.files),
        }))
    }

    /// `live` with this session in the place of its own. It then needs nothing but a debugger.
    pub fn scenario(self: Arc<Self>, live: &Scenario) -> Scenario {
        Scenario {
            session: self,
            needs_gpu: false,
            needs_library: None,
            is_exclusive: false,
            ..live.clone()
        }
    }

    /// `live` holds those of the scenario's steps that are for the releases of the judging stack.
    pub fn steps(&self, live: &[Step]) -> Result<StoredSteps, NotStored> {
        self.stored_stops(live).map(|stops| self.steps_at(&stops, live))
    }

    /// Why [`Self::steps`] would fail, without the work of making them.
    pub fn obstacle(&self, live: &[Step]) -> Option<NotStored> {
        self.stored_stops(live).err()
    }

    fn stored_stops(&self, live: &[Step]) -> Result<Vec<PlannedStop>, NotStored> {
        let Self { set, scenario, .. } = self;
        let planned = planned_stops(&self.keys, live);
        let is_stored = |stop: &PlannedStop| set.has_stop(scenario, &stop.key);
        // A stop that was never saved only leaves its checks to a live program. It is another
        // matter if the set has a stop in its place that the scenario no longer reaches.
        let reached: BTreeSet<_> = planned.iter().map(|stop| stop.key.as_str()).collect();
        let is_left_over = |key: &str| !reached.contains(key);
        if planned.is_empty() {
            Err(NotStored::NeedsLiveProgram)
        } else if !planned.iter().all(is_stored) && set.keys_of(scenario).any(is_left_over) {
            Err(NotStored::Stale)
        } else if !planned.iter().any(|stop| is_stored(stop) && stop.proves_device_code(live)) {
            Err(NotStored::NeverSaved)
        } else {
            Ok(planned.into_iter().filter(is_stored).collect())
        }
    }

    /// The stop that judges `check`, if one does. `live` has only the steps for one stack.
    pub fn stop_of(&self, live: &Scenario, check: &str) -> Option<StopOfFailure> {
        let mut steps = self.steps(&live.steps).ok()?.steps;
        let has_it = |checks: &Vec<Check>| checks.iter().any(|own| own.id == check);
        steps.truncate(scenario::checks(&steps).iter().position(has_it)? + 1);
        let (first, key) = steps.iter().enumerate().rev().find_map(|(index, step)| {
            let Action::OpenStop(open) = &step.action else { return None };
            Some((index, open.key.clone()))
        })?;
        let steps = steps.split_off(first);
        let script = Scenario { steps, env: Default::default(), ..live.clone() }.script("");
        Some(StopOfFailure { set: self.set.target().file_name(), key, script })
    }

    fn steps_at(&self, stops: &[PlannedStop], live: &[Step]) -> StoredSteps {
        let ids = scenario::checks(live).into_iter();
        let ids = ids.map(|checks| checks.into_iter().map(|it| it.id).collect_vec()).collect_vec();
        // The program's output is not in a core. Its check is the last of a step's.
        let without_output = |index: usize| {
            let step = Step { output: None, ..live[index].clone() };
            let check_ids = ids[index][..step.expectations().count()].to_vec();
            Step { check_ids, ..step }
        };
        // The debugger finds a source in its working folder by the file's name alone.
        let source = |(path, text): (&String, &String)| {
            Some(Source { name: Utf8Path::new(path).file_name()?.to_owned(), text: text.clone() })
        };
        let sources: Arc<[Source]> = self.files.sources.iter().filter_map(source).collect();
        let mut steps = Vec::new();
        for stop in stops {
            let open = Action::OpenStop(OpenStop {
                sources: Arc::clone(&sources),
                needs_new_debugger: !steps.is_empty(),
                ..OpenStop::new(&self.set, &self.scenario, &stop.key)
            });
            let arrival = without_output(stop.arrival);
            steps.push(match stop.writer {
                CoreWriter::Scenario(_) => Step { action: open, ..arrival },
                _ => {
                    let place = arrival.stops.map(|live| self.place_of(stop, live));
                    Step { proves: arrival.proves, ..Step::new(OPEN_TITLE, open, place) }
                }
            });
            steps.extend(stop.settings.iter().chain(&stop.steps).copied().map(without_output));
        }
        let judged: BTreeSet<_> = steps.iter().flat_map(|step| &step.check_ids).collect();
        let live_checks = ids.iter().flatten().filter(|id| !judged.contains(id)).cloned().collect();
        StoredSteps { steps, live_checks }
    }

    fn judge(
        &self,
        live: &[Step],
        run: impl FnOnce(&[Step]) -> Result<Observation>,
    ) -> Result<Observation> {
        match self.steps(live) {
            Ok(StoredSteps { steps, live_checks }) => {
                Ok(Observation { live_checks, ..run(&steps)? })
            }
            Err(why) => Ok(Observation::new(Ending::Unsupported(why.to_string()))),
        }
    }

    /// A core knows where the program is, but not why it stopped there.
    fn place_of(&self, stop: &PlannedStop, live: ExpectedStop) -> ExpectedStop {
        let focus = self.set.focus_of(&self.scenario, &stop.key);
        ExpectedStop {
            function: live.function,
            at: live.at,
            side: live.side,
            block: live.block.or(focus.map(|focus| Coordinates(focus.block))),
            thread: live.thread.or(focus.map(|focus| Coordinates(focus.thread))),
            ..ExpectedStop::default()
        }
    }
}

impl SessionKind for StoredSession {
    fn run(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        steps: &[Step],
        limits: Limits,
    ) -> Result<Observation> {
        self.judge(steps, |steps| session::run(wire, launch, steps, limits))
    }

    fn run_with_controls(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        steps: &[Step],
        limits: Limits,
        suspects: Suspects,
    ) -> Result<Observation> {
        let suspects = Suspects { may_run_again: false, ..suspects };
        self.judge(steps, |steps| session::run_with_controls(wire, launch, steps, limits, suspects))
    }
}
