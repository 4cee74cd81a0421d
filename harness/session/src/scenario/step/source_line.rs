//! A line of source, and which of several files with one name it lies in.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::chain;
use warpcheck_core::support::project_files::inside;

#[derive(Clone, Debug, PartialEq)]
pub struct SourceLine {
    pub file: SourceFile,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// Without its folder.
    pub name: String,
    /// For a file that a tool has shown: its path, as far as the tool gave it.
    pub path: String,
    /// For a file that a scenario names: present if its project has several of this name.
    pub namesakes: Option<Box<Namesakes>>,
}

impl From<&str> for SourceFile {
    fn from(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).to_owned();
        Self { name, path: path.to_owned(), namesakes: None }
    }
}

/// A project may be built anywhere, so folders count only where they tell its files apart.
impl PartialEq for SourceFile {
    fn eq(&self, other: &Self) -> bool {
        let admits = |one: &Self, two: &Self| one.namesakes.iter().all(|it| it.means(&two.path));
        self.name == other.name && admits(self, other) && admits(other, self)
    }
}

/// The files of a project that have one name, by their paths in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Namesakes {
    pub meant: Utf8PathBuf,
    pub others: Vec<Utf8PathBuf>,
}

impl SourceLine {
    pub fn new(path: &str, line: u32) -> Self {
        Self { file: path.into(), line }
    }

    /// As a debugger takes it: with the folders, where the name alone stands for other files too.
    pub fn location(&self) -> String {
        match &self.file.namesakes {
            Some(namesakes) => format!("{}:{}", namesakes.meant, self.line),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line)
    }
}

impl Namesakes {
    pub fn means(&self, path: &str) -> bool {
        self.split(path).is_some_and(|(_, file)| file == self.meant)
    }

    /// A debugger compares the ends of paths, so it takes `k.cu` for `tests/k.cu` too.
    pub fn needs_full_path(&self) -> bool {
        self.others.iter().any(|other| other.ends_with(&self.meant))
    }

    /// A full `path` as the project's folder and the file in it. The longest end that fits decides,
    /// since the project may have been built anywhere.
    pub fn split(&self, path: &str) -> Option<(Utf8PathBuf, &Utf8Path)> {
        let path = Utf8Path::new("/").join(inside(&format!("./{path}"))?);
        let fitting = chain([&self.meant], &self.others).filter(|file| path.ends_with(file));
        let file = fitting.max_by_key(|file| file.as_str().len())?;
        Some((path.ancestors().nth(file.components().count())?.to_owned(), file))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a/k.cu", "/p/a/k.cu", true)]
    #[case("a/k.cu", "/p/b/../a/./k.cu", true)]
    #[case("a/k.cu", "/p/a/../k.cu", false)]
    #[case("a/k.cu", "/p/tests/a/k.cu", false)]
    #[case("a/k.cu", "/p/data/k.cu", false)]
    #[case("k.cu", "/p/k.cu", true)]
    #[case("k.cu", "/p/a/k.cu", false)]
    fn a_path_means_the_file_whose_folders_fit_it_best(
        #[case] meant: &str,
        #[case] path: &str,
        #[case] is_meant: bool,
    ) {
        let others = ["k.cu", "a/k.cu", "tests/a/k.cu"].into_iter().filter(|it| *it != meant);
        let namesakes = Namesakes { meant: meant.into(), others: others.map(Into::into).collect() };
        assert_eq!(namesakes.means(path), is_meant);
    }
}
