//! Finds the known messages in a text, however its lines were wrapped.
//!
//! Both the text and the phrases are *normalized*: they are put in lower case, and white space,
//! quotes and stray bytes are removed. A single pass of an automaton then finds every phrase.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use memchr::{memchr, memchr_iter, memrchr};

use super::codes::{CudaError, DebuggerError};
use super::messages::{self, CodeForm, Guard, Meaning, Message, Source};

/// How many normalized bytes on either side of a phrase can affect its meaning.
pub const CONTEXT: usize = 400;
/// A phrase shorter than this could be the inside of a word: "tegra" is in "integration".
const SHORT: usize = 12;
/// A longer text is likely to be one window of a large log.
const LONG_TEXT: usize = 1 << 16;
/// How many bytes of a line are kept as evidence.
const QUOTE_LIMIT: usize = 320;

/// What each byte becomes in normalized text, or 0 if it is dropped.
const NORMALIZED: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = b'!';
    while byte <= b'~' {
        if !matches!(byte, b'"' | b'\'' | b'`' | b'\\' | b'*' | b'|') {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

struct Phrases {
    /// It is built many times faster than `for_long_texts`, and searches more slowly.
    for_short_texts: OnceLock<AhoCorasick>,
    for_long_texts: OnceLock<AhoCorasick>,
    /// One for each pattern.
    owners: Vec<Phrase>,
}

struct Phrase {
    text: &'static str,
    message: &'static Message,
    /// The CUDA error that it names, if it names one.
    named_error: Option<&'static CudaError>,
}

static LIVE_PHRASES: LazyLock<Phrases> = LazyLock::new(|| Phrases::of(Source::Live));
static LOG_PHRASES: LazyLock<Phrases> = LazyLock::new(|| Phrases::of(Source::Log));

impl Phrases {
    fn of(source: Source) -> Self {
        let listed = messages::of(source).flat_map(|message| {
            message.phrases.iter().map(move |text| Phrase { text, message, named_error: None })
        });
        let message = &messages::NAMED_CUDA_ERROR;
        let named = CudaError::all().iter().flat_map(|error| {
            error.texts.iter().map(move |text| Phrase { text, message, named_error: Some(error) })
        });
        let owners = listed.chain(named).collect();
        Self { for_short_texts: OnceLock::new(), for_long_texts: OnceLock::new(), owners }
    }

    fn automaton(&self, text_length: usize) -> &AhoCorasick {
        let (automaton, kind) = if text_length > LONG_TEXT || self.for_long_texts.get().is_some() {
            (&self.for_long_texts, AhoCorasickKind::DFA)
        } else {
            (&self.for_short_texts, AhoCorasickKind::ContiguousNFA)
        };
        automaton.get_or_init(|| {
            let patterns = self.owners.iter().map(|it| Normalized::of(it.text.as_bytes()).bytes);
            let built = AhoCorasick::builder().kind(Some(kind)).build(patterns);
            built.expect("the phrases are few and constant")
        })
    }
}

/// A text, and its normalized form.
pub struct Normalized<'a> {
    text: &'a [u8],
    bytes: Vec<u8>,
    /// Where in `text` each of `bytes` came from.
    origins: Vec<u32>,
}

impl<'a> Normalized<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let (mut bytes, mut origins) = (vec![0; text.len()], vec![0; text.len()]);
        let mut length = 0;
        // Every byte is written and only some are kept, as a branch here would cost half the time.
        for (origin, byte) in (0..=u32::MAX).zip(text) {
            let normalized = NORMALIZED[usize::from(*byte)];
            bytes[length] = normalized;
            origins[length] = origin;
            length += usize::from(normalized != 0);
        }
        bytes.truncate(length);
        origins.truncate(length);
        Self { text, bytes, origins }
    }

    /// Every message in the text, in the order in which they end.
    pub fn hits(&self, source: Source) -> impl Iterator<Item = Hit<'_>> {
        self.candidates(source).filter(Hit::is_whole)
    }

    /// As [`Self::hits`], but the caller must still ask each whether it [`Hit::is_whole`].
    pub fn candidates(&self, source: Source) -> impl Iterator<Item = Hit<'_>> {
        let phrases: &Phrases = if source == Source::Live { &LIVE_PHRASES } else { &LOG_PHRASES };
        phrases.automaton(self.text.len()).find_overlapping_iter(&self.bytes).map(|found| {
            let phrase = &phrases.owners[found.pattern().as_usize()];
            let (message, range) = (phrase.message, found.range());
            Hit { message, phrase, within: self, range, line: OnceCell::new() }
        })
    }
}

