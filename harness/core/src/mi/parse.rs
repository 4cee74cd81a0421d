//! Parses lines into records. Parsing never fails: a line that is no record is [`Record::Other`].

use std::string::FromUtf8Error;

use memchr::memchr2;

use super::{Fields, Record, Stream, Value};

/// How deep values may nest. Real records nest five deep at most.
const DEPTH_LIMIT: usize = 64;
/// How many lines one record may be spread over.
const LINE_LIMIT: usize = 8;

/// Reads records, and joins the lines of one that is split: cuda-gdb 12.4 puts unescaped line
/// breaks into some strings.
#[derive(Default)]
pub struct Reader {
    unfinished: Vec<String>,
}

impl Reader {
    /// Returns the records that `line` completes.
    pub fn push(&mut self, line: &str) -> Vec<Record> {
        let line = line.trim_end_matches('\r');
        let mut records = Vec::new();
        if is_prompt(line) || self.unfinished.len() == LINE_LIMIT {
            records.extend(self.unfinished.drain(..).map(Record::Other));
        }
        self.unfinished.push(line.to_owned());
        let text = self.unfinished.join("\n");
        match record(&text) {
            Ok(record) => records.push(record),
            Err(ParseError::UnfinishedResult) => return records,
            Err(_) => records.push(Record::Other(text)),
        }
        self.unfinished.clear();
        records
    }
}

#[derive(Debug, PartialEq)]
enum ParseError {
    UnclosedString,
    /// A result whose string continues on the next line.
    UnfinishedResult,
    Malformed,
}

fn is_prompt(line: &str) -> bool {
    line.trim_end() == "(gdb)"
}

/// Whether `line` is a whole record as the grammar in GDB's manual has it.
pub fn is_well_formed(line: &str) -> bool {
    let mut cursor = Cursor { rest: line.as_bytes(), is_irregular: false };
    is_prompt(line) || read_record(&mut cursor).is_ok() && !cursor.is_irregular
}

fn record(line: &str) -> Result<Record, ParseError> {
    if is_prompt(line) {
        return Ok(Record::Prompt);
    }
    read_record(&mut Cursor { rest: line.as_bytes(), is_irregular: false })
}

fn read_record(cursor: &mut Cursor) -> Result<Record, ParseError> {
    let token = cursor.word(|byte| byte.is_ascii_digit()).parse().ok();
    let record = match cursor.next().ok_or(ParseError::Malformed)? {
        b'~' | b'@' => Record::Text(Stream::Console, cursor.string()?),
        b'&' => Record::Text(Stream::Log, cursor.string()?),
        b'^' => match cursor.class_and_fields() {
            Err(ParseError::UnclosedString) => return Err(ParseError::UnfinishedResult),
            read => read.map(|(class, fields)| Record::Result { token, class, fields })?,
        },
        b'*' | b'=' | b'+' => {
            let (class, fields) = cursor.class_and_fields()?;
            Record::Async { class, fields }
        }
        _ => return Err(ParseError::Malformed),
    };
    if cursor.rest.trim_ascii().is_empty() { Ok(record) } else { Err(ParseError::Malformed) }
}

struct Cursor<'a> {
    rest: &'a [u8],
    /// Whether anything so far has broken the grammar, and was read all the same.
    is_irregular: bool,
}

