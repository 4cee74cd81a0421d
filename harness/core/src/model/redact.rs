//! Which parts of a run can hold private text.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cell, Reproducer, Run};
use crate::support::redact::{self, Redactor};
use crate::support::{Error, digest};

/// The keys whose values warpcheck makes up or looks up, or that the user has asked to publish.
const NOT_FREE_TEXT: [&str; 11] = [
    "set",
    "key",
    "scenario",
    "blocked_by",
    "transcript",
    "fingerprint",
    "loaded_files",
    "revision",
    "reused",
    "node",
    "explored",
];
/// The keys whose values are compared with those of the baseline and of other runs.
const COMPARED: [&str; 5] =
    ["snapshot", "snapshot_aliases", "failed_checks", "live_checks", "check"];
/// The keys whose value may be a single word of the user's, and is never one of a fixed set.
const QUOTING: [&str; 3] = ["expected", "seen", "evidence"];

/// What must be kept out of one run's results.
#[derive(Debug, Default)]
pub struct Secrets {
    common: Redactor,
    /// One scenario's variables must not change the text of another's sessions.
    of_scenarios: BTreeMap<String, Redactor>,
}

impl Secrets {
    /// `common` knows what is private in every scenario.
    pub fn new(common: Redactor, run: &Run) -> Self {
        let mut of_scenarios = BTreeMap::new();
        for (name, reproducer) in run.scenarios.iter().filter(|(_, it)| it.area.is_none()) {
            let mut redactor = common.clone();
            reproducer.add_secrets_to(&mut redactor);
            of_scenarios
                .extend(redactor.knows_more_than(&common).then(|| (name.clone(), redactor)));
        }
        Self { common, of_scenarios }
    }

    pub fn of_scenario(&self, name: &str) -> &Redactor {
        self.of_scenarios.get(name).unwrap_or(&self.common)
    }

    /// For a text that may come from any of the scenarios.
    pub fn text(&self, text: &str) -> String {
        let redactors = self.of_scenarios.values().chain([&self.common]);
        redactors.fold(text.to_owned(), |text, redactor| redactor.text(&text))
    }

    /// The log of a CI job is published too.
    pub fn redact_error(&self, error: Error) -> Error {
        let report = error.report();
        let redacted = self.text(&report);
        match error {
            _ if redacted == report => error,
            Error::Input { .. } => Error::input(redacted),
            Error::Trouble { what, advice, .. } => {
                Error::trouble(self.text(&what), self.text(&advice))
            }
            Error::Interrupted => error,
        }
    }

    pub fn redact_cell(&self, cell: &mut Cell) {
        let redactor = self.of_scenario(&cell.scenario);
        redact_value(cell, redactor, &|text| self.common.label(text));
    }

    /// Redacts all of `run` but its cells.
    pub fn redact_header(&self, run: &mut Run) {
        for (name, reproducer) in run.scenarios.iter_mut().filter(|(_, it)| it.area.is_none()) {
            reproducer.redact(self.of_scenario(name));
        }
        self.redact_notes(run);
        run.is_redacted = true;
    }

    pub fn redact_notes(&self, run: &mut Run) {
        run.notes.iter_mut().for_each(|note| *note = self.text(note));
    }
}

impl Run {
    /// Earlier releases stored variables, credentials and home folders. The run may come from
    /// another machine, so its home folders are told by their paths.
    pub(crate) fn redact_earlier(&mut self) -> Secrets {
        let mut common = Redactor::of_this_process();
        let keys = chain(&self.missing, self.unplanned.iter().map(|lost| &lost.cell));
        let stacks = chain(self.cells.iter().map(|cell| &cell.stack), keys.map(|key| &key.stack));
        let labels = stacks.unique().flat_map(|stack| stack.labels()).map(|(_, label)| label);
        let labels = labels.unique().map(redact::label).join("\n");
        let homes = redact::homes_in(&labels);
        let commands = self.scenarios.values().flat_map(Reproducer::commands).join("\n");
        chain(&homes, &redact::homes_in(&commands)).for_each(|home| common.add_home(home));
        let secrets = Secrets::new(common, self);

        // Labels that differ in the home folder alone must still differ.
        let label = |text: &str| match homes.len() {
            0 | 1 => secrets.common.label(text),
            _ => homes.iter().fold(redact::label(text), |text, home| {
                text.replace(home, &format!("~{}", digest::short(&digest::of_value(home))))
            }),
        };
        for cell in &mut self.cells {
            redact_value(cell, secrets.of_scenario(&cell.scenario), &label);
        }
        redact_value(&mut self.missing, &secrets.common, &label);
        redact_value(&mut self.unplanned, &secrets.common, &label);
        secrets.redact_header(self);
        secrets
    }
}

