//! When a defect can strike any program, and whether some circumstances fit that.

use std::fmt::{self, Display, Formatter};

use itertools::{Itertools, chain};
use serde::de::IntoDeserializer;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};
use warpcheck_core::model::{Act, Circumstances, Fact, Storage, ValueKind};
use warpcheck_core::support::LazyRegex;
use warpcheck_session::session::{Suspicion, Triggers, Workaround};

use super::{Defect, Seen};

/// One way in which a defect shows. The three lists of conditions differ in what it means if a
/// condition is unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Trigger {
    /// Each must be known to hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Condition>,
    /// Each must hold. While one is unknown, the trigger raises no more than a doubt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only_if: Vec<Condition>,
    /// None may be known to hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless: Vec<Condition>,
    /// A pattern that must be found in the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<LazyRegex>,
    /// A pattern that must be found in the expression.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<LazyRegex>,
    /// A pattern that must be found in the name of the variable's type.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<LazyRegex>,
    /// The answers that the defect can give here. With none, the answer does not matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    /// A pattern that must be found in the answer. It gives the defect away, with no control.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub says: Option<LazyRegex>,
    /// The workarounds that cure it here, the surest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<Workaround>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sign {
    /// The answer is the defect's own message, or is known to be wrong just where the defect strikes.
    Shows,
    /// The defect could have spoilt the answer. Only a control can tell.
    Doubt,
}

/// A defect whose trigger fits.
#[derive(Clone, Debug)]
pub struct Fit<'a> {
    pub defect: &'a Defect,
    pub trigger: &'a Trigger,
    pub sign: Sign,
    /// The conditions of `only_if` that nobody has found out.
    pub unknown: Vec<&'a Condition>,
}

/// The best fit of each of `defects`, the surest first and else in their order. The caller chooses
/// the defects that cover its releases.
pub fn fitting<'a>(
    defects: impl IntoIterator<Item = &'a Defect>,
    circumstances: &Circumstances,
) -> Vec<Fit<'a>> {
    let doubtfulness = |fit: &Fit| (fit.sign, fit.unknown.len());
    let best = |defect: &'a Defect| {
        let fits = defect.triggers.iter().filter_map(|it| it.fit(defect, circumstances));
        fits.min_by_key(doubtfulness)
    };
    defects.into_iter().filter_map(best).sorted_by_key(doubtfulness).collect()
}

/// The defects of one stack, as a session asks about them.
#[derive(Clone, Debug, Default)]
pub struct Covering<'a>(pub Vec<&'a Defect>);

impl Triggers for Covering<'_> {
    fn suspicions(&self, circumstances: &Circumstances) -> Vec<Suspicion> {
        let suspicion = |fit: Fit| Suspicion {
            defect: fit.defect.id.clone(),
            is_firm: fit.sign == Sign::Shows || fit.unknown.is_empty(),
            workarounds: fit.trigger.controls.clone(),
        };
        fitting(self.0.iter().copied(), circumstances).into_iter().map(suspicion).collect()
    }
}

impl Trigger {
    fn fit<'a>(&'a self, defect: &'a Defect, at: &Circumstances) -> Option<Fit<'a>> {
        let is = |holds: bool| move |condition: &Condition| condition.holds(at) == Some(holds);
        let is_found = |pattern: &Option<LazyRegex>, text: &Option<String>| {
            pattern.as_ref().is_none_or(|it| text.as_ref().is_some_and(|text| it.is_match(text)))
        };
        let can_be_seen = |answer: &String| self.seen.iter().any(|seen| seen.fits(answer));
        let fits = at.is_wrong != Some(false)
            && self.when.iter().all(is(true))
            && !self.only_if.iter().any(is(false))
            && !self.unless.iter().any(is(true))
            && is_found(&self.command, &at.command)
            && is_found(&self.expression, &at.expression)
            && is_found(&self.type_name, &at.type_name)
            && is_found(&self.says, &at.answer)
            && (self.seen.is_empty() || at.answer.as_ref().is_none_or(can_be_seen));
        fits.then(|| {
            let unknown = self.only_if.iter().filter(|it| it.holds(at).is_none()).collect_vec();
            let is_proven = at.is_wrong == Some(true)
                && unknown.is_empty()
                && (self.seen.is_empty() || at.answer.is_some());
            let sign = if self.says.is_some() || is_proven { Sign::Shows } else { Sign::Doubt };
            Fit { defect, trigger: self, sign, unknown }
        })
    }
}

