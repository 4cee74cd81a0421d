//! What becomes of a finding that blames the user's scenario only for want of a control.

use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{Amendment, Control, Note};

/// Why an earlier pass of a user's scenario does not show that the debugger is at fault now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    Edited,
    SameTools,
    Unrecorded,
    Unsteady,
}

/// Gives `finding` the cause that it suspects, if any, now that `control` shows the check to pass.
pub fn confirmed(finding: &Finding, control: Control) -> Amendment {
    let Some(cause) = finding.suspected else { return Amendment::default() };
    // The advice for these causes is the same on every distribution.
    let mut confirmed = Finding::new(cause, Distro::Other);
    confirmed.drop_build_advice();
    Amendment { finding: Some(confirmed.into()), evidence: vec![Note::Control(control)] }
}

/// Says of a scenario that has passed before why nothing is held against the debugger.
pub fn left_open(finding: &Finding, doubt: Doubt) -> Amendment {
    if finding.suspected.is_none() || finding.cause != Cause::ScenarioMismatch {
        return Amendment::default();
    }
    let summary = match doubt {
        Doubt::Edited => {
            "Your scenario, its program, its data or its environment has changed since the \
             baseline saw it pass."
        }
        Doubt::SameTools => {
            "The baseline saw this scenario pass with the same tools. Either your program reads \
             something that has changed since, or the fault comes and goes."
        }
        Doubt::Unrecorded => {
            "The baseline does not say which version of this scenario passed. Either your side or \
             the tools may have changed since."
        }
        Doubt::Unsteady => {
            "The check passes in some tries only. Either your program or the debugger behaves \
             differently from run to run."
        }
    };
    let open = Finding { summary: summary.to_owned(), evidence: Vec::new(), ..finding.clone() };
    Amendment { finding: Some(open.into()), evidence: Vec::new() }
}
