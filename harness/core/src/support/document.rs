//! A TOML file that the user wrote. Mistakes in it are reported with the file's name and the line.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::ops::Range;

use itertools::Itertools;
use serde::de::value::{SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::{Error, Result, format};

/// Tables whose keys the user chooses. Their letter case is kept.
const VERBATIM_TABLES: [&str; 5] = ["env", "variables", "row", "build-args", "when"];
/// Keys whose values are warpcheck's own keywords, which match in any letter case.
const KEYWORD_KEYS: [&str; 7] = ["outcome", "cause", "on", "proof", "list", "sanitize", "tags"];

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, Deserialize)]
pub struct Document {
    /// The file's path, as messages show it.
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn read(path: &camino::Utf8Path) -> Result<Self> {
        Ok(Self { name: path.to_string(), text: super::files::read_text(path)? })
    }

    /// Keys match in any letter case, and with `_` for `-`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.read_as(toml::de::Deserializer::from(self.table()?))
    }

    /// As [`Self::parse`], but it first refuses a file whose `format` is above `newest`. Such a file
    /// would else get only a complaint about unknown keys.
    pub fn parse_versioned<T: DeserializeOwned>(&self, newest: u32) -> Result<T> {
        let table = self.table()?;
        if let Some(written) = table.get_ref().get("format") {
            let found = self.read_as(ValueDeserializer::from(written.clone()))?;
            format::check(found, newest).map_err(|newer| self.error(written.span(), newer))?;
        }
        self.read_as(toml::de::Deserializer::from(table))
    }

    fn table(&self) -> Result<Spanned<DeTable<'_>>> {
        let mut table = DeTable::parse(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let hint = self.syntax_hint(span.start);
            self.error(span, format_args!("{}{hint}", error.message().trim_end()))
        })?;
        self.fold_keys(table.get_mut())?;
        Ok(table)
    }

    /// Text from a web page or a word processor has characters that look right where the line is
    /// quoted. They are blamed only if the parser gets past the line without them.
    fn syntax_hint(&self, offset: usize) -> &'static str {
        let (number, line) = self.line_at(offset);
        let is_cured_by = |text: &str| {
            let Err(error) = DeTable::parse(text) else { return true };
            error.span().is_some_and(|span| line_at(text, span.start).0 > number)
        };
        let with_plain_spaces = self.text.replace(['\u{a0}', '\u{202f}', '\u{200b}'], " ");
        let with_plain_quotes =
            with_plain_spaces.replace(['“', '”', '„'], "\"").replace(['‘', '’'], "'");
        if is_cured_by(&with_plain_spaces) {
            "; the cause is a no-break or zero-width space near here, so type the spaces again"
        } else if is_cured_by(&with_plain_quotes) {
            "; the cause is curly quotes near here, so type straight ones"
        } else if !line.contains(['=', '[', ']', '{', '}', '"']) {
            "; a title or remark must start with #"
        } else {
            ""
        }
    }

    fn read_as<'de, T: Deserialize<'de>>(
        &self,
        part: impl Deserializer<'de, Error = toml::de::Error>,
    ) -> Result<T> {
        T::deserialize(part).map_err(|error| {
            // Versions must be strings, because 12.10 and 12.1 are the same number.
            let message = error.message().trim_end();
            let is_bare =
                ["type: floating point", "type: integer"].iter().any(|it| message.contains(it))
                    && ["a string", "text in quotes"].iter().any(|it| message.contains(it));
            let hint = if is_bare { "; put the number in quotes" } else { "" };
            self.error(error.span().unwrap_or_default(), format_args!("{message}{hint}"))
        })
    }

    /// An error that names and quotes the line where `span` begins.
    pub fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        let (number, line) = self.line_at(span.start);
        let line = super::text::line(&console::truncate_str(line.trim(), 160, "..."));
        Error::input(format!("{}:{number}: {message}\n  {number} | {line}", self.name))
    }

    /// The number and the text of the line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> (usize, &str) {
        line_at(&self.text, offset)
    }

    fn fold_keys(&self, table: &mut DeTable) -> Result<()> {
        for (key, mut value) in std::mem::take(table) {
            let folded = key.get_ref().to_lowercase().replace('_', "-");
            if !VERBATIM_TABLES.contains(&folded.as_str()) {
                self.fold_value(value.get_mut())?;
            }
            if KEYWORD_KEYS.contains(&folded.as_str()) {
                fold_words(value.get_mut());
            }
            if table.insert(Spanned::new(key.span(), folded.clone().into()), value).is_some() {
                return Err(self.error(key.span(), format_args!("`{folded}` is given twice")));
            }
        }
        Ok(())
    }

    fn fold_value(&self, value: &mut DeValue) -> Result<()> {
        match value {
            DeValue::Table(table) => self.fold_keys(table),
            DeValue::Array(items) => {
                items.iter_mut().try_for_each(|item| self.fold_value(item.get_mut()))
            }
            _ => Ok(()),
        }
    }
}