/// One message at one place.
pub struct Hit<'a> {
    pub message: &'static Message,
    phrase: &'static Phrase,
    within: &'a Normalized<'a>,
    range: Range<usize>,
    line: OnceCell<Range<usize>>,
}

impl<'a> Hit<'a> {
    /// Where the phrase is in the text.
    pub fn span(&self) -> Range<usize> {
        let origin = |index: usize| self.within.origins[index] as usize;
        origin(self.range.start)..origin(self.range.end - 1) + 1
    }

    /// Up to `length` normalized bytes before the phrase.
    pub fn before(&self, length: usize) -> &'a [u8] {
        &self.within.bytes[self.range.start.saturating_sub(length)..self.range.start]
    }

    /// Up to `length` normalized bytes after the phrase.
    pub fn after(&self, length: usize) -> &'a [u8] {
        let rest = &self.within.bytes[self.range.end..];
        &rest[..length.min(rest.len())]
    }

    /// The line or lines that hold the phrase.
    pub fn line(&self) -> &'a [u8] {
        self.within.text[self.line_span()].trim_ascii()
    }

    /// The text from the phrase to the end of the `count`th line.
    pub fn lines(&self, count: usize) -> &'a [u8] {
        let rest = &self.within.text[self.span().start..];
        &rest[..memchr_iter(b'\n', rest).nth(count - 1).unwrap_or(rest.len())]
    }

    /// The last line with any text on it above [`Self::line`].
    pub fn previous_line(&self) -> &'a [u8] {
        let above = self.within.text[..self.line_span().start].trim_ascii_end();
        &above[memrchr(b'\n', above).map_or(0, |end| end + 1)..]
    }

    pub fn line_span(&self) -> Range<usize> {
        self.line.get_or_init(|| self.find_line()).clone()
    }

    fn find_line(&self) -> Range<usize> {
        let (text, span) = (self.within.text, self.span());
        let start = memrchr(b'\n', &text[..span.start]).map_or(0, |end| end + 1);
        start..memchr(b'\n', &text[span.end..]).map_or(text.len(), |end| span.end + end)
    }

    /// The line, to be shown as evidence. A long line is cut to the part around the phrase.
    pub fn quote(&self) -> String {
        let line = self.line_span();
        let latest_start = line.end.saturating_sub(QUOTE_LIMIT).max(line.start);
        let start =
            self.span().start.saturating_sub(QUOTE_LIMIT / 2).clamp(line.start, latest_start);
        quote(&self.within.text[start..line.end])
    }

    /// Whether the phrase is in source code, as the debugger lists it or as people paste it.
    pub fn is_in_source(&self) -> bool {
        let line = self.line();
        let openings: [&[u8]; 4] = [b"if (", b"case ", b"//", b"return "];
        is_listed(line) || line.ends_with(b");") || openings.iter().any(|it| line.starts_with(it))
    }

    /// Whether the phrase is in source code, or in a value or a frame of the program.
    pub fn is_shown_by_the_debugger(&self) -> bool {
        let openings: [&[u8]; 3] = [b"$", b"#", b"Breakpoint "];
        self.is_in_source() || openings.iter().any(|start| self.line().starts_with(start))
    }

    /// The decimal or hexadecimal number that follows the phrase.
    pub fn number(&self) -> Option<u64> {
        let rest = &self.within.text[self.span().end..];
        let gap = rest.iter().take(8).take_while(|byte| b" \n:=(#".contains(byte)).count();
        let length = rest[gap..].iter().take(24).take_while(|b| b.is_ascii_alphanumeric()).count();
        let word = str::from_utf8(&rest[gap..gap + length]).ok()?;
        match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => word.parse().ok(),
        }
    }

    pub fn debugger_error(&self) -> Option<DebuggerError> {
        match self.message.meaning {
            Meaning::DebuggerError(CodeForm::Name) => DebuggerError::from_name(self.after(32)),
            Meaning::DebuggerError(CodeForm::Number) => DebuggerError::from_number(self.number()?),
            Meaning::DebuggerError(CodeForm::Text(code)) => Some(DebuggerError(code)),
            _ => None,
        }
    }

    pub fn cuda_error(&self) -> Option<&'static CudaError> {
        match self.message.meaning {
            Meaning::CudaError => self.phrase.named_error.or_else(|| CudaError::of(self.number()?)),
            _ => None,
        }
    }

    /// Whether the phrase stands by itself, and meets its message's guards.
    pub fn is_whole(&self) -> bool {
        let (text, start) = (self.within.text, self.span().start);
        let in_a_word = start > 0 && text[start - 1..=start].iter().all(u8::is_ascii_alphabetic);
        !(self.range.len() < SHORT && in_a_word)
            && self.message.guards.iter().all(|guard| self.passes(guard))
    }

    fn passes(&self, guard: &Guard) -> bool {
        match *guard {
            Guard::After(length, words) => contains_any(self.before(length), words),
            Guard::NotAfter(length, words) => !contains_any(self.before(length), words),
            Guard::Before(length, words) => contains_any(self.after(length), words),
            Guard::NotBefore(length, words) => !contains_any(self.after(length), words),
            Guard::Cased => {
                let letters = |text: &'a [u8]| text.iter().filter(|it| it.is_ascii_alphabetic());
                letters(&self.within.text[self.span()]).eq(letters(self.phrase.text.as_bytes()))
            }
            Guard::Word => {
                let (text, span) = (self.within.text, self.span());
                let joins = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_/".contains(byte);
                !text[..span.start].last().is_some_and(joins)
                    && !text.get(span.end).is_some_and(joins)
            }
            Guard::OpensLine => {
                // MI puts the number of its command before a result.
                let mut before = self.within.text[..self.span().start].iter().rev();
                before.find(|byte| !byte.is_ascii_digit()).is_none_or(|byte| *byte == b'\n')
            }
            Guard::Listing => {
                let line = self.line();
                let line = line.strip_prefix(b"warning: ").unwrap_or(line);
                // A paste may have turned the tab into one space.
                let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
                digits > 0 && line.get(digits).is_some_and(u8::is_ascii_whitespace)
            }
            Guard::NumberBelow(limit) => self.number().is_some_and(|number| number < limit),
        }
    }
}

