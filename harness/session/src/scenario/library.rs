//! Finds and loads scenarios: the built-in ones, and the user's files.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::support::{Document, Error, Result, files};

use super::load::Scrutiny;
use super::{Files, ON_REQUEST, Scenario, Source, Target, built_in_source, embedded};

/// The built-in scenarios, in the order of their file names.
pub fn built_in() -> Result<Vec<Scenario>> {
    built_in_where(|_| true)
}

/// Loads only those built-in scenarios whose name `is_wanted`.
pub fn built_in_where(is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Scenario>> {
    let load = |file: &embedded::File| {
        let marked = |_: &Utf8Path| Ok(embedded::kernels_of(file.area).into());
        let scenario = Scenario::parse_with(
            file.document(),
            &built_in_source,
            &marked,
            Scrutiny::LeftToTests,
        )?;
        Ok(scenario.in_area(file.area))
    };
    let wanted = embedded::scenarios().filter(|file| is_wanted(file.stem()));
    wanted.sorted_by_key(|file| file.name).map(load).collect()
}

/// The built-in scenarios that run only when they are asked for.
pub fn names_on_request() -> impl Iterator<Item = &'static str> {
    let files = embedded::scenarios().filter(|file| ON_REQUEST.contains(&file.area));
    files.map(embedded::File::stem)
}

impl Scenario {
    /// The tag that asks for this scenario, if it runs only when it is asked for.
    pub fn request_tag(&self) -> Option<&str> {
        self.area.as_deref().filter(|area| ON_REQUEST.contains(area))
    }

    /// Loads a scenario from a bundle. It is built in if its text and its sources are the same as
    /// those in this binary.
    pub fn from_files(files: &Files) -> Result<Self> {
        let missing = |name: &str| format!("the bundle has no file `{name}`");
        let read = |name: &str| files.sources.get(name).cloned().ok_or_else(|| missing(name));
        let source =
            |(name, text): (&String, &String)| Source { name: name.clone(), text: text.clone() };
        let marked = |_: &Utf8Path| Ok(files.sources.iter().map(source).collect_vec().into());
        let is_unchanged = |(name, text): (&String, &String)| {
            built_in_source(name).is_ok_and(|built_in| built_in == *text)
        };
        let Document { name, text } = &files.document;
        let same = embedded::scenarios().find(|file| file.name == name && file.text == text);
        let parse = |scrutiny| Self::parse_with(files.document.clone(), &read, &marked, scrutiny);
        match same.filter(|_| files.sources.iter().all(is_unchanged)) {
            Some(file) => Ok(parse(Scrutiny::LeftToTests)?.in_area(file.area)),
            None => parse(Scrutiny::Full),
        }
    }

    /// An area is also a tag, so that `--tag` selects it.
    fn in_area(mut self, area: &str) -> Self {
        self.area = Some(area.to_owned());
        if let Target::Project(own) = &mut self.target {
            own.embed(embedded::kernels_of(area));
        }
        self.tags = self.tags.into_iter().chain(self.area.clone()).unique().collect();
        self
    }
}

/// Loads the user's scenarios. Each of `paths` is a scenario's file, or a folder of such files.
pub fn from_paths(paths: &[Utf8PathBuf]) -> Result<Vec<Scenario>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        found.extend(scenario_files(path)?);
    }
    let scenarios: Vec<_> = found.iter().unique().map(|path| from_file(path)).try_collect()?;
    match scenarios.iter().duplicates_by(|scenario| scenario.name.to_lowercase()).next() {
        Some(second) => {
            let file = &second.files.document.name;
            Err(Error::input(format!("{file}: another scenario has the name `{}`", second.name)))
        }
        None => Ok(scenarios),
    }
}

/// A folder with no scenario is an error, or else a wrong path would read as nothing to check. One
/// with a `.gitkeep`, as `init` makes it, is meant to be empty at first.
fn scenario_files(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut found = Vec::new();
    for entry in fs_err::read_dir(folder).map_err(Error::input_from)? {
        let entry = entry.map_err(Error::input_from)?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(".toml") && !name.starts_with('.') && !name.starts_with("warpcheck") {
            found.push(Utf8PathBuf::try_from(entry.path()).map_err(Error::input_from)?);
        }
    }
    if found.is_empty() && !folder.join(".gitkeep").exists() {
        return Err(Error::input(format!("{folder}: this folder holds no scenario (NAME.toml)")));
    }
    Ok(found.into_iter().sorted().collect())
}

fn from_file(path: &Utf8Path) -> Result<Scenario> {
    let read = |name: &str| match path.with_file_name(name) {
        beside if beside.exists() => files::read_text(&beside).map_err(|error| error.to_string()),
        _ => built_in_source(name),
    };
    let scenario = Scenario::parse(Document::read(path)?, &read)?;
    // In a snapshot's file name, `@` ends the scenario's name. `*` and `?` are wildcards.
    if scenario.name.contains(['@', '*', '?']) || scenario.name.contains(char::is_control) {
        return Err(Error::input(format!("{path}: a scenario's name may not hold @, * or ?")));
    }
    Ok(scenario)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_scenario_stands_the_checks_that_a_users_gets() {
        for file in embedded::scenarios() {
            let marked = |_: &Utf8Path| Ok(embedded::kernels_of(file.area).into());
            Scenario::parse_with(file.document(), &built_in_source, &marked, Scrutiny::Full)
                .unwrap();
        }
    }

    #[test]
    fn a_built_in_scenario_keeps_its_area_in_a_bundle_unless_it_was_changed() {
        for Scenario { files, area, tags, .. } in built_in().unwrap() {
            assert!(tags.contains(area.as_ref().unwrap()));
            assert_eq!(Scenario::from_files(&files).unwrap().area, area);

            let (mut edited, mut with_other_source) = (Files::clone(&files), Files::clone(&files));
            edited.document.text += "\n# Edited.";
            with_other_source.sources.values_mut().for_each(|text| *text += "\n// Edited.");
            assert_eq!(Scenario::from_files(&edited).unwrap().area, None);
            assert!(!Scenario::from_files(&with_other_source).unwrap().is_built_in());
        }
    }

    #[test]
    fn a_folder_with_no_scenario_or_with_one_that_cannot_be_named_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let load = || from_paths(&[Utf8Path::from_path(folder.path()).unwrap().into()]);
        fs_err::write(folder.path().join("warpcheck.toml"), "").unwrap();
        assert!(load().unwrap_err().to_string().contains("holds no scenario"));
        let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"\xff.toml");
        fs_err::write(folder.path().join(name), "").unwrap();
        assert!(load().unwrap_err().to_string().contains("UTF-8"));
    }

    #[test]
    fn a_users_copy_of_a_built_in_scenario_is_not_built_in() {
        let folder = tempfile::tempdir().unwrap();
        let original = built_in().unwrap().remove(0);
        let path = Utf8Path::from_path(folder.path()).unwrap().join(&original.files.document.name);
        fs_err::write(&path, &original.files.document.text).unwrap();
        let copy = from_paths(&[path]).unwrap().remove(0);
        assert!(original.is_built_in() && !copy.is_built_in());
        assert!(!Scenario::from_files(&copy.files).unwrap().is_built_in());
    }
}
