//! One failed check of a user's scenario, its suspects, and what their controls have shown.

use itertools::Itertools;
use warpcheck_core::model::{Proven, Suspect};

use super::{FrameSurvey, Reading, Suspicion, Workaround};
use crate::scenario::{Expectation, ExpectedValue, Frame};
use crate::session::answer::Answer;
use crate::session::compare::compare;
use crate::session::{FailedCheck, Value};

/// How far the debugger's arithmetic may differ from the device's, as a part of the value.
const ROUNDING: f64 = 1e-3;

#[derive(Clone, Debug)]
pub struct Case {
    pub failed: FailedCheck,
    /// The index of its step.
    pub step: usize,
    /// The index of the last step before it that did more than read.
    pub since: usize,
    pub question: Question,
    pub survey: Option<FrameSurvey>,
    pub suspects: Vec<Tested>,
}

/// What the check asked of the debugger.
#[derive(Clone, Debug)]
pub enum Question {
    Value(String, Value),
    /// A command printed this text, in which these expressions have these values.
    Text(String, Vec<(String, Value)>),
    Stack,
    Other,
}

#[derive(Clone, Debug)]
pub struct Tested {
    pub suspicion: Suspicion,
    /// One for each of its workarounds.
    pub controls: Vec<Control>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Untried,
    /// It could not be applied, or gave no answer.
    Silent,
    Cured,
    /// It gave this answer, which fails the check too.
    NotCured(String),
}

impl Question {
    pub fn reads(&self) -> impl Iterator<Item = (&str, &Value)> {
        let reads = match self {
            Self::Value(expression, value) => vec![(expression.as_str(), value)],
            Self::Text(_, reads) => reads.iter().map(|(it, value)| (it.as_str(), value)).collect(),
            Self::Stack | Self::Other => Vec::new(),
        };
        reads.into_iter()
    }

    /// `readings` has an entry for each of the reads.
    pub fn judge(&self, expectation: Expectation, readings: &[Option<Reading>]) -> Control {
        match (self, expectation, readings) {
            (
                Self::Value(..),
                Expectation::Value(is) | Expectation::Variable { is, .. },
                [Some(it)],
            ) => match is.matches(&it.value) {
                true => Control::Cured,
                false if it.is_rounded && is_near(is, &it.value) => Control::Silent,
                false => Control::NotCured(it.value.clone()),
            },
            (Self::Text(text, reads), Expectation::Shows(pattern), _) => {
                let mended =
                    reads.iter().zip(readings).fold(text.clone(), |text, ((name, old), new)| {
                        let (Some(old), Some(new)) = (old.printed(), new) else { return text };
                        let label =
                            if reads.len() == 1 && text.starts_with('$') { "" } else { name };
                        text.replacen(
                            &format!("{label} = {old}"),
                            &format!("{label} = {}", new.value),
                            1,
                        )
                    });
                match pattern.is_match(&mended) {
                    true => Control::Cured,
                    false if readings.contains(&None) => Control::Silent,
                    false => Control::NotCured(mended.split_whitespace().join(" ")),
                }
            }
            _ => Control::Silent,
        }
    }
}

pub fn judge_stack(expectation: Expectation, frames: Vec<Frame>) -> Control {
    // A `frame` step that fails leaves the later checks unrun, so nothing may excuse it.
    if !matches!(expectation, Expectation::Backtrace(_)) {
        return Control::Silent;
    }
    let compared = compare(expectation, &Answer::Frames(frames));
    compared.map_or_else(|failure| Control::NotCured(failure.seen), |()| Control::Cured)
}

fn is_near(expected: &ExpectedValue, printed: &str) -> bool {
    let number = match expected {
        ExpectedValue::Number { value, .. } => Some(*value),
        ExpectedValue::Text(text) => text.parse().ok(),
        ExpectedValue::Pattern(_) => None,
    };
    number
        .zip(printed.parse::<f64>().ok())
        .is_none_or(|(a, b)| (a - b).abs() <= ROUNDING * a.abs().max(b.abs()))
}

impl Tested {
    pub fn new(suspicion: Suspicion) -> Self {
        Self { controls: vec![Control::Untried; suspicion.workarounds.len()], suspicion }
    }

    /// The surest workaround that has not turned out to be silent.
    fn deciding(&self) -> Option<(&Workaround, &Control)> {
        self.suspicion
            .workarounds
            .iter()
            .zip(&self.controls)
            .find(|(_, it)| **it != Control::Silent)
    }

    fn suspect(&self) -> Option<Suspect> {
        let (proven, workaround, seen) = match self.deciding() {
            Some((by, Control::Cured)) => (Proven::Cured, Some(by), None),
            Some((by, Control::NotCured(seen))) => (Proven::NotCured, Some(by), Some(seen.clone())),
            _ if self.suspicion.is_firm => (Proven::NoControl, None, None),
            _ => return None,
        };
        let (defect, control) =
            (self.suspicion.defect.clone(), workaround.map(Workaround::to_string));
        Some(Suspect { defect, proven, control, seen })
    }
}

impl Case {
    pub fn is_cured(&self) -> bool {
        self.suspects.iter().any(|it| matches!(it.deciding(), Some((_, Control::Cured))))
    }

    /// The workarounds on which the answer still waits.
    pub fn waits_for(&self) -> impl Iterator<Item = &Workaround> {
        let open = self.suspects.iter().filter(|_| !self.is_cured()).filter_map(Tested::deciding);
        open.filter(|(_, control)| **control == Control::Untried).map(|(workaround, _)| workaround)
    }

    /// What `workaround` has shown, where it was due to be tried.
    pub fn control_by(&self, workaround: &Workaround) -> Control {
        let all =
            self.suspects.iter().flat_map(|it| it.suspicion.workarounds.iter().zip(&it.controls));
        let mut own =
            all.filter(|(it, control)| *it == workaround && **control != Control::Untried);
        own.next().map_or(Control::Silent, |(_, control)| control.clone())
    }

    pub fn settle(&mut self, workaround: &Workaround, control: &Control) {
        for Tested { suspicion, controls } in &mut self.suspects {
            let own = suspicion.workarounds.iter().zip(controls);
            own.filter(|(it, _)| *it == workaround).for_each(|(_, it)| *it = control.clone());
        }
    }

    /// The one defect that was cured, or else all that are worth naming.
    pub fn suspects(&self) -> Vec<Suspect> {
        let all = self.suspects.iter().filter_map(Tested::suspect).collect_vec();
        all.iter().find(|it| it.proven == Proven::Cured).map(|it| vec![it.clone()]).unwrap_or(all)
    }
}
