//! A user's sources where they lie, so that they are compiled as the user's own nvcc line would.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use warpcheck_core::support::files;
use warpcheck_session::scenario::{Files, Recipe, Source};

#[derive(Clone, Debug, Serialize)]
pub struct SourceFolder {
    /// The scenario's folder as the user named it, by which a bundle finds the program again.
    #[serde(skip)]
    pub name: String,
    /// The scenario's folder, in which nvcc runs.
    pub path: Utf8PathBuf,
    /// For each of the recipe's files, its path as the scenario writes it. It is absent for a file
    /// that is warpcheck's own.
    pub written: Vec<Option<String>>,
}

impl SourceFolder {
    /// `None` if the scenario has no folder.
    pub fn of(files: &Files, recipe: &Recipe) -> Option<Self> {
        let name = Utf8Path::new(&files.document.name).parent()?.to_string();
        let path = camino::absolute_utf8(&files.document.name).ok()?.parent()?.to_owned();
        let locate = |source: &Source| {
            let is_it = |(written, text): &(&String, &String)| {
                Utf8Path::new(written).file_name() == Some(&source.name)
                    && **text == source.text
                    && files::read_text(&path.join(written)).is_ok_and(|now| now == source.text)
            };
            files.sources.iter().find(is_it).map(|(written, _)| written.clone())
        };
        let written = recipe.files().map(locate).collect();
        Some(Self { name, path, written })
    }

    /// Whether the kernel is there. It is not if it is warpcheck's own, or came in a bundle.
    pub fn holds_kernel(&self) -> bool {
        matches!(self.written.first(), Some(Some(_)))
    }
}
