//! Splits a log into lines, and removes what terminals, mail programs, CI systems and MI add.

use std::io::{self, BufRead, BufReader, Read};

use crate::support::files;
use memchr::{memchr, memchr2_iter};

/// A longer line is taken in pieces, as if it had been wrapped.
pub const MAX_LINE: usize = 4096;
/// The mark of the program's own output in a warpcheck transcript.
pub const PROGRAM_OUTPUT: u8 = b'|';

const ESCAPE: u8 = 0x1b;

/// Calls `take` with each line of `input` and its number. A carriage return ends a line too, but
/// is not counted.
pub fn each(input: impl Read, mut take: impl FnMut(&[u8], usize)) -> io::Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, files::decoded(input));
    let (mut partial, mut number) = (Vec::new(), 1);
    loop {
        let chunk = input.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            take(&partial, number);
            return Ok(());
        }
        let mut start = 0;
        for end in memchr2_iter(b'\n', b'\r', chunk) {
            if partial.is_empty() {
                take(&chunk[start..end], number);
            } else {
                partial.extend(&chunk[start..end]);
                take(&std::mem::take(&mut partial), number);
            }
            number += usize::from(chunk[end] == b'\n');
            start = end + 1;
        }
        partial.extend(&chunk[start..]);
        if partial.len() > MAX_LINE {
            take(&std::mem::take(&mut partial), number);
        }
        input.consume(length);
    }
}

/// Appends `line` to `text`, without its escapes and prefixes and with a line end.
pub fn append_cleaned(line: &[u8], text: &mut Vec<u8>) {
    // A column of numbers can have tens of millions of lines, and needs no cleaning.
    if line.iter().all(u8::is_ascii_digit) {
        end_line(text);
        return text.extend(line.iter().chain(b"\n"));
    }
    let cleaned;
    let mut line = line;
    if line.iter().fold(false, |found, byte| found | matches!(*byte, ESCAPE | 0 | b'^' | 0xc2)) {
        cleaned = without_escapes(line);
        line = &cleaned;
    }
    if let Some((mark, rest)) = transcript_line(line) {
        line = rest;
        if mark == PROGRAM_OUTPUT {
            end_line(text);
            text.push(PROGRAM_OUTPUT);
            text.extend(line);
            return text.push(b'\n');
        }
    }
    line = without_prefixes(line);
    if let [b'~' | b'&' | b'@', b'"', string @ ..] = line {
        // One message can span several records, so only its own `\n` ends a line.
        return unescape(string.trim_ascii_end(), text);
    }
    end_line(text);
    text.extend(line);
    text.push(b'\n');
}

fn end_line(text: &mut Vec<u8>) {
    if text.last().is_some_and(|last| *last != b'\n') {
        text.push(b'\n');
    }
}

/// Drops colour codes, also as `cat -v` shows them, and the zero bytes of unmarked UTF-16.
/// A web page's no-break spaces become plain ones.
fn without_escapes(mut line: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(line.len());
    loop {
        line = match line {
            [] | [b'^', b'M'] => return kept,
            [ESCAPE, b'[', code @ ..] | [b'^', b'[', b'[', code @ ..] => {
                let parameters = code.iter().take_while(|byte| (0x20..0x40).contains(*byte));
                code.get(parameters.count() + 1..).unwrap_or_default()
            }
            [ESCAPE, b'(', _, rest @ ..] | [0, rest @ ..] => rest,
            [0xc2, 0xa0, rest @ ..] => {
                kept.push(b' ');
                rest
            }
            [byte, rest @ ..] => {
                kept.push(*byte);
                rest
            }
        }
    }
}

/// The mark and the text of a line such as `  0.018 < ^done`. The recorder's `#` stays in the text.
fn transcript_line(line: &[u8]) -> Option<(u8, &[u8])> {
    let line = line.trim_ascii_start();
    let seconds = line.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    match &line[seconds..] {
        [b' ', mark @ (b'<' | b'>' | b'!' | b'|'), b' ', text @ ..] if seconds > 2 => {
            Some((*mark, text))
        }
        _ => None,
    }
}

/// Removes quoting, time stamps and the labels of ranks and services, in any order.
fn without_prefixes(mut line: &[u8]) -> &[u8] {
    loop {
        line = line.trim_ascii_start();
        line = match line {
            [b'>', b'>', b'>', b' ', b'(', ..] => return line,
            [b'>' | b'|', rest @ ..] => rest,
            [b'(', ..] => match engine_log_length(line) {
                Some(length) => &line[length..],
                None => return line,
            },
            _ => match stamp_length(line).or_else(|| label_length(line)) {
                Some(length) => &line[length..],
                None => return line,
            },
        }
    }
}

/// The length of a prefix such as `2026-01-05T10:00:00.123Z `, `[10:00:00] `, `[  12.5] ` or a
/// rank's `3: `.
fn stamp_length(line: &[u8]) -> Option<usize> {
    let in_stamp = |byte: &u8| byte.is_ascii_digit() || b":.,-+/TZ".contains(byte);
    if let [b'[', inside @ ..] = line {
        let length = inside.iter().take_while(|byte| in_stamp(byte) || **byte == b' ').count();
        return (length > 0 && inside.get(length) == Some(&b']')).then_some(length + 2);
    }
    let stamp = &line[..line.iter().take_while(|byte| in_stamp(byte)).count()];
    // A bare number begins a line of source.
    let is_stamp = stamp.first()?.is_ascii_digit() && stamp.iter().any(|b| b":.-/".contains(b));
    let is_address = stamp.iter().filter(|byte| **byte == b'.').count() == 3;
    let is_banner = line[stamp.len()..].starts_with(b" release");
    (is_stamp && !is_address && !is_banner && line.get(stamp.len())?.is_ascii_whitespace())
        .then_some(stamp.len())
}

/// The length of a prefix such as `(288) ->`, with which VS Code logs what goes to and from the debugger.
fn engine_log_length(line: &[u8]) -> Option<usize> {
    let digits = line[1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let has_arrow = [b") ->", b") <-"].iter().any(|arrow| line[digits + 1..].starts_with(*arrow));
    (digits > 0 && has_arrow).then_some(digits + 5)
}

/// The length of a prefix such as `trainer-1  |`.
fn label_length(line: &[u8]) -> Option<usize> {
    let bar = memchr(b'|', &line[..line.len().min(40)])?;
    let name = line[..bar].strip_suffix(b" ")?.trim_ascii_end();
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)).then_some(bar + 1)
}

/// Appends the text of an MI string, from after its opening quote.
fn unescape(string: &[u8], text: &mut Vec<u8>) {
    let mut rest = string.strip_suffix(b"\"").unwrap_or(string);
    while let Some(at) = memchr(b'\\', rest) {
        text.extend(&rest[..at]);
        match rest.get(at + 1) {
            Some(b'n') => text.push(b'\n'),
            Some(b't') => text.push(b'\t'),
            escaped => text.extend(escaped),
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    text.extend(rest);
}