/// Whether the line begins with its number, as in the debugger's listing of a source.
fn is_listed(line: &[u8]) -> bool {
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    digits > 0 && matches!(line[digits..], [b'\t', ..] | [b' ', b' ', ..])
}

/// The start of `line`, fit to be shown as evidence.
pub fn quote(line: &[u8]) -> String {
    let part = String::from_utf8_lossy(&line[..line.len().min(QUOTE_LIMIT)]);
    let mut quote = String::with_capacity(part.len());
    for word in part.trim_start_matches('|').split_whitespace() {
        quote.push_str(word);
        quote.push(' ');
    }
    quote.pop();
    quote.retain(|character| !character.is_control());
    quote
}

/// Whether any of `words` is in `text`.
pub fn contains_any(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| find(text, word).is_some())
}

/// Where `word` first is in `text`. These texts are too short for a faster search to repay its
/// set-up.
pub fn find(text: &[u8], word: &str) -> Option<usize> {
    let word = word.as_bytes();
    memchr_iter(*word.first()?, text).find(|at| text[*at..].starts_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guards_are_written_squeezed_and_stay_within_the_context() {
        for guard in messages::all().flat_map(|message| message.guards) {
            let (Guard::After(length, words)
            | Guard::NotAfter(length, words)
            | Guard::Before(length, words)
            | Guard::NotBefore(length, words)) = guard
            else {
                continue;
            };
            assert!(*length <= CONTEXT);
            for word in *words {
                assert_eq!(Normalized::of(word.as_bytes()).bytes, word.as_bytes(), "{word}");
                assert!(word.len() <= *length, "{word}");
            }
        }
    }
}
