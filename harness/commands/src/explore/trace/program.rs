//! The scenario for a program that the user names on the command line.

use std::sync::Arc;

use itertools::Itertools;
use toml_edit::Array;
use warpcheck_core::support::{Document, Result};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::Launch;

use super::session::TraceSession;
use crate::record::scenario::program_keys;

const NAME: &str = "program";

/// A sandbox gets the same files as for a scenario that `record` writes.
pub fn scenario(own: &Launch, session: TraceSession) -> Result<Scenario> {
    let here = own.folder.as_deref().unwrap_or(".".into());
    let keys = if session.in_place.is_some() {
        vec![("program", own.program.as_str().into()), ("args", Array::from_iter(&own.args).into())]
    } else {
        program_keys(here, here, own, (&[], &[]))
    };
    let keys = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).join("");
    // A file must have a step that proves something. The session takes the place of these.
    let steps = "[{ run = true, stops = { on = 'device' } }, { print = 'i', is = 0 }]";
    let document =
        Document { name: format!("{NAME}.toml"), text: format!("{keys}steps = {steps}\n") };
    Ok(Scenario {
        about: "Step through a kernel, and hold each reading against a second one".into(),
        needs_gpu: !session.is_on_host,
        is_exclusive: true,
        proof: None,
        steps: Vec::new(),
        session: Arc::new(session),
        ..Scenario::parse(document, &|name| Err(format!("there is no file {name}")))?
    })
}