impl Cursor<'_> {
    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest.first() == Some(&byte) && self.next().is_some()
    }

    fn word(&mut self, belongs: impl Fn(u8) -> bool) -> String {
        let length = self.rest.iter().take_while(|byte| belongs(**byte)).count();
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        String::from_utf8_lossy(word).into_owned()
    }

    fn name(&mut self) -> String {
        self.word(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    }

    fn class_and_fields(&mut self) -> Result<(String, Fields), ParseError> {
        let class = self.name();
        if class.is_empty() {
            return Err(ParseError::Malformed);
        }
        let mut fields = Vec::new();
        while self.eat(b',') {
            fields.push(self.field(0)?);
        }
        self.is_irregular |= fields.iter().any(|(name, _)| name.is_empty());
        Ok((class, Fields(fields)))
    }

    fn field(&mut self, depth: usize) -> Result<(String, Value), ParseError> {
        let name = self.name();
        if !name.is_empty() && !self.eat(b'=') {
            return Err(ParseError::Malformed);
        }
        let value = if self.eat(b'{') {
            self.group(b'}', depth + 1)?
        } else if self.eat(b'[') {
            self.group(b']', depth + 1)?
        } else {
            Value::Text(self.string()?)
        };
        Ok((name, value))
    }

    fn group(&mut self, close: u8, depth: usize) -> Result<Value, ParseError> {
        if depth > DEPTH_LIMIT {
            return Err(ParseError::Malformed);
        }
        let mut fields = Vec::new();
        while !self.eat(close) {
            fields.push(self.field(depth)?);
            let has_comma = self.eat(b',');
            self.is_irregular |= has_comma == (self.rest.first() == Some(&close));
        }
        // Each value of a tuple has a name. In a list, all have one or none has.
        let unnamed = fields.iter().filter(|(name, _)| name.is_empty()).count();
        self.is_irregular |= unnamed > 0 && (close == b'}' || unnamed < fields.len());
        Ok(Value::Group(Fields(fields)))
    }

    fn string(&mut self) -> Result<String, ParseError> {
        if !self.eat(b'"') {
            return Err(ParseError::Malformed);
        }
        let mut bytes = Vec::new();
        loop {
            let end = memchr2(b'"', b'\\', self.rest).ok_or(ParseError::UnclosedString)?;
            bytes.extend_from_slice(&self.rest[..end]);
            self.rest = &self.rest[end..];
            if self.next() == Some(b'"') {
                let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into();
                return Ok(String::from_utf8(bytes).unwrap_or_else(lossy));
            }
            bytes.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Result<u8, ParseError> {
        Ok(match self.next().ok_or(ParseError::UnclosedString)? {
            b'n' => b'\n',
            b't' => b'\t',
            b'r' => b'\r',
            b'a' => 0x07,
            b'b' => 0x08,
            b'f' => 0x0c,
            b'e' => 0x1b,
            first @ b'0'..=b'7' => {
                let more = self.rest.iter().take(2).take_while(|byte| matches!(byte, b'0'..=b'7'));
                let (digits, rest) = self.rest.split_at(more.count());
                self.rest = rest;
                digits.iter().fold(first - b'0', |byte, digit| byte << 3 | (digit - b'0'))
            }
            byte => byte,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;
    use warpcheck_testing::seeded;

    use super::*;
    use crate::mi::quote;

    fn result(lines: &[&str]) -> Fields {
        let mut reader = Reader::default();
        match lines.iter().flat_map(|line| reader.push(line)).collect::<Vec<_>>().as_slice() {
            [Record::Result { fields, .. }] => fields.clone(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn reads_the_bare_locations_of_mi2() {
        let fields = result(&[r#"5^done,bkpt={number="2"},{number="2.1",groups=["i1"]}"#]);
        let numbers: Vec<_> = fields.groups().map(|group| group.text("number")).collect();
        assert_eq!(numbers, [Some("2"), Some("2.1")]);
    }

    #[test]
    fn joins_a_string_with_a_raw_line_break() {
        let fields = result(&["7^done,\"kernel 0, block (0,0,0)", "\""]);
        assert_eq!(fields.text(""), Some("kernel 0, block (0,0,0)\n"));
    }

    #[test]
    fn a_string_that_never_closes_does_not_swallow_the_prompt() {
        let mut reader = Reader::default();
        assert_eq!(reader.push("^done,value=\"7"), []);
        let records = reader.push("(gdb) ");
        assert_eq!(records, [Record::Other("^done,value=\"7".into()), Record::Prompt]);
    }

    #[test]
    fn each_escape_that_gdb_writes_is_read() {
        let fields = result(&[r#"^done,value="\a\b\t\n\f\r\e\"\\""#]);
        assert_eq!(fields.text("value"), Some("\x07\x08\t\n\x0c\r\x1b\"\\"));
    }

    #[test]
    fn octal_escapes_are_bytes_of_utf8() {
        assert_eq!(result(&[r#"^done,value="\303\251\777""#]).text("value"), Some("é\u{fffd}"));
    }

    #[rstest]
    #[case("y[70]=211")]
    #[case("*** stack smashing detected ***")]
    #[case("========= COMPUTE-SANITIZER")]
    #[case("*stopped,reason=\"breakpoint-hit\" and more")]
    #[case("~\"open")]
    #[case(&format!("^done,a={}", "[".repeat(100_000)))]
    fn other_lines_are_not_records(#[case] line: &str) {
        assert!(Reader::default().push(line) == [Record::Other(line.to_owned())]);
    }

    #[rstest]
    #[case(r#"5^done,a={b="1",c=[]},d=["x",{e="2"}],f=[g="1",g="2"]"#, true)]
    #[case("(gdb) ", true)]
    #[case(r#"^done,"kernel 0""#, false)]
    #[case(r#"^done,a="open"#, false)]
    #[case(r#"^done,a={"1"}"#, false)]
    #[case(r#"^done,a=[b="1","2"]"#, false)]
    #[case(r#"^done,a=["1""2"]"#, false)]
    #[case(r#"^done,a=["1",]"#, false)]
    #[case("Running on legacy stack.", false)]
    fn what_is_forgiven_is_still_not_well_formed(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(is_well_formed(line), expected);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn quoted_text_stays_one_value_on_one_line(text in "(?s).{0,40}") {
            let quoted = quote(&format!("{text} "));
            prop_assert!(!quoted.contains(['\n', '\r']));
            let fields = result(&[&format!("^done,value={quoted}")]);
            prop_assert_eq!(fields.0, [("value".into(), Value::Text(format!("{text} ")))]);
        }

        #[test]
        fn the_reader_recovers_after_any_noise(
            lines in prop::collection::vec(r#"[0-9]?[\^*=~&]?(done|,|a=|"|\\|[\[\]{}07é]){0,12}"#, 0..12),
        ) {
            let mut reader = Reader::default();
            for line in &lines {
                reader.push(line);
            }
            prop_assert_eq!(reader.push("(gdb)").pop(), Some(Record::Prompt));
            let done = Record::Result { token: Some(1), class: "done".into(), fields: Fields::default() };
            prop_assert_eq!(reader.push("1^done"), [done]);
        }
    }
}
