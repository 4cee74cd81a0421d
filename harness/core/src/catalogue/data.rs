//! Reads the catalogue's TOML files. Each is parsed when it is first needed, and what it holds then
//! lasts as long as the process, so that findings and messages can refer to it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

pub type Text = &'static str;
pub type List<T> = &'static [T];

pub fn parse<T: DeserializeOwned>(file: &str) -> T {
    toml::from_str(file).expect("the catalogue's files are tested")
}

pub fn text<'de, D: Deserializer<'de>>(from: D) -> Result<Text, D::Error> {
    Ok(String::deserialize(from)?.leak())
}

pub fn some_text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Text>, D::Error> {
    text(from).map(Some)
}

pub fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<List<Text>, D::Error> {
    let texts = Vec::<String>::deserialize(from)?.into_iter().map(|text| &*text.leak());
    Ok(texts.collect::<Vec<_>>().leak())
}

pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<List<T>, D::Error> {
    Ok(Vec::deserialize(from)?.leak())
}
