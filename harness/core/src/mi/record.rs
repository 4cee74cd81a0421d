//! The records of GDB/MI output, and the values in them.

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// `^done`, `^running`, `^error` and so on: the answer to the command with that token.
    Result {
        token: Option<u64>,
        class: String,
        fields: Fields,
    },
    /// `*stopped`, `=library-loaded` and so on.
    Async {
        class: String,
        fields: Fields,
    },
    Text(Stream, String),
    /// `(gdb)`.
    Prompt,
    /// A line that is not a record.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    /// `~` and `@`: what the console would show.
    Console,
    /// `&`: warnings and errors.
    Log,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    /// A tuple or a list. cuda-gdb mixes named and unnamed values in both.
    Group(Fields),
}

/// Named values, in their order. A value that has no name has an empty one here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub Vec<(String, Value)>);

impl Fields {
    fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Value::Text(text) => Some(text),
            Value::Group(_) => None,
        }
    }

    pub fn group(&self, name: &str) -> Option<&Fields> {
        match self.get(name)? {
            Value::Group(fields) => Some(fields),
            Value::Text(_) => None,
        }
    }

    /// The name and the text of each value that is not a tuple or a list.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, _)| Some((name.as_str(), self.text(name)?)))
    }

    /// The tuples and lists among the values, whatever their names.
    pub fn groups(&self) -> impl Iterator<Item = &Fields> {
        self.0.iter().filter_map(|(_, value)| match value {
            Value::Group(fields) => Some(fields),
            Value::Text(_) => None,
        })
    }

    /// The tuples in the list `name`.
    pub fn rows(&self, name: &str) -> impl Iterator<Item = &Fields> {
        self.group(name).into_iter().flat_map(Fields::groups)
    }
}
