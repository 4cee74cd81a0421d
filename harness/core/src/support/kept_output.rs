//! What is kept of a process's output, on this machine or in a sandbox. Its first error is near the
//! start and its result at the end, so a long output loses its middle.

use std::collections::VecDeque;
use std::io::{self, Write};

/// How many bytes are kept at each end.
const LIMIT: usize = 64 << 10;

#[derive(Default)]
pub struct KeptOutput {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
}

impl KeptOutput {
    pub fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(LIMIT - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(LIMIT);
        self.end.drain(..excess);
        self.left_out += excess;
    }

    pub fn into_text(self) -> String {
        let Self { mut start, end, left_out } = self;
        if left_out > 0 {
            start.extend(format!("\n[{left_out} bytes are left out]\n").bytes());
        }
        start.extend(end);
        String::from_utf8_lossy(&start).into_owned()
    }
}

impl Write for KeptOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(text: &str) -> String {
        let mut output = KeptOutput::default();
        text.as_bytes().chunks(1001).for_each(|chunk| output.push(chunk));
        output.into_text()
    }

    #[test]
    fn only_a_long_output_loses_its_middle() {
        let whole = format!("a{}z", "é".repeat(LIMIT - 1));
        assert_eq!(kept(&whole), whole);
        let (start, end) = ("a".repeat(LIMIT), "z".repeat(LIMIT));
        assert_eq!(
            kept(&format!("{start}middle{end}")),
            format!("{start}\n[6 bytes are left out]\n{end}")
        );
    }
}