/// Words such as `caller`, `int64 | double` or `not core-dump`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    text: String,
    is_negated: bool,
    any_of: Vec<Term>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged)]
enum Term {
    Act(Act),
    Kind(ValueKind),
    Storage(Storage),
    Fact(Fact),
}

impl Term {
    fn holds(self, at: &Circumstances) -> Option<bool> {
        match self {
            Self::Act(act) => at.act.map(|it| it == act),
            Self::Kind(kind) => at.kind.map(|it| it == kind),
            Self::Storage(storage) => at.storage.map(|it| it == storage),
            Self::Fact(fact) => at.holds(fact),
        }
    }
}

impl Condition {
    /// `None` means that it is unknown.
    pub fn holds(&self, at: &Circumstances) -> Option<bool> {
        let mut is_known = true;
        for term in &self.any_of {
            match term.holds(at) {
                Some(true) => return Some(!self.is_negated),
                Some(false) => {}
                None => is_known = false,
            }
        }
        is_known.then_some(self.is_negated)
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let negated = text.strip_prefix("not ");
        let term = |word: &str| {
            let deserializer: StrDeserializer<Error> = word.trim().into_deserializer();
            Term::deserialize(deserializer).map_err(|_| format!("`{word}` is no circumstance"))
        };
        let any_of = negated.unwrap_or(&text).split('|').map(term).try_collect()?;
        Ok(Self { is_negated: negated.is_some(), any_of, text })
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        condition.text
    }
}

/// Such as "the variable is a 64-bit integer or a `double`".
impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let words = |term: &Term| match term {
            Term::Act(act) => act.to_string(),
            Term::Kind(kind) => kind.to_string(),
            Term::Storage(storage) => storage.to_string(),
            Term::Fact(fact) => fact.to_string(),
        };
        let start = match (self.any_of[0], self.is_negated) {
            (Term::Kind(_) | Term::Storage(_), false) => "the variable is ",
            (Term::Kind(_) | Term::Storage(_), true) => "the variable is not ",
            (_, false) => "",
            (_, true) => "it is not so that ",
        };
        write!(f, "{start}{}", alternatives(self.any_of.iter().map(words)))
    }
}

/// `a, b or c`.
fn alternatives(items: impl IntoIterator<Item = impl Display>) -> String {
    match &items.into_iter().collect_vec()[..] {
        [first @ .., last] if !first.is_empty() => {
            format!("{} or {last}", first.iter().format(", "))
        }
        one => one.iter().join(""),
    }
}

/// Clauses that follow the word "when".
impl Display for Trigger {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let patterns = [
            ("command", &self.command),
            ("expression", &self.expression),
            ("type", &self.type_name),
            ("answer", &self.says),
        ];
        let patterns = patterns.into_iter().filter_map(|(what, pattern)| {
            Some(format!("the {what} matches `{}`", pattern.as_ref()?))
        });
        let seen =
            (!self.seen.is_empty()).then(|| format!("the answer is {}", alternatives(&self.seen)));
        let conditions = chain(&self.when, &self.only_if).map(Condition::to_string);
        write!(f, "{}", conditions.chain(patterns).chain(seen).format("; "))?;
        if self.unless.is_empty() {
            return Ok(());
        }
        write!(f, ". Not if {}", self.unless.iter().format("; nor if "))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Sign::*;
    use super::*;
    use crate::defects::all;

    /// The fits among the defects of cuda-gdb and nvcc 13.0, for circumstances that are given in TOML.
    fn fits(keys: &str) -> Vec<(&'static str, Sign)> {
        let release = "13.0".parse().unwrap();
        let defects = all().iter().filter(|it| it.coverage(&release).is_covered());
        let at: Circumstances = toml::from_str(&keys.replace("; ", "\n")).unwrap();
        fitting(defects, &at).iter().map(|fit| (fit.defect.id.as_str(), fit.sign)).collect()
    }

    const WIDE: &str = "wide-caller-values-wrong";

