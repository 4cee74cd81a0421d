//! Assigns to variables at a probe. The probe must then print the new values, and no other change.
//!
//! Each thread gets another variable, so one stop tries them all. What the program prints later
//! depends on the new values, and gets no verdict.

use itertools::{Itertools, izip};
use warpcheck_core::model::{Act, Approach, Fact, Fault, Means, Moment};
use warpcheck_session::session::{Debugger, SessionResult, Value};

use super::circumstances;
use super::examine::{Examiner, Standing, text_of};
use super::findings::Difference;
use super::judge::Verdict;
use super::listing::Probed;
use super::truth::Truth;
use super::types::{Scalar, Type};

/// The kind that assignments are counted under.
const KIND: &str = "assignment";

/// What has gone wrong with an assignment.
#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Flaw {
    #[strum(to_string = "refused assignment")]
    Refused,
    #[strum(to_string = "lost assignment")]
    Lost,
    #[strum(to_string = "wrong assignment")]
    Wrong,
    #[strum(to_string = "wrong other variable after assignment")]
    OtherVariable,
    #[strum(to_string = "wrong other thread after assignment")]
    OtherThread,
}

/// One that the debugger has accepted.
pub struct Assignment {
    at: Moment,
    /// Which of the probe's values it is to.
    place: usize,
    value: String,
    /// A thread at the same probe in which nothing was assigned.
    bystander: Option<Moment>,
}

/// A value that differs from `old` in each byte where the type allows it, as the program prints it.
fn new_value(probed: &Probed, old: &str) -> Option<String> {
    use Scalar::*;
    let number = || old.parse::<i128>().ok();
    Some(match probed.scalar {
        Half | Bfloat => return None,
        Float | Double => format!("{:.2}", -0.25 - old.parse::<f64>().ok()?),
        Enum => ((number()? + 1) % 3).to_string(),
        I8 | I16 | I32 | I64 => (!number()?).to_string(),
        U32 if matches!(probed.of_type, Type::BitFields(_)) => (number()? ^ 1).to_string(),
        Bool | U8 | U16 | U32 | U64 => (number()? ^ ((1 << probed.scalar.bits()) - 1)).to_string(),
    })
}

/// What it is counted under in a signature. The compiler treats all wide numbers alike.
fn kind_of(probed: &Probed) -> String {
    match probed.kind().as_str() {
        "32-bit" | "64-bit" | "float" | "double" | "enum" => "number".into(),
        kind => kind.into(),
    }
}