impl Reproducer {
    /// Tells `redactor` the scenario's variables, and the credentials in its commands.
    pub fn add_secrets_to(&self, redactor: &mut Redactor) {
        let variables = self.script.iter().filter_map(|line| assignment(line)).collect_vec();
        if !variables.is_empty() {
            let expressions = self.script.iter().filter(|line| holds_expression(line));
            self.sources.values().chain(expressions).for_each(|code| redactor.add_code(code));
        }
        for (name, value) in variables {
            redactor.add_variable(name, value);
        }
        // In an expression, `key=` and long names are code.
        let is_command = |line: &&String| {
            assignment(line).is_none() && !holds_expression(line) && !line.starts_with("# Expect")
        };
        self.commands().filter(is_command).for_each(|command| redactor.add_command(command));
        for source in self.sources.values() {
            redactor.add_source(source);
        }
    }

    fn commands(&self) -> impl Iterator<Item = &String> {
        chain!(&self.script, &self.build, [&self.debug])
    }

    fn redact(&mut self, redactor: &Redactor) {
        self.about = redactor.text(&self.about);
        for command in chain!(&mut self.script, &mut self.build, [&mut self.debug]) {
            *command = redactor.command(command);
        }
        for source in self.sources.values_mut() {
            *source = redact::in_free_text(source, |text| redactor.command(text));
        }
    }
}

fn holds_expression(line: &str) -> bool {
    let verbs = ["print ", "break ", "tbreak ", "frame ", "set var ", "set variable "];
    verbs.iter().any(|verb| line.starts_with(verb))
}

/// The variable that a line of a gdb script sets. gdb takes `set env` too, and a space for `=`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (setting, pair) = line.strip_prefix("set ")?.trim_start().split_once(' ')?;
    let (name, value) = pair.trim_start().split_once(['=', ' '])?;
    (setting.len() >= 3 && "environment".starts_with(setting))
        .then(|| (name, value.trim_start_matches(['=', ' ']).trim_end()))
}

/// Walks the value as it is stored, so that a field that is added later is redacted too.
fn redact_value<T>(value: &mut T, redactor: &Redactor, label: &dyn Fn(&str) -> String)
where
    T: Serialize + DeserializeOwned,
{
    let text = serde_json::to_string(value).expect("a part of a run is JSON");
    if redactor.may_find_in(&text) {
        let mut fields = serde_json::json!(value);
        redact_field("", &mut fields, redactor, label);
        *value = serde_json::from_value(fields).expect("only free texts were changed");
    }
}

fn redact_field(key: &str, value: &mut Value, redactor: &Redactor, label: &dyn Fn(&str) -> String) {
    let has_labels = matches!(key, "stack" | "facts");
    let is_compared = COMPARED.contains(&key);
    match value {
        _ if NOT_FREE_TEXT.contains(&key) => {}
        Value::String(text) if has_labels => *text = label(text),
        Value::String(text) if is_compared => *text = redactor.comparable(text),
        Value::String(text) => {
            let may_be_variant = text.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            if !may_be_variant || QUOTING.contains(&key) {
                *text = redactor.text(text);
            }
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| redact_field(key, item, redactor, label));
        }
        Value::Object(fields) => {
            for (inner, field) in fields {
                let key = if has_labels || is_compared { key } else { inner };
                redact_field(key, field, redactor, label);
            }
        }
        _ => {}
    }
}
