//! Confirms that a value which passed its check came from the device.

use super::debugger::Debugger;
use super::failure::SessionResult;
use crate::scenario::{Action, BUILT_IN, names_read};

/// The heading in the transcript, and the id of the check.
pub const PROOF: &str = "proof of device code";

/// Why the value that `action` has just read does not prove device code, or `None` if it does.
pub fn flaw(debugger: &mut Debugger, action: &Action) -> SessionResult<Option<String>> {
    if debugger.focus()?.is_none() {
        return Ok(Some("the focus on the host".into()));
    }
    let Action::Print { expression, .. } = action else { return Ok(None) };
    let locals = debugger.variable_names()?;
    for name in names_read(expression) {
        let is_of_thread = BUILT_IN.contains(&name) || locals.iter().any(|local| local == name);
        if is_of_thread || debugger.type_of(name)?.is_some_and(|it| is_in_device_memory(&it)) {
            return Ok(None);
        }
    }
    Ok(Some(format!("no variable of the device in `{expression}`")))
}

/// cuda-gdb puts the address space into a device variable's type, as in `@global int`. The type of
/// a function may name the spaces of its parameters.
fn is_in_device_memory(type_name: &str) -> bool {
    type_name.contains('@') && !type_name.trim_end().ends_with(')')
}
