//! Reads a value again by a defect's workaround, in the session in which it was put in doubt.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use warpcheck_core::model::{Storage, ValueKind};

use super::survey::{FrameSurvey, variables_in};
use super::{Triggers, Workaround};
use crate::scenario::Resume;
use crate::session::{Debugger, Focus, SessionResult, Value};

/// As many characters as gdb itself prints of a text.
const TEXT_LIMIT: usize = 200;
/// How many definitions deep the operands of a definition are followed.
const DEFINITION_DEPTH: usize = 4;
const INSTRUCTION_LIMIT: usize = 200;

/// What a workaround gives in the place of an answer that was in doubt.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// As a right debugger would have printed it.
    pub value: String,
    /// An expression that has this value in the same frame, if there is one.
    pub expression: Option<String>,
    /// Whether the debugger computed it, so that it may be rounded otherwise than on the device.
    pub is_rounded: bool,
}

impl Reading {
    pub(super) fn of(value: &Value) -> Option<Self> {
        let value = value.printed().filter(|_| value.is_available())?.to_owned();
        Some(Self { value, expression: None, is_rounded: false })
    }
}

impl Debugger<'_> {
    /// Applies `workaround` to each of `reads`, which are expressions of the surveyed frame with the
    /// debugger's answers. There is no reading where it does not apply or gives no value, as for any
    /// workaround that needs the program to be run again.
    ///
    /// After one that moves the program, the survey is out of date and the breakpoints are disabled.
    pub fn read_again(
        &mut self,
        workaround: &Workaround,
        frame: &FrameSurvey,
        reads: &[(&str, &Value)],
        triggers: &dyn Triggers,
    ) -> SessionResult<Vec<Option<Reading>>> {
        self.off_the_record(|it| match (workaround, frame.focus) {
            (Workaround::Finish, Some(focus)) => it.read_after_finish(frame, focus, reads),
            (Workaround::StepThroughLine, Some(focus)) => it.read_through_line(frame, focus, reads),
            _ => {
                let read = |&(expression, answer): &(&str, &Value)| {
                    it.read_in_place(workaround, frame, expression, answer, triggers)
                };
                reads.iter().map(read).collect()
            }
        })
    }

    fn read_in_place(
        &mut self,
        workaround: &Workaround,
        frame: &FrameSurvey,
        expression: &str,
        answer: &Value,
        triggers: &dyn Triggers,
    ) -> SessionResult<Option<Reading>> {
        let other = match workaround {
            Workaround::Demangle => return self.demangled(answer),
            Workaround::TextAsArray => return self.text_as_array(expression, answer),
            Workaround::ReadAs(rewrite) => rewrite.apply(expression),
            Workaround::ThroughBase => self.through_base(expression, answer)?,
            Workaround::ThroughPointer => {
                let alias = |name: &str| frame.listing.as_ref()?.local(name)?.alias();
                let aliases =
                    variables_in(expression).into_iter().filter_map(|it| Some((it, alias(it)?)));
                Some(substituted(expression, &aliases.collect_vec()))
            }
            Workaround::EvaluateDefinition => {
                self.by_definitions(frame, expression, triggers, DEFINITION_DEPTH)?
            }
            _ => None,
        };
        let Some(other) = other.filter(|other| other != expression) else { return Ok(None) };
        let is_rounded = *workaround == Workaround::EvaluateDefinition
            && (other.contains("(float)") || other.contains("(double)"));
        let reading = Reading::of(&self.evaluate(&other)?);
        Ok(reading.map(|it| Reading { expression: Some(other), is_rounded, ..it }))
    }

    fn demangled(&mut self, answer: &Value) -> SessionResult<Option<Reading>> {
        static MANGLED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\b_ZN\w+E\b").expect("a constant pattern"));
        let Some(mut reading) = Reading::of(answer) else { return Ok(None) };
        let names = MANGLED.find_iter(&reading.value).map(|it| it.as_str().to_owned());
        for name in names.unique().collect_vec() {
            let Some(plain) = self.printed(&format!("demangle -l c++ -- {name}"))? else {
                return Ok(None);
            };
            reading.value = reading.value.replace(&name, plain.trim());
        }
        Ok(Some(reading))
    }

    /// One character at a time, since an array of a guessed length may reach past the memory's end.
    fn text_as_array(&mut self, pointer: &str, answer: &Value) -> SessionResult<Option<Reading>> {
        let address =
            answer.printed().and_then(|it| it.split_once(" \"").or(it.split_once(" <error")));
        let Some((address, _)) = address else { return Ok(None) };
        for length in 0..TEXT_LIMIT {
            match self.evaluate(&format!("(int) ({pointer})[{length}]"))?.printed() {
                Some("0") => {
                    let array = format!("*({pointer})@{}", length + 1);
                    let text = Reading::of(&self.evaluate(&array)?);
                    return Ok(
                        text.map(|it| Reading { value: format!("{address} {}", it.value), ..it })
                    );
                }
                Some(_) => {}
                None => break,
            }
        }
        Ok(None)
    }

    /// `expression` with the path to each inherited member that the debugger does not find in it.
    pub(super) fn through_base(
        &mut self,
        expression: &str,
        answer: &Value,
    ) -> SessionResult<Option<String>> {
        static MISSING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^(?:No symbol "|There is no member (?:or method )?named )(\w+)"#)
                .expect("a constant pattern")
        });
        let (mut expression, mut answer, mut is_changed) =
            (expression.to_owned(), answer.clone(), false);
        for _ in 0..expression.len() {
            let Value::Refused(error) = &answer else { break };
            let Some(missing) = MISSING.captures(error) else { break };
            let used = format!(r"((?:[\w\[\]]+(?:\.|->))*)\b{}\b", &missing[1]);
            let used = Regex::new(&used).expect("a word in a constant pattern");
            let Some(found) = used.captures(&expression) else { return Ok(None) };
            let owner = if found[1].is_empty() { "this->" } else { &found[1] };
            let object = match owner.strip_suffix("->") {
                Some(pointer) => format!("*{pointer}"),
                None => owner.trim_end_matches('.').to_owned(),
            };
            let whole = self.evaluate(&object)?;
            let Some(path) = whole.printed().and_then(|it| path_through_bases(it, &missing[1]))
            else {
                return Ok(None);
            };
            expression = used.replace(&expression, format!("{owner}{path}")).into_owned();
            (answer, is_changed) = (self.evaluate(&expression)?, true);
        }
        Ok(is_changed.then_some(expression))
    }

    /// `expression` with its definition in the place of each variable that cannot be trusted.
    fn by_definitions(
        &mut self,
        frame: &FrameSurvey,
        expression: &str,
        triggers: &dyn Triggers,
        depth: usize,
    ) -> SessionResult<Option<String>> {
        let mut definitions = Vec::new();
        for name in variables_in(expression) {
            let answer = self.evaluate(name)?;
            let read = self.circumstances_of_read(frame, name, &answer)?.remove(0);
            let local = frame.listing.as_ref().and_then(|listing| listing.local(name));
            // What is no local, such as the name of a type in a cast, speaks for itself.
            let is_trusted = (answer.is_available() || local.is_none() && read.storage.is_none())
                && triggers.suspicions(&read).iter().all(|it| !it.is_firm);
            if is_trusted {
                continue;
            }
            let Some(local) = local.filter(|_| depth > 0) else { return Ok(None) };
            let Some(definition) = local.definition(read.storage == Some(Storage::Register)) else {
                return Ok(None);
            };
            for operand in variables_in(definition.expression) {
                let storage = self.variable_type(operand)?.storage;
                let is_own = matches!(storage, Some(Storage::Register | Storage::Parameter));
                // Another function or thread may change what is in memory.
                let is_fixed = is_own || matches!(storage, None | Some(Storage::Constant));
                if !is_fixed || !definition.keeps(operand, is_own) {
                    return Ok(None);
                }
            }
            let Some(value) =
                self.by_definitions(frame, definition.expression, triggers, depth - 1)?
            else {
                return Ok(None);
            };
            let type_name = match read.kind {
                Some(ValueKind::Float) => "float",
                Some(ValueKind::Double) => "double",
                Some(ValueKind::Bool) => "bool",
                Some(ValueKind::Reference | ValueKind::Array | ValueKind::Struct) | None => {
                    return Ok(None);
                }
                Some(ValueKind::Pointer | ValueKind::Text) => {
                    definitions.push((name, value));
                    continue;
                }
                Some(_) => &local.type_name,
            };
            definitions.push((name, format!("({type_name}) ({value})")));
        }
        Ok(Some(substituted(expression, &definitions)))
    }

    fn read_after_finish(
        &mut self,
        frame: &FrameSurvey,
        focus: Focus,
        reads: &[(&str, &Value)],
    ) -> SessionResult<Vec<Option<Reading>>> {
        let before: Vec<_> = reads.iter().map(|(it, _)| self.variables_of(it)).try_collect()?;
        if !self.finish_to(frame, focus)? {
            return Ok(vec![None; reads.len()]);
        }
        let read = |((expression, answer), before): (&(&str, &Value), Vec<Value>)| {
            // The callee may have changed memory. If the variables themselves were right all along,
            // then so was the answer.
            let is_same = self.variables_of(expression)? == before;
            Ok(Reading::of(&if is_same { (*answer).clone() } else { self.evaluate(expression)? }))
        };
        reads.iter().zip(before).map(read).collect()
    }

    /// What unwinding gives for each variable of `expression`: its address, or else its register's value.
    pub(super) fn variables_of(&mut self, expression: &str) -> SessionResult<Vec<Value>> {
        let mut unwound = Vec::new();
        for name in variables_in(expression) {
            let storage = self.variable_type(name)?.storage;
            let mark = if storage == Some(Storage::Local) { "&" } else { "" };
            unwound.push(self.evaluate(&format!("{mark}{name}"))?);
        }
        Ok(unwound)
    }

    /// Whether the thread has come to stand where the call returns to, with that frame selected.
    fn finish_to(&mut self, frame: &FrameSurvey, focus: Focus) -> SessionResult<bool> {
        let outer = frame.frames.len() - frame.level;
        self.printed("disable")?;
        // Each `finish` leaves a frame, or at least code that was inlined.
        for _ in 0..2 * frame.level {
            self.select_frame(0)?;
            if !self.move_thread(Resume::Finish, focus)? {
                break;
            }
            let (frames, addresses) = self.frames_and_addresses()?;
            let Some(level) = frames.len().checked_sub(outer) else { break };
            if addresses[0] == frame.addresses[frame.level]
                && addresses[..=level].iter().all_equal()
            {
                let is_recursive =
                    level > 0 && frames[level - 1].function == frames[level].function;
                if !is_recursive {
                    return self.select_frame(level).map(|()| true);
                }
            }
        }
        Ok(false)
    }

    /// The last value that can be read while the thread is on the line, or has just left it.
    fn read_through_line(
        &mut self,
        frame: &FrameSurvey,
        focus: Focus,
        reads: &[(&str, &Value)],
    ) -> SessionResult<Vec<Option<Reading>>> {
        let mut readings = vec![None; reads.len()];
        let Some(listing) = frame.listing.as_ref().filter(|_| frame.level == 0) else {
            return Ok(readings);
        };
        self.printed("disable")?;
        for _ in 0..INSTRUCTION_LIMIT {
            if !self.move_thread(Resume::StepInstruction, focus)? {
                break;
            }
            let frames = self.frames()?;
            if frames.len() != frame.frames.len() || frames[0].function != frame.frames[0].function
            {
                break;
            }
            for ((expression, _), reading) in reads.iter().zip(&mut readings) {
                let is_kept = |name: &&str| !listing.line_assigns(name);
                // The line may store to memory that a larger expression reads.
                if variables_in(expression) == [*expression] && is_kept(expression) {
                    *reading = Reading::of(&self.evaluate(expression)?).or(reading.take());
                }
            }
            if frames[0] != frame.frames[0] {
                break;
            }
        }
        Ok(readings)
    }

    /// Whether the program has stopped quietly on the device, and the thread has the focus again.
    pub(super) fn move_thread(&mut self, how: Resume, focus: Focus) -> SessionResult<bool> {
        if self.connection.try_command(&format!("-exec-{how}"))?.is_err() {
            return Ok(false);
        }
        let stop = self.wait_for_stop()?;
        let is_quiet = stop.focus.is_some() && stop.signal.is_none();
        Ok(is_quiet && (stop.focus == Some(focus) || self.switch_focus(focus)? == Some(focus)))
    }
}