fn line_at(text: &str, offset: usize) -> (usize, &str) {
    let before = text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    (before + 1, text.lines().nth(before).unwrap_or_default())
}

fn fold_words(value: &mut DeValue) {
    match value {
        DeValue::String(word) => *word = word.to_lowercase().into(),
        DeValue::Array(items) => items.iter_mut().for_each(|item| fold_words(item.get_mut())),
        _ => {}
    }
}

/// The message for a name that is not among `choices`. It suggests the nearest choice.
pub fn unknown<T: AsRef<str>>(
    what: &str,
    name: &str,
    choices: impl IntoIterator<Item = T>,
) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.as_ref().to_owned()).collect();
    let listed = if choices.is_empty() { "none".into() } else { choices.iter().join(", ") };
    format!("{}; the choices are {listed}", unknown_of_many(what, name, &choices))
}

/// Like [`unknown`], where the choices are too many to list.
pub fn unknown_of_many(what: &str, name: &str, choices: &[String]) -> String {
    let distances = choices.iter().map(|choice| (strsim::levenshtein(name, choice), choice));
    let nearest = distances.min().filter(|(distance, _)| *distance <= 2);
    let hint = nearest.map(|(_, choice)| format!(" (did you mean `{choice}`?)"));
    format!("there is no {what} `{name}`{}", hint.unwrap_or_default())
}

/// A list of strings. A single string may be written without brackets.
#[derive(Clone, Debug, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Either<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("text in quotes, or a list of texts in quotes")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(StrDeserializer::new(text))?])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }
        }

        deserializer.deserialize_any(Either(PhantomData)).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn complaint(text: &str) -> String {
        let document = Document { name: "mine.toml".into(), text: text.into() };
        document.parse::<toml::Table>().unwrap_err().to_string()
    }

    #[rstest]
    #[case("about =_\"a b\"")]
    #[case("about_= \"a b\"")]
    #[case("__about = \"a b\"")]
    #[case("about = \"a b\"_")]
    #[case("jobs =_4")]
    #[case("jobs = 4_")]
    #[case("_")]
    #[case("_# A remark.")]
    #[case("_[matrix]")]
    #[case("tags = [\"a\",_\"b\"]")]
    #[case("steps = [\n__{ run = true },\n]")]
    #[case("steps = [{ run = true },_\n  { run = true }]")]
    #[case("steps = [{_run = true }]")]
    fn a_pasted_space_is_named(#[case] text: &str, #[values("\u{a0}", "\u{200b}")] space: &str) {
        let complaint = complaint(&text.replace('_', space));
        assert!(complaint.contains("no-break or zero-width space"), "{complaint}");
    }

    #[rstest]
    #[case("about = “a”")]
    #[case("about = “a b”")]
    #[case("about = \"a b”")]
    #[case("tags = [‘a’, ‘b’]")]
    fn curly_quotes_are_named(#[case] text: &str) {
        let complaint = complaint(text);
        assert!(complaint.contains("curly quotes"), "{complaint}");
    }

    #[rstest]
    #[case("about = \"a\u{a0}“b”\" c")]
    #[case("tags = [")]
    #[case("about = \"a\u{a0}b\"\nA title")]
    fn another_mistake_is_not_laid_on_them(#[case] text: &str) {
        let complaint = complaint(text);
        assert!(!complaint.contains("the cause is"), "{complaint}");
    }
}