    #[rstest]
    #[case::no_truth("kind = 'double'; answer = '6'", Some(Doubt))]
    #[case::known_to_be_wrong("kind = 'double'; answer = '6'; is_wrong = true", Some(Shows))]
    #[case::known_to_be_right("kind = 'double'; answer = '6'; is_wrong = false", None)]
    #[case::of_unknown_type("answer = '6'; is_wrong = true", Some(Doubt))]
    #[case::of_another_type("kind = 'int32'; answer = '6'; is_wrong = true", None)]
    #[case::in_memory("kind = 'double'; storage = 'local'; answer = '6'", None)]
    #[case::another_answer("kind = 'double'; answer = 'No registers.'; is_wrong = true", None)]
    #[case::no_answer("kind = 'double'; is_wrong = true", Some(Doubt))]
    fn a_callers_value_shows_a_defect_only_if_all_is_known(
        #[case] keys: &str,
        #[case] sign: Option<Sign>,
    ) {
        let fits = fits(&format!("act = 'read'; facts.device = true; facts.caller = true; {keys}"));
        assert_eq!(fits.iter().find(|(id, _)| *id == WIDE).map(|(_, sign)| *sign), sign);
    }

    #[rstest]
    #[case::nothing_is_known("")]
    #[case::in_a_log("act = 'read'; facts.device = true; expression = 'i'; answer = '5'")]
    #[case::on_the_host("act = 'read'; kind = 'bool'; facts.device = false; answer = 'true'")]
    #[case::a_plain_stop("act = 'resume'; facts.device = true; facts.mi = true")]
    #[case::a_plain_stack("act = 'backtrace'; facts.device = true")]
    #[case::a_plain_integer(
        "act = 'read'; kind = 'int32'; storage = 'register'; answer = '5'; is_wrong = true; \
         facts = { device = true, caller = false, shadowing = false }"
    )]
    fn what_is_ordinary_fits_nothing(#[case] keys: &str) {
        assert_eq!(fits(keys), []);
    }

    #[rstest]
    #[case("bool", "assignment-lost", Some("bool-wrong-at-first-use"))]
    #[case("int16", "other-variable-changed", Some("variables-share-register"))]
    #[case::a_lost_number("int32", "assignment-lost", None)]
    #[case::a_member_has_no_register("struct", "other-variable-changed", None)]
    fn a_wrong_assignment_is_known_only_by_what_became_of_it(
        #[case] kind: &str,
        #[case] fact: &str,
        #[case] defect: Option<&str>,
    ) {
        let facts = ["assignment-lost", "other-variable-changed"]
            .map(|it| format!("facts.{it} = {}", it == fact))
            .join("; ");
        let keys = format!("act = 'assign'; kind = '{kind}'; is_wrong = true; facts.device = true");
        let shown =
            fits(&format!("{keys}; {facts}")).into_iter().filter(|(_, sign)| *sign == Shows);
        assert_eq!(shown.map(|(id, _)| id).collect_vec(), Vec::from_iter(defect));
    }

    #[test]
    fn a_defects_own_message_shows_it_with_no_truth() {
        let fits = fits("act = 'read'; answer = '_ZN4Mode6jacobiE'");
        assert_eq!(fits, [("scoped-enums-mangled", Shows)]);
    }

    #[rstest]
    #[case("caller | crash", Some(true))]
    #[case("not caller", Some(false))]
    #[case("device | crash", None)]
    #[case("not crash", None)]
    #[case("not device", Some(true))]
    fn an_unknown_fact_is_neither_true_nor_false(#[case] text: &str, #[case] holds: Option<bool>) {
        let at = Circumstances::default().with(Fact::Caller, true).with(Fact::Device, false);
        assert_eq!(Condition::try_from(text.to_owned()).unwrap().holds(&at), holds);
    }

    #[test]
    fn every_defect_has_a_trigger_whose_patterns_compile() {
        for defect in all() {
            assert!(!defect.triggers.is_empty(), "{}", defect.id);
            for Trigger { command, expression, type_name, says, seen, controls, .. } in
                &defect.triggers
            {
                for control in controls {
                    if let Workaround::ReadAs(rewrite) | Workaround::AssignAs(rewrite) = control {
                        assert_eq!(rewrite.apply(""), None, "{}", defect.id);
                    }
                }
                let mut patterns = [command, expression, type_name, says].into_iter().flatten();
                assert!(!patterns.any(|it| it.is_match("")), "{}", defect.id);
                assert!(!seen.iter().any(|it| it.fits("any other answer")), "{}", defect.id);
            }
        }
    }
}
