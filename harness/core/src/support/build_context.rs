//! The files in a Dockerfile's build context. The engine does not read `.dockerignore`, so its
//! client must apply that file.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use glob::{MatchOptions, Pattern};
use itertools::Itertools;

use super::project_files::inside;
use super::{Document, Result, files};

pub struct BuildContext {
    pub folder: Utf8PathBuf,
    /// The Dockerfile and the ignore file, which the engine needs even if a rule excludes them.
    needed: Vec<Utf8PathBuf>,
    /// Each pattern, and whether it is a `!` rule that includes files again. The last match
    /// decides.
    rules: Vec<(Pattern, bool)>,
}

impl BuildContext {
    pub fn of(dockerfile: &Utf8Path) -> Result<Self> {
        let folder = dockerfile.parent().filter(|folder| *folder != "").unwrap_or(".".into());
        let name = dockerfile.file_name().unwrap_or_default();
        let lists = [format!("{name}.dockerignore"), ".dockerignore".to_owned()];
        let list = lists.into_iter().find(|list| folder.join(list).is_file());
        let document = list.as_ref().map(|list| Document::read(&folder.join(list))).transpose()?;
        Ok(Self {
            folder: folder.to_owned(),
            needed: list.into_iter().chain([name.to_owned()]).map(Into::into).collect(),
            rules: rules(&document.unwrap_or_default())?,
        })
    }

    /// Whether the context includes `path`, which is relative to the context's folder.
    pub fn holds(&self, path: &Utf8Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let covers = |pattern: &Pattern| {
            let mut places = path.ancestors().filter(|place| *place != "");
            places.any(|place| pattern.matches_with(place.as_str(), options))
        };
        let rule = self.rules.iter().rfind(|(pattern, _)| covers(pattern));
        self.needed.iter().any(|needed| needed == path) || rule.is_none_or(|(_, keeps)| *keeps)
    }

    /// The files and folders of the context that the engine needs, or that a `COPY` or `ADD` names.
    /// `.` and `*` name nothing.
    pub fn named(&self, dockerfile: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        let text = files::read_text(dockerfile)?.replace("\\\n", " ");
        let mut named = self.needed.clone();
        for line in text.lines() {
            let words = line.split([' ', '\t', '"', ',']).filter(|it| !["", "[", "]"].contains(it));
            let words = words.collect_vec();
            let [instruction, sources @ .., _] = &words[..] else { continue };
            if ["COPY", "ADD"].iter().any(|it| it.eq_ignore_ascii_case(instruction)) {
                named.extend(sources.iter().flat_map(|source| self.matches_of(source)));
            }
        }
        Ok(named)
    }

    fn matches_of(&self, source: &str) -> Vec<Utf8PathBuf> {
        let pattern = inside(source.trim_start_matches('/')).filter(|it| it != "" && it != "*");
        let Some(pattern) = pattern else { return Vec::new() };
        let folder = self.folder.canonicalize_utf8().unwrap_or_default();
        let found = glob::glob(&format!("{}/{pattern}", Pattern::escape(folder.as_str())));
        let inner = |path: std::path::PathBuf| {
            Some(Utf8Path::from_path(path.strip_prefix(&folder).ok()?)?.into())
        };
        found.into_iter().flatten().flatten().filter_map(inner).collect()
    }

    /// Whether the context may include `path` or anything under it.
    pub fn may_hold(&self, path: &Utf8Path) -> bool {
        self.holds(path) || self.rules.iter().any(|(_, keeps)| *keeps)
    }
}

fn rules(document: &Document) -> Result<Vec<(Pattern, bool)>> {
    let (mut rules, mut start) = (Vec::new(), 0);
    for line in document.text.split_inclusive('\n') {
        let span = start..start + line.len();
        start = span.end;
        if line.starts_with('#') || line.trim().is_empty() {
            continue;
        }
        let text = line.trim().strip_prefix('!');
        let parts = Utf8Path::new(text.unwrap_or(line).trim()).components();
        let names = parts.filter(|part| matches!(part, Utf8Component::Normal(_)));
        // Docker also accepts `**.o`, and writes a negated class as `[^a]`.
        let glob = { names }.join("/").replace("**.", "**/*.").replace("[^", "[!");
        let pattern = Pattern::new(&glob).map_err(|error| document.error(span, error.msg))?;
        rules.push((pattern, text.is_some()));
    }
    Ok(rules)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::support::files::Scratch;

    #[rstest]
    #[case("", "a/b", true)]
    #[case("\u{feff}# notes\r\n\r\n /target/ \r\n", "target/debug/app", false)]
    #[case("*.key", "a.key", false)]
    #[case("*.key", "sub/a.key", true)]
    #[case("**/*.key", "a.key", false)]
    #[case("**.key", "sub/a.key", false)]
    #[case("*\n! ./debs", "debs/a.deb", true)]
    #[case("!debs\n*", "debs/a.deb", false)]
    #[case("*", "Dockerfile", true)]
    fn the_ignore_file_is_read_as_docker_reads_it(
        #[case] list: &str,
        #[case] path: &str,
        #[case] is_held: bool,
    ) {
        let folder = Scratch::new().unwrap();
        fs_err::write(folder.path.join(".dockerignore"), list).unwrap();
        let context = BuildContext::of(&folder.path.join("Dockerfile")).unwrap();
        assert_eq!(context.holds(path.into()), is_held);
    }
}
