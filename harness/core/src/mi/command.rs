//! Writing GDB/MI commands.

/// Quotes `text` so that it is one argument of an MI command, whatever it holds.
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

/// The MI command that runs `command` as if it were typed at the console.
pub fn console(command: &str) -> String {
    format!("-interpreter-exec console {}", quote(command))
}
