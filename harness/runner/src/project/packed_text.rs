//! The user's texts as a bundle holds them.
//!
//! A scenario must run from the bundle as it is written, so its text is taken whole, and the user is
//! told what that includes. The config needs no credential and no home folder on another machine.

use itertools::Itertools;
use toml::{Table, Value};
use warpcheck_core::config::Axes;
use warpcheck_core::progress;
use warpcheck_core::support::redact::{self, Redactor};
use warpcheck_core::support::{Document, Error, Result, text};
use warpcheck_session::scenario::{Files, Scenario};

/// The config without its comments, and without the build arguments that hold a secret.
pub fn config(document: &Document) -> Result<Document> {
    let mut config: Table = document.text.parse().map_err(Error::input_from)?;
    let is_build_args = |key: &str| key.replace('_', "-").eq_ignore_ascii_case("build-args");
    for (_, arguments) in config.iter_mut().filter(|(key, _)| is_build_args(key)) {
        arguments.as_table_mut().into_iter().for_each(drop_secret_arguments);
    }
    let mut config = Value::Table(config);
    redact_strings(&mut config);
    let text = toml::to_string(&config).map_err(Error::input_from)?;
    Ok(Document { name: redact::label(&document.name), text })
}

fn drop_secret_arguments(arguments: &mut Table) {
    arguments.retain(|name, value| {
        let is_secret = redact::holds_credential(&format!("--build-arg={name}={value}"));
        if is_secret {
            progress::notice(format_args!(
                "Left out of the bundle: the build argument {name}, which holds a secret. Give the \
                 runner a --config that has it."
            ));
        }
        !is_secret
    });
}

fn redact_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact::label(text),
        Value::Array(items) => items.iter_mut().for_each(redact_strings),
        Value::Table(fields) => fields.iter_mut().for_each(|(_, field)| redact_strings(field)),
        _ => {}
    }
}

pub fn axes(axes: &Axes) -> Axes {
    let mut axes = axes.clone();
    for labels in [&mut axes.drivers, &mut axes.toolkits, &mut axes.debuggers, &mut axes.images] {
        labels.iter_mut().for_each(|label| *label = redact::label(label));
    }
    axes
}

pub fn baseline(document: &Document) -> Document {
    let text = Redactor::of_this_process().for_reader(&document.text);
    Document { name: redact::label(&document.name), text }
}

pub fn scenario(scenario: &Scenario) -> Files {
    if !scenario.is_built_in() {
        say_what_is_taken(scenario);
    }
    let mut files = Files::clone(&scenario.files);
    files.document.name = redact::label(&files.document.name);
    files
}

fn say_what_is_taken(scenario: &Scenario) {
    let reproducer = Scenario { env: Default::default(), ..scenario.clone() }.reproducer();
    let mut found = Redactor::default();
    reproducer.add_secrets_to(&mut found);
    let variables = text::some_of(scenario.env.keys(), 10);
    let taken = [
        (!variables.is_empty()).then(|| format!("the values of {variables}")),
        found.knows_more_than(&Redactor::default()).then(|| "the credentials in its text".into()),
    ];
    let taken = taken.into_iter().flatten().join(", and ");
    if !taken.is_empty() {
        let name = &scenario.name;
        progress::notice(format_args!("The bundle holds {name} as it is written, with {taken}."));
    }
}
