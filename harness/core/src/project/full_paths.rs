//! Finds a project's full path in a text, so that it can be made to lead to a copy.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::bytes::{Captures, Regex};

use crate::support::project_files::inside;
use crate::support::variable;

/// Tools write down a folder's real path, or the one by which the user's shell has reached it.
pub fn full_paths(folder: &Utf8Path) -> Vec<String> {
    let Ok(real) = folder.canonicalize_utf8() else { return Vec::new() };
    let by_shell = variable("PWD").and_then(|start| {
        let path = inside(&format!(".{}", Utf8Path::new(&start).join(folder)))?;
        Some(Utf8Path::new("/").join(path))
    });
    let is_same = |path: &Utf8PathBuf| path.canonicalize_utf8().is_ok_and(|it| it == real);
    by_shell.filter(is_same).into_iter().chain([real.clone()]).unique().map_into().collect()
}

/// Matches the full paths of a project where they start a path.
pub struct PathPattern(Regex);

impl PathPattern {
    /// `None` if there are no `paths`.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a String>) -> Option<Self> {
        let spellings = paths.into_iter().flat_map(|it| [it.clone(), it.replace(' ', "\\ ")]);
        let spellings = spellings.unique().map(|path| regex::escape(&path)).join("|");
        // A quote that closes, as in `"$top"/src`, starts no path.
        let before = r#"(?:^|[\s=:,;(<>@\[{|&`]|-[A-Za-z]+)(?:\\?["'])*"#;
        // With either of these after it, the path leads elsewhere.
        let after = r"/\.\.|[\w.+\x80-\xff-]*";
        // Unicode's classes would take longer to compile than a session takes to start.
        let pattern = format!("(?m)((?-u){before})(?:{spellings})((?-u){after})");
        (!spellings.is_empty()).then(|| Self(Regex::new(&pattern).expect("the paths are escaped")))
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }

    pub fn replace(&self, text: &[u8], copy: &[u8]) -> Vec<u8> {
        let replace = |found: &Captures| match &found[2] {
            [] => [&found[1], copy].concat(),
            _ => found[0].to_vec(),
        };
        self.0.replace_all(text, replace).into_owned()
    }

    pub fn replace_in_text(&self, text: &str, copy: &str) -> String {
        String::from_utf8_lossy(&self.replace(text.as_bytes(), copy.as_bytes())).into_owned()
    }
}
