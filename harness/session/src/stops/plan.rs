//! Which stops of a scenario can be stored, and which of its steps each of them can judge.

use std::sync::LazyLock;

use regex::Regex;

use super::key::{Route, StopKeys};
use super::role::{self, Role};
use crate::scenario::{Action, Proof, Resume, Side, Step};

/// A stop in device code at which the scenario reads something. Steps are given by their indices.
#[derive(Clone, Debug, PartialEq)]
pub struct PlannedStop {
    pub key: String,
    /// The step that ends at this stop.
    pub arrival: usize,
    pub writer: CoreWriter,
    /// Whether the debugger stepped or changed the program on the way. If it did that wrongly, the
    /// core would make a sound debugger fail, so the stop is stored only if all its checks passed.
    pub rests_on_debugger: bool,
    /// The earlier steps that set how the debugger shows things.
    pub settings: Vec<usize>,
    /// The steps at this stop that a core can judge.
    pub steps: Vec<usize>,
}

/// What writes the core of a stop.
#[derive(Clone, Debug, PartialEq)]
pub enum CoreWriter {
    /// The debugger, with `gcore`.
    Debugger,
    /// The driver, when the program faults with no debugger.
    Driver,
    /// The scenario, which opens this file.
    Scenario(String),
}

impl PlannedStop {
    pub fn proves_device_code(&self, steps: &[Step]) -> bool {
        steps[self.arrival].proves == Some(Proof::Lines)
            || self.steps.iter().any(|index| steps[*index].proves.is_some())
    }
}

/// `steps` are those of a scenario that hold for one stack's releases. There are no stops unless
/// one of them proves device code, since a pass would then prove nothing.
pub fn planned_stops(keys: &StopKeys, steps: &[Step]) -> Vec<PlannedStop> {
    let (mut walk, mut route) = (Walk::default(), keys.route());
    for (index, step) in steps.iter().enumerate() {
        walk.take(&mut route, index, step);
    }
    if !walk.stops.iter().any(|stop| stop.proves_device_code(steps)) {
        return Vec::new();
    }
    let has_read = |stop: &PlannedStop| {
        let reads = |index: &usize| {
            let step = &steps[*index];
            let is_checked = step.reply.shows.is_some() || step.reply.is_well_formed;
            is_checked || matches!(role::of(step), Role::Read | Role::ReadSession)
        };
        stop.steps.iter().any(reads) || steps[stop.arrival].proves == Some(Proof::Lines)
    };
    walk.stops.into_iter().filter(has_read).collect()
}

/// What the steps so far have done.
#[derive(Default)]
struct Walk<'a> {
    stops: Vec<PlannedStop>,
    /// Whether the program is still as it was at the last of `stops`.
    is_at_stop: bool,
    /// The moves at this stop. They join the route only if a later step starts from them.
    focus: Option<&'a Action>,
    frames: Vec<&'a Action>,
    settings: Vec<usize>,
    rests_on_debugger: bool,
    /// The convenience variables that have been assigned.
    variables: Vec<&'a str>,
    /// Whether objects were made at this stop, and whether some were that a core's session lacks.
    has_objects: bool,
    has_lost_objects: bool,
}

impl<'a> Walk<'a> {
    fn take(&mut self, route: &mut Route<'a>, index: usize, step: &'a Step) {
        let action = &step.action;
        match role::of(step) {
            Role::Read => self.judge(index, step),
            Role::ReadSession if self.is_in_scenarios_core() => self.judge(index, step),
            Role::ReadSession => {}
            Role::MoveFocus => {
                (self.focus, self.frames) = (Some(action), Vec::new());
                self.judge_or_leave(index, step);
            }
            Role::SelectFrame => {
                self.frames.push(action);
                self.judge_or_leave(index, step);
            }
            Role::UseObjects => {
                // Python can also move the focus, so the reads that follow may depend on it.
                self.is_at_stop &= !self.has_lost_objects;
                self.has_objects = true;
                self.judge_or_leave(index, step);
            }
            Role::Display => {
                self.judge_or_leave(index, step);
                self.settings.push(index);
            }
            Role::Control => route.push(action),
            Role::Run => {
                let starts_anew = matches!(action, Action::Resume(Resume::Run) | Action::Launch);
                self.rests_on_debugger &= !starts_anew;
                self.frames.clear();
                self.focus.take_if(|_| starts_anew);
                self.leave(route, index, step);
            }
            Role::Step | Role::Change => {
                self.rests_on_debugger = true;
                self.variables.extend(convenience_variables(action));
                self.leave(route, index, step);
            }
        }
    }

    /// Such a core is the same live as stored, so even what it says of the session can be judged.
    fn is_in_scenarios_core(&self) -> bool {
        self.stops.last().is_some_and(|stop| matches!(stop.writer, CoreWriter::Scenario(_)))
    }

    fn judge(&mut self, index: usize, step: &Step) {
        let mut names = convenience_variables(&step.action);
        let is_judged = self.is_at_stop
            && !step.needs_live_program
            && !names.any(|name| self.variables.contains(&name));
        if let Some(stop) = self.stops.last_mut().filter(|_| is_judged) {
            stop.steps.push(index);
        }
    }

    /// For a step on which the later reads at this stop depend.
    fn judge_or_leave(&mut self, index: usize, step: &Step) {
        self.is_at_stop &= !step.needs_live_program;
        self.judge(index, step);
    }

    /// Takes a step after which the program is no longer as it was, and perhaps at a new stop.
    fn leave(&mut self, route: &mut Route<'a>, index: usize, step: &'a Step) {
        let moves = self.focus.take().into_iter().chain(self.frames.drain(..));
        moves.chain([&step.action]).for_each(|action| route.push(action));
        self.has_lost_objects |= self.has_objects;
        let side = step.stops.as_ref().and_then(|stop| stop.side);
        self.is_at_stop = side == Some(Side::Device) && !step.needs_live_program;
        if self.is_at_stop {
            self.stops.push(PlannedStop {
                key: route.key(),
                arrival: index,
                writer: Self::writer(route, step),
                rests_on_debugger: self.rests_on_debugger,
                settings: self.settings.clone(),
                steps: Vec::new(),
            });
        }
    }

    fn writer(route: &Route, arrival: &Step) -> CoreWriter {
        let signal = arrival.stops.as_ref().and_then(|stop| stop.signal.as_deref());
        let is_fault = signal.is_some_and(|signal| signal.starts_with("CUDA_EXCEPTION_"));
        match route.actions() {
            [.., Action::OpenCore(file)] => CoreWriter::Scenario(file.clone()),
            [Action::Resume(Resume::Run)] if is_fault => CoreWriter::Driver,
            _ => CoreWriter::Debugger,
        }
    }
}

/// The names with a `$` in a command. Registers are among them, but the debugger's own variables,
/// which an assignment leaves in one session alone, are the ones that matter.
fn convenience_variables(action: &Action) -> impl Iterator<Item = &str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\w+").expect("it is constant"));
    let text = match action {
        Action::Print { expression: text, .. }
        | Action::Set(text)
        | Action::Console(text)
        | Action::Mi(text) => text.as_str(),
        _ => "",
    };
    NAME.find_iter(text).map(|found| found.as_str())
}
