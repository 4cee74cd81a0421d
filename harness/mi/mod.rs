//! GDB/MI as cuda-gdb really speaks it, which is not quite as its grammar says.

mod parse;
mod record;

pub use parse::Reader;
pub use record::{Fields, Record, Stream, Value};

/// `text` as one argument of a command, whatever it holds.
pub fn quote(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_.:/$[]".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c.is_ascii_control() => quoted.push_str(&format!("\\{:03o}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
