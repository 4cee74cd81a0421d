//! The session that saves a scenario's stops. It is never the one that is judged, so that saving
//! can change no verdict.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use warpcheck_core::support::Result;

use super::StoredStop;
use super::key::StopKeys;
use super::plan::{CoreWriter, PlannedStop, planned_stops};
use crate::agent::Wire;
use crate::scenario::{self, Action, Scenario, Step};
use crate::session::{self, Launch, Limits, Observation, SessionKind};

/// The first release of cuda-gdb whose `gcore` writes a GPU core.
pub const GCORE_SINCE: &str = "12.7";
/// How long a core may take to be written and packed while the debugger does no work.
const SAVE_LIMIT: Duration = Duration::from_secs(120);
const FAULT_FILE: &str = "warpcheck-fault.core";
/// With these, the driver writes a core when a kernel faults.
const FAULT_VARIABLES: [(&str, &str); 2] =
    [("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1"), ("CUDA_COREDUMP_FILE", FAULT_FILE)];

/// Takes a core from the debugger's working folder.
#[derive(Clone, Debug)]
pub struct SaveStop {
    pub key: String,
    pub file: String,
    /// Whether the debugger must first write it.
    pub needs_gcore: bool,
}

/// Stops by their keys.
type Stops = BTreeMap<String, StoredStop>;

#[derive(Debug)]
pub struct SavingSession {
    /// Each stop, with the checks that must pass for it to be kept.
    stops: Vec<(PlannedStop, Vec<String>)>,
    /// The stops of the try that saved the most.
    saved: Mutex<Stops>,
}

impl SavingSession {
    /// The session, and `live` with that session in the place of its own. `None` means that no core
    /// can judge `live`, which must have only the steps for one stack's releases.
    pub fn new(live: &Scenario) -> Result<Option<(Arc<Self>, Scenario)>> {
        let planned = planned_stops(&StopKeys::new(live)?, &live.steps);
        let mut env = live.env.clone();
        let steps = match &planned[..] {
            [] => return Ok(None),
            [only] if only.writer == CoreWriter::Driver => {
                env.extend(FAULT_VARIABLES.map(|(name, value)| (name.into(), value.into())));
                vec![
                    Step::new("launch", Action::Launch, None),
                    Step::new("wait-program", Action::WaitProgram { exit_code: None }, None),
                    save_step(only, FAULT_FILE.into(), false),
                ]
            }
            _ => with_save_steps(&live.steps, &planned),
        };
        let checks = scenario::checks(&live.steps);
        let with_checks = |stop: PlannedStop| {
            let own = stop.steps.iter().filter(|_| stop.rests_on_debugger);
            let ids = own.flat_map(|index| &checks[*index]).map(|it| it.id.clone()).collect();
            (stop, ids)
        };
        let stops = planned.into_iter().map(with_checks).collect();
        let session = Arc::new(Self { stops, saved: Mutex::default() });
        let scenario =
            Scenario { session: session.clone(), steps, env, proof: None, ..live.clone() };
        Ok(Some((session, scenario)))
    }

    pub fn stop_count(&self) -> usize {
        self.stops.len()
    }

    pub fn needs_gcore(&self) -> bool {
        match &self.stops[..] {
            [(only, _)] => only.writer == CoreWriter::Debugger,
            stops => stops.iter().any(|(it, _)| !matches!(it.writer, CoreWriter::Scenario(_))),
        }
    }

    /// Whether this session saves every stop that `other` would, so that `other` need not run.
    pub fn covers(&self, other: &Self) -> bool {
        let has = |key: &str| self.stops.iter().any(|(own, _)| own.key == key);
        other.stops.iter().all(|(stop, _)| !stop.rests_on_debugger && has(&stop.key))
    }

    /// Those of this session's stops that `source` has saved. That is this session, or one that
    /// covers it.
    pub fn stops_from(&self, source: &Self) -> Stops {
        let saved = source.saved.lock().expect("no holder panics");
        let own = self.stops.iter().filter_map(|(stop, _)| saved.get_key_value(&stop.key));
        own.map(|(key, stop)| (key.clone(), stop.clone())).collect()
    }

    /// Once the debugger may have moved the program wrongly, no later stop is kept either.
    fn keep(&self, seen: &mut Observation) {
        let mut saved: Stops = std::mem::take(&mut seen.saved_stops).into_iter().collect();
        let is_sound = |checks: &[String]| !checks.iter().any(|id| seen.failed_checks.contains(id));
        let sound = self.stops.iter().take_while(|(_, checks)| is_sound(checks));
        let kept: Stops = sound.filter_map(|(stop, _)| saved.remove_entry(&stop.key)).collect();
        let mut best = self.saved.lock().expect("no holder panics");
        if kept.len() > best.len() {
            *best = kept;
        }
    }
}

impl SessionKind for SavingSession {
    fn run(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        steps: &[Step],
        limits: Limits,
    ) -> Result<Observation> {
        let mut seen = session::run(wire, launch, steps, limits)?;
        self.keep(&mut seen);
        Ok(seen)
    }
}

/// The steps up to the last that matters, with one more at each stop.
fn with_save_steps(live: &[Step], stops: &[PlannedStop]) -> Vec<Step> {
    let last_of = |stop: &PlannedStop| {
        *stop.steps.last().filter(|_| stop.rests_on_debugger).unwrap_or(&stop.arrival)
    };
    let needed = stops.iter().map(last_of).max().map_or(0, |last| last + 1);
    let mut steps = Vec::new();
    for (index, step) in live[..needed].iter().enumerate() {
        steps.push(Step { proves: None, ..step.clone() });
        let stop = stops.iter().find(|stop| stop.arrival == index);
        steps.extend(stop.map(|stop| match &stop.writer {
            CoreWriter::Scenario(file) => save_step(stop, file.clone(), false),
            _ => save_step(stop, format!("warpcheck-stop-{index}.core"), true),
        }));
    }
    steps
}

fn save_step(stop: &PlannedStop, file: String, needs_gcore: bool) -> Step {
    let action = Action::SaveStop(SaveStop { key: stop.key.clone(), file, needs_gcore });
    Step { deadline: Some(SAVE_LIMIT), ..Step::new("save the stop", action, None) }
}