fn substituted(expression: &str, values: &[(&str, String)]) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\.|->|::)?\w+").expect("a constant pattern"));
    let put = |found: &Captures| match values.iter().find(|(name, _)| *name == &found[0]) {
        Some((_, value)) if &found[0] == expression => value.clone(),
        Some((_, value)) => format!("({value})"),
        None => found[0].to_owned(),
    };
    NAME.replace_all(expression, put).into_owned()
}

/// Such as `__b_4Wide.width`, from an object that is printed as `{__b_4Wide = {width = 2}, depth = 5}`.
fn path_through_bases(object: &str, member: &str) -> Option<String> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\w+) = (\{)?|\{|\}|"(\\.|[^"])*""#).expect("a constant pattern")
    });
    let mut path = Vec::new();
    for part in PART.captures_iter(object.strip_prefix('{')?) {
        let name = part.get(1).map_or("", |name| name.as_str());
        if name == member && !path.is_empty() && path.iter().all(|it: &&str| it.starts_with("__b_"))
        {
            return Some(format!("{}.{member}", path.join(".")));
        } else if part[0].ends_with('{') {
            path.push(name);
        } else if &part[0] == "}" {
            path.pop();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("width", Some("__b_4Flat.__b_4Wide.width"))]
    #[case("height", Some("__b_4Tall.height"))]
    #[case::not_inherited("depth", None)]
    #[case::of_a_member("x", None)]
    fn an_inherited_member_is_found_in_its_base(#[case] member: &str, #[case] path: Option<&str>) {
        let object = "{__b_4Flat = {__b_4Wide = {width = 2}, at = {x = 1}}, \
                      __b_4Tall = {marks = {1, 2}, height = 3}, depth = 5}";
        assert_eq!(path_through_bases(object, member).as_deref(), path);
    }

    #[test]
    fn only_variables_are_substituted() {
        let values = [("a", "i + 1".to_owned())];
        assert_eq!(
            substituted("2 * a + s.a + p->a + ab", &values),
            "2 * (i + 1) + s.a + p->a + ab"
        );
    }
}
