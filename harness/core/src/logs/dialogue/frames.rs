//! The frames of the thread in focus, and their variables, as far as the log shows them.

use std::collections::BTreeMap;

use super::{pattern, value};
use crate::mi::types;
use crate::model::{Circumstances, Fact, Storage, ValueKind};

/// Deeper frames, and further names in one frame, are not followed.
const LIMIT: usize = 128;

#[derive(Default)]
pub struct Frames {
    frames: BTreeMap<usize, Frame>,
    level: usize,
    /// Whether the stop is that of a failed assert.
    pub is_at_assert: bool,
}

#[derive(Default)]
struct Frame {
    /// Whether the frame within it is a call that was inlined into it.
    is_around_inlined: bool,
    is_kernel: bool,
    /// `None` until the frame's line was seen.
    is_method: Option<bool>,
    /// The line of source at which it stands.
    source: String,
    variables: BTreeMap<String, Variable>,
}

#[derive(Clone, Copy, Default)]
struct Variable {
    kind: Option<ValueKind>,
    storage: Option<Storage>,
}

impl Frames {
    pub fn level(&self) -> usize {
        self.level
    }

    pub fn select(&mut self, level: usize) {
        self.level = level;
    }

    /// The thread is in another call, so what is known of its frames no longer holds.
    pub fn forget(&mut self) {
        *self = Self { is_at_assert: self.is_at_assert, ..Self::default() };
    }

    fn frame(&mut self, level: usize) -> &mut Frame {
        self.frames.entry(level.min(LIMIT)).or_default()
    }

    pub fn add(&mut self, level: usize, function: &str, is_kernel: bool, is_around_inlined: bool) {
        self.is_at_assert |= function.contains("__assert");
        let frame = self.frame(level);
        (frame.is_kernel, frame.is_around_inlined) = (is_kernel, is_around_inlined);
        frame.is_method = Some(function.contains("::"));
    }

    pub fn add_argument(&mut self, level: usize, name: &str, kind: Option<ValueKind>) {
        let storage = self.frame(level).is_kernel.then_some(Storage::Parameter);
        self.learn(level, name, Variable { kind, storage });
    }

    pub fn add_type(&mut self, name: &str, type_name: &str) {
        let (kind, storage) = (types::kind(type_name), types::storage(type_name));
        self.learn(self.level, name, Variable { kind, storage });
    }

    /// Takes the declarations from a line of source. If `is_current`, the selected frame stands there.
    pub fn add_source(&mut self, text: &str, is_current: bool) {
        let declaration = pattern!(
            r"(?:^|[(,;{])\s*((?:[A-Za-z_][A-Za-z0-9_]* +)+[*&]*) *([A-Za-z_][A-Za-z0-9_]*) *(\[|[=;)])"
        );
        for (_, [type_name, name, end]) in declaration.captures_iter(text).map(|it| it.extract()) {
            let kind = types::kind(&format!("{type_name}{end}"));
            let storage = type_name.contains("__shared__").then_some(Storage::Shared);
            if types::kind(type_name).is_some() {
                self.learn(self.level, name, Variable { kind, storage });
            }
        }
        if is_current {
            text.clone_into(&mut self.frame(self.level).source);
        }
    }

    fn learn(&mut self, level: usize, name: &str, new: Variable) {
        let variables = &mut self.frame(level).variables;
        if variables.len() < LIMIT {
            let known = variables.entry(name.to_owned()).or_default();
            *known =
                Variable { kind: new.kind.or(known.kind), storage: new.storage.or(known.storage) };
        }
    }

