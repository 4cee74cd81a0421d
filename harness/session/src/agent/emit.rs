//! The agent's output.

use std::io::{self, Write};

use super::Event;

/// Sends an event to the harness. If the harness is gone, the input closes and the agent ends.
pub fn emit(event: &Event) {
    let mut line = serde_json::to_vec(event).expect("events are plain data");
    line.push(b'\n');
    io::stdout().lock().write_all(&line).ok();
}
