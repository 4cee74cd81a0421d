//! Whether a pass of a scenario would prove anything, as far as its text shows.

use super::{Action, Side, Step};

/// Whether a step compares a value of the program's: `print 1` or `print $pc` does not.
fn reads_program(action: &Action) -> bool {
    let is_name = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
    match action {
        Action::Print { expression, .. } => {
            expression.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).any(is_name)
        }
        other => matches!(other, Action::Variables(_)),
    }
}

/// Whether a pass means that a right value was read in device code.
pub fn prove_device(steps: &[Step]) -> bool {
    let mut on_device = false;
    steps.iter().any(|step| {
        on_device = match (&step.action, &step.stops) {
            (_, Some(stop)) => stop.side == Some(Side::Device),
            (Action::Focus { .. }, _) => true,
            (Action::Resume(_) | Action::FinishProgram { .. } | Action::Detach, _) => false,
            (Action::Interrupt | Action::Serve, _) => false,
            (Action::Mi(command), _) => {
                let only_reads = ["-cuda-", "-data-", "-stack-", "-break-"];
                on_device && only_reads.iter().any(|start| command.starts_with(start))
            }
            _ => on_device,
        };
        on_device && reads_program(&step.action)
    })
}

pub fn check_anything(steps: &[Step]) -> bool {
    steps.iter().any(|step| {
        let compares = matches!(
            step.action,
            Action::DeviceDebugInfo | Action::Console { shows: Some(_), .. } | Action::List { .. }
        );
        compares || step.stops.is_some() || step.output.is_some() || reads_program(&step.action)
    })
}