    /// Whether the frame's line of source reads `name`, and whether it has yet to assign it.
    pub fn use_of(&self, level: usize, name: &str) -> (bool, bool) {
        let source = self.frames.get(&level).map_or("", |frame| &frame.source);
        let code = source.split("//").next().unwrap_or_default();
        let is_part = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
        let uses = code.match_indices(name).filter(|_| !name.is_empty()).filter_map(|(at, _)| {
            let after = &code[at + name.len()..];
            let is_whole = !code[..at].ends_with(is_part) && !code[..at].ends_with("->");
            (is_whole && !after.starts_with(|it: char| it != '.' && is_part(it))).then_some(after)
        });
        let is_assigned = |after: &str| pattern!(r"^ *=[^=]").is_match(after);
        let (assigned, read): (Vec<_>, Vec<_>) = uses.partition(|after| is_assigned(after));
        (!read.is_empty(), read.is_empty() && !assigned.is_empty())
    }

    /// Unless the log `shows_addresses`, no inlined call can be told from a real one.
    pub fn add_facts(
        &self,
        level: usize,
        shows_addresses: bool,
        at: Circumstances,
    ) -> Circumstances {
        let is_inlined = |level| {
            shows_addresses && self.frames.get(&level).is_some_and(|it| it.is_around_inlined)
        };
        let own_call = (1..=level.min(LIMIT)).rfind(|level| !is_inlined(*level));
        let has_inlined_callee = own_call.is_some_and(|call| (1..call).any(is_inlined));
        at.with(Fact::Caller, own_call.is_some())
            .with(Fact::AroundInlined, is_inlined(level))
            .with(Fact::InlinedCallee, has_inlined_callee.then_some(true))
            .with(Fact::AboveAssert, self.is_at_assert && own_call.is_some())
    }

    /// Adds what is known of the variable with which the expression starts. `shown` is the value
    /// of the whole expression, in its natural format.
    pub fn describe(&mut self, level: usize, at: &mut Circumstances, shown: Option<&str>) {
        let expression = at.expression.as_deref().unwrap_or("unknown");
        let Some([stars, name, next]) = start_of(expression) else { return };
        let is_plain = stars.is_empty() && next.is_empty();
        let shown = shown.filter(|_| is_plain);
        let mut variable = Variable {
            kind: match next {
                "->" => Some(ValueKind::Pointer),
                "" | "@" if !stars.is_empty() => Some(ValueKind::Pointer),
                _ if next.ends_with("->") => Some(ValueKind::Struct),
                _ => shown.and_then(value::kind_of_value),
            },
            storage: shown
                .and_then(|it| types::storage(it.strip_prefix('(')?.rsplit_once(") ")?.0)),
        };
        let frame = self.frames.get(&level);
        let known = frame.and_then(|frame| frame.variables.get(name)).copied().unwrap_or_default();
        let is_method = frame.and_then(|frame| frame.is_method);
        variable = Variable {
            kind: known.kind.or(variable.kind),
            storage: known.storage.or(variable.storage),
        };
        if ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"].contains(&name)
            || name.starts_with('$')
        {
            // These are in no frame, so no unwinding can spoil them.
            variable = Variable { kind: Some(ValueKind::Int32), storage: Some(Storage::Constant) };
        } else if at.expression.is_some() {
            self.learn(level, name, variable);
        }
        (at.kind, at.storage) = (variable.kind, variable.storage);
        let is_no_bool = shown.is_some_and(|it| it.parse::<i64>().is_ok());
        at.is_wrong = (at.kind == Some(ValueKind::Bool) && is_no_bool).then_some(true);
        if is_plain && is_method == Some(false) {
            at.facts.insert(Fact::Inherited, false);
        }
    }
}

/// The stars before the first name of `expression`, that name, and what comes next.
fn start_of(expression: &str) -> Option<[&str; 3]> {
    // Most expressions are one name, and a search for groups is slow.
    if pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(expression) {
        return Some(["", expression, ""]);
    }
    let start = pattern!(r"^(\**) *(\$?[A-Za-z_][A-Za-z0-9_]*) *(->|\.[A-Za-z0-9_]+->|.?)");
    Some(start.captures(expression)?.extract().1)
}
