//! What the source tells of the line at which a frame stands, and the debugger does not.

use itertools::Itertools;
use warpcheck_core::support::files;
use warpcheck_session::scenario::Frame;

/// The text of a function, up to and with the line at which it stands.
pub struct FunctionSoFar {
    earlier: Vec<String>,
    current: String,
}

impl FunctionSoFar {
    /// There is none if the frame's source is not on this machine.
    pub fn of(frame: &Frame) -> Option<Self> {
        Self::read(frame.path.as_deref()?, frame.at.as_ref()?.line)
    }

    pub fn read(path: &str, line: u32) -> Option<Self> {
        Self::new(&files::read_text(path.into()).ok()?, line)
    }

    fn new(source: &str, line: u32) -> Option<Self> {
        let mut lines = source.lines().take(line as usize).collect_vec();
        let is_there = lines.len() == line as usize;
        let current = lines.pop().filter(|_| is_there)?.into();
        let earlier = lines.into_iter().rev().take_while(|text| !text.starts_with('}'));
        Some(Self { earlier: earlier.map(String::from).collect(), current })
    }

    /// gdb lists a local before its line has run, with whatever its place happens to hold.
    pub fn has_passed(&self, name: &str) -> bool {
        let code = self.earlier.iter().filter_map(|text| text.split("//").next());
        code.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).contains(&name)
    }

    pub fn is_at_closing_brace(&self) -> bool {
        self.current.starts_with('}')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_has_no_value_until_its_line_has_run() {
        let source = "void f() {\n  int b;\n}\nvoid g() {\n  int a = 1; // b\n  int b = a;\n}\n";
        let at = |line| FunctionSoFar::new(source, line);
        let has_passed = |(line, name)| at(line).unwrap().has_passed(name);
        assert_eq!(
            [(5, "a"), (6, "a"), (6, "b"), (7, "b")].map(has_passed),
            [false, true, false, true]
        );
        assert_eq!(
            [6, 7, 8].map(|it| at(it).map(|it| it.is_at_closing_brace())),
            [Some(false), Some(true), None]
        );
    }
}
