//! Whether a pass of a scenario would prove anything, as far as its text shows. The session then
//! confirms that a value really came from the device.

use itertools::Itertools;

use super::expression::names_read;
use super::{Action, Proof, Side, Step, sanitize};

/// The console commands that resume or end the program, or that move the focus to the host.
const LEAVING: &str = "advance c cont continue detach fg fin finish inferior j jump k kill n next \
                       nexti ni r run s si signal start starti step stepi t thread u until";

impl Action {
    /// Whether it compares a value of the program's: `print 1` or `print $pc` does not.
    pub fn reads_program(&self) -> bool {
        match self {
            Self::Print { expression, .. } => !names_read(expression).is_empty(),
            other => matches!(other, Self::Variables(_)),
        }
    }
}

/// Marks the steps that can give `proof`, or says why a pass would prove nothing.
pub fn mark(steps: &mut [Step], proof: Option<Proof>) -> Result<(), &'static str> {
    if !steps.iter().any(compares) {
        return Err("this scenario checks nothing");
    }
    // With no GPU, the scenarios that plant a fault for such a tool could not run.
    if proof.is_none() && sanitize::clean_only_tools(steps).next().is_some() {
        return Err(
            "a sanitizer that checks nothing is clean too: with `needs = { gpu = false }`, \
                    each tool of `sanitize` needs a step with `reports`",
        );
    }
    if sanitize::is_only_clean_runs(steps) {
        return Ok(());
    }
    let mut on_device = false;
    for step in steps.iter_mut() {
        on_device = is_on_device_after(step, on_device);
        step.proves = proof.filter(|proof| match proof {
            Proof::Values => on_device && step.action.reads_program(),
            Proof::Lines => on_device && names_line(step) || reports_fault(step),
        });
    }
    match proof.filter(|_| steps.iter().all(|step| step.proves.is_none())) {
        Some(Proof::Values) if steps.iter().any(reports_fault) => {
            Err("the sanitizer's reports prove lines and no values, so write `proof = \"lines\"`")
        }
        Some(Proof::Values) => Err(
            "this scenario checks nothing in device code: it needs a stop with `on = \"device\"` \
             and then `print` or `variables` of a variable, or else `needs = { gpu = false }`",
        ),
        Some(Proof::Lines) => {
            Err("this scenario checks nothing in device code: with `proof = \"lines\"` it needs a \
             stop with `on = \"device\"` and `at`")
        }
        None => Ok(()),
    }
}

fn names_line(step: &Step) -> bool {
    step.stops.as_ref().is_some_and(|stop| stop.at.is_some())
}

fn reports_fault(step: &Step) -> bool {
    step.action.as_sanitize().is_some_and(|run| run.reports.is_some())
}

fn is_on_device_after(step: &Step, was_on_device: bool) -> bool {
    match (&step.action, &step.stops) {
        (_, Some(stop)) => stop.side == Some(Side::Device),
        _ if step.reply.refused.is_some() => was_on_device,
        (Action::Focus { .. }, _) => true,
        (Action::Resume(_) | Action::FinishProgram { .. } | Action::Detach, _) => false,
        (Action::Interrupt | Action::Serve, _) => false,
        (Action::Mi(command), _) => {
            let leaving = ["-exec-", "-interpreter-", "-target-", "-thread-select"];
            was_on_device && !leaving.iter().any(|start| command.starts_with(start))
        }
        (Action::Console(command), _) => {
            let verb = command.split_whitespace().next().unwrap_or_default();
            verb == "cuda" || was_on_device && !LEAVING.split(' ').contains(&verb)
        }
        _ => was_on_device,
    }
}

/// An empty table and an absent text do not count, since a dead debugger gives them too.
fn compares(step: &Step) -> bool {
    let by_action = match &step.action {
        Action::List { rows, .. } => *rows != Some(0),
        Action::DeviceDebugInfo | Action::Sanitize(_) | Action::SaveStop(_) => true,
        other => other.reads_program(),
    };
    let reply = &step.reply;
    let by_text = reply.shows.is_some() || reply.warns.is_some() || reply.refused.is_some();
    by_action || by_text || step.stops.is_some() || step.output.is_some()
}
