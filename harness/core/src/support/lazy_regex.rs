//! A regular expression that is compiled when it is first used.

use std::fmt::{self, Debug, Display, Formatter};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

/// The binary holds hundreds of patterns, of which a command uses few. Tests compile each of them.
/// A pattern of the user's is compiled at once instead, and converted from its [`Regex`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LazyRegex {
    text: String,
    /// Copies share it, since each cell gets a copy of its scenario's steps.
    #[serde(skip)]
    compiled: Arc<OnceLock<Regex>>,
}

impl LazyRegex {
    /// `text` must be a valid pattern.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), compiled: Arc::default() }
    }

    /// A [`Regex`] keeps what it learns in a search, for each thread, and a copy starts with none of
    /// that. For hundreds of patterns that each meet a few answers, it would only fill memory.
    pub fn for_one_search(&self) -> Regex {
        Regex::clone(self)
    }
}

impl From<Regex> for LazyRegex {
    fn from(regex: Regex) -> Self {
        Self { text: regex.as_str().to_owned(), compiled: Arc::new(regex.into()) }
    }
}

impl Deref for LazyRegex {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(&self.text).expect("the patterns are tested"))
    }
}

impl Display for LazyRegex {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Debug for LazyRegex {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Debug::fmt(&self.text, f)
    }
}