impl Examiner<'_> {
    pub fn assign(
        &mut self,
        debugger: &mut Debugger,
        standing: &[Standing],
    ) -> SessionResult<Vec<Assignment>> {
        let (listing, truth, mut made) = (self.listing, self.truth, Vec::new());
        for (turn, pair) in standing.chunks(2).enumerate() {
            let Standing { at, is_right } = &pair[0];
            let Some(visit) = truth.visit(listing.thread_of(at), at.visit) else { continue };
            let values = izip!(0.., &listing.probes[&at.line].values, &visit.values, is_right);
            // A variable that is read wrongly has its fault already.
            let open = values.filter(|(_, probed, _, is_right)| probed.is_writable && **is_right);
            let open =
                open.filter_map(|(place, it, old, _)| Some((place, it, new_value(it, old)?)));
            let Some((place, probed, value)) = open.collect_vec().into_iter().cycle().nth(turn)
            else {
                continue;
            };
            let bystander = pair.get(1).map(|it| it.at.clone());
            let assignment = Assignment { at: at.clone(), place, value, bystander };
            self.begin_assignment(&assignment, probed);
            self.focus(debugger, at)?;
            match debugger.evaluate(&format!("{} = {}", probed.expression, assignment.value))? {
                Value::Printed(_) => made.push(assignment),
                refusal => {
                    let seen = text_of(&refusal).into();
                    let difference = Difference { expected: "no error".into(), seen };
                    self.note_assignment(Flaw::Refused, probed, at, difference);
                }
            }
        }
        self.findings.approach = None;
        Ok(made)
    }

    /// `output` is what the program has printed under the debugger.
    pub fn judge_assignments(&mut self, made: &[Assignment], output: &Truth) {
        let listing = self.listing;
        for assignment @ Assignment { at, place, value, bystander } in made {
            let values = &listing.probes[&at.line].values;
            let probed = &values[*place];
            self.begin_assignment(assignment, probed);
            let [old, seen] = [self.truth, output].map(|it| self.values_at(it, at));
            let mut expected = old.clone();
            for (index, (one, other)) in expected.iter_mut().zip(values).enumerate() {
                // A pointer may lead to the variable.
                let may_alias = other.of_type.is_indirect() && probed.is_referenced;
                let new = if index == *place {
                    Some(value)
                } else {
                    seen.get(index).filter(|_| may_alias)
                };
                new.into_iter().for_each(|new| one.clone_from(new));
            }
            let of_bystander = bystander
                .as_ref()
                .map(|at| (at, [self.truth, output].map(|it| self.values_at(it, at))));
            let (flaw, at, [expected, seen]) = match (seen.get(*place), of_bystander) {
                (new, _) if new == old.get(*place) => (Flaw::Lost, at, [expected, seen]),
                (new, _) if new != Some(value) => (Flaw::Wrong, at, [expected, seen]),
                _ if seen != expected => (Flaw::OtherVariable, at, [expected, seen]),
                (_, Some((at, both))) if both[0] != both[1] => (Flaw::OtherThread, at, both),
                _ => {
                    self.findings.count(KIND.into(), Verdict::Right);
                    continue;
                }
            };
            let line = |values: Vec<String>| {
                format!("{} {} {} {}", listing.thread_of(at), at.visit, at.line, values.join(" "))
            };
            let difference = Difference { expected: line(expected), seen: line(seen) };
            self.note_assignment(flaw, probed, at, difference);
        }
        self.findings.approach = None;
    }

    fn values_at(&self, output: &Truth, at: &Moment) -> Vec<String> {
        let visit = output.visit(self.listing.thread_of(at), at.visit);
        visit.filter(|it| it.line == at.line).map(|it| it.values.clone()).unwrap_or_default()
    }

    fn begin_assignment(&mut self, assignment: &Assignment, probed: &Probed) {
        let (expression, value) = (probed.expression.clone(), assignment.value.clone());
        let means = Means::Assignment { expression, value };
        self.findings.approach = Some(Approach { from: assignment.at.clone(), means });
    }

    fn note_assignment(
        &mut self,
        flaw: Flaw,
        probed: &Probed,
        at: &Moment,
        difference: Difference,
    ) {
        let verdict = if flaw == Flaw::Refused { Verdict::Unavailable } else { Verdict::Wrong };
        let Some(kind) = self.findings.count(KIND.into(), verdict) else { return };
        let signature = format!("{flaw} to {}", kind_of(probed));
        let assigned = circumstances::of(Act::Assign, self.listing.build, &[])
            .with(Fact::AssignmentLost, flaw == Flaw::Lost)
            .with(Fact::OtherVariableChanged, flaw == Flaw::OtherVariable);
        let circumstances = circumstances::with_value(assigned, probed);
        let fault = difference.fault((signature, kind), at.clone(), circumstances);
        self.findings.note(Fault { expression: Some(probed.expression.clone()), ..fault });
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Scalar::*;
    use super::*;

    #[rstest]
    #[case(Type::Scalar(Bool), "1", "0")]
    #[case(Type::Scalar(I8), "-128", "127")]
    #[case(Type::Scalar(U16), "1", "65534")]
    #[case(Type::Scalar(U64), "0", "18446744073709551615")]
    #[case(Type::Scalar(Enum), "2", "0")]
    #[case(Type::Scalar(Float), "-0.25", "0.00")]
    #[case(Type::BitFields(vec![(U32, 2)]), "3", "2")]
    #[case(Type::BitFields(vec![(I32, 2)]), "-2", "1")]
    fn a_new_value_fits_its_type(#[case] of_type: Type, #[case] old: &str, #[case] new: &str) {
        let scalar = of_type.parts()[0];
        assert_eq!(new_value(&Probed::new("v".into(), of_type, scalar), old).unwrap(), new);
    }
}
