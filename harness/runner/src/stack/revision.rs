//! A user's side of a cell, and the tools' side. The fingerprint holds both in one hash, and so
//! cannot tell which of them has changed.

use serde_json::{Value, json};
use warpcheck_core::model::{Facts, Revision};
use warpcheck_core::support::{Result, digest};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::Launch;

use super::fingerprint;
use super::not_run::NotRun;
use super::open_stack::OpenStack;

/// A built-in scenario has none, since it is known to be right.
pub fn of(
    open: &mut OpenStack,
    scenario: &Scenario,
    launch: &Launch,
    facts: &Facts,
) -> Result<Option<Revision>> {
    if scenario.is_built_in() {
        return Ok(None);
    }
    let written = (&scenario.name, &scenario.files.document.text, &scenario.files.sources);
    let program = of_program(open, scenario, launch)?;
    let named_files = fingerprint::of_named_files(open, scenario)?;
    Ok(Some(Revision {
        scenario: short_digest(&json!([written, program, named_files])),
        tools: Some(short_digest(&of_tools(open, facts)?)),
    }))
}

fn short_digest(value: &Value) -> String {
    digest::short(&digest::of_value(value)).to_owned()
}

/// What the program is made from and reads, without anything that a toolkit adds.
fn of_program(open: &OpenStack, scenario: &Scenario, launch: &Launch) -> Result<Value> {
    let program = open.subject.program(scenario).map_err(NotRun::into_error)?;
    Ok(json!([program.users_digest, open.own_tools.python_digest(launch)]))
}

/// The parts that a cause can name. The image and the variables are the user's to change.
fn of_tools(open: &mut OpenStack, facts: &Facts) -> Result<Value> {
    let subject = open.subject;
    let installed = subject.artifacts.debugger.as_ref().and_then(|it| it.installed.as_ref());
    let wrapper = installed.map(|path| fingerprint::hash(open, path)).transpose()?;
    Ok(json!([
        [&facts.debugger_version, &facts.debugger_sha256, &wrapper],
        [&facts.sanitizer_version, &facts.sanitizer_digest],
        [&facts.toolkit_version, &facts.driver_version, &facts.module_version, &facts.gpu_model],
        subject.artifacts.driver.as_ref().map(|driver| &driver.tree.digest),
        subject.stack.key.condition,
    ]))
}
