//! Taking a run as the baseline. The file is edited as text, so that its comments stay.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use camino::Utf8Path;
use itertools::Itertools;

use super::baseline::{Baseline, Entry, FORMAT};
use super::snapshots::{self, Snapshots};
use crate::catalogue::Cause;
use crate::config::Pattern;
use crate::model::{Cell, Outcome, Run, StackKey, Verdict};
use crate::support::{Document, Error, Result, files};

/// The labels that a variant is named by, the likeliest reason for a difference first.
const VARIANT_AXES: [&str; 8] =
    ["debugger", "toolkit", "driver", "arch", "image", "sandbox", "gpu", "condition"];

#[derive(Debug, PartialEq)]
pub struct Accepted {
    /// Cells for which the baseline now says something else.
    pub outcomes: usize,
    pub snapshots: usize,
    /// Errors, skips and flakes.
    pub left_out: usize,
}

pub fn accept(run: &Run, path: &Utf8Path, folder: &Utf8Path) -> Result<Accepted> {
    let is_sound = |cell: &&Cell| cell.outcome.is_tested() && cell.verdict != Verdict::Flaky;
    let cells = run.cells.iter().filter(is_sound).collect_vec();
    if let Some((one, _)) = cells
        .iter()
        .sorted_by_key(|cell| cell.key())
        .tuple_windows()
        .find(|(one, next)| one.key() == next.key() && Record::of(one) != Record::of(next))
    {
        let why = "has results that disagree; give each kind of host a --runner name";
        return Err(Error::input(format!("{} on {} {why}", one.scenario, one.stack)));
    }
    let before = Baseline::load(path)?;
    let news = cells.iter().copied().filter(|cell| !is_held(&before, cell)).collect_vec();
    let text = rewrite(&before, &news);
    let after = Baseline::parse(Document { name: path.to_string(), text: text.clone() })?;
    if let Some(place) =
        news.iter().find(|cell| !is_held(&after, cell)).and_then(|cell| after.place_for(cell))
    {
        let why =
            "this entry would overrule what the run saw; change or remove it, and accept again";
        return Err(
            Document { name: path.to_string(), text }.error(after.entries[place].span(), why)
        );
    }

    let accepted = Snapshots::load(folder)?;
    let mut updated = accepted.clone();
    let is_shared =
        before.knows_others(&cells.iter().map(|cell| cell.stack.runner.as_str()).collect());
    let passes = cells.iter().copied().filter(|cell| cell.snapshot.is_some());
    for (_, cells) in passes.into_group_map_by(|cell| &cell.scenario) {
        update(&mut updated, &cells, is_shared);
    }
    let snapshots = save(&accepted, &updated, folder)?;
    files::replace(path, text)?;
    Ok(Accepted { outcomes: news.len(), snapshots, left_out: run.cells.len() - cells.len() })
}

/// What the baseline says of a cell.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Record {
    outcome: Outcome,
    cause: Option<Cause>,
    way: Option<String>,
}

impl Record {
    fn of(cell: &Cell) -> Self {
        let cause = cell.outcome.is_failure().then(|| cell.cause().unwrap_or(Cause::Unknown));
        Self { outcome: cell.outcome, cause, way: cell.facts.gpu_way.clone() }
    }

    fn is_in(&self, entry: &Entry) -> bool {
        let same_way = entry.way.is_none() || self.way.is_none() || entry.way == self.way;
        (entry.outcome, entry.cause) == (self.outcome, self.cause) && same_way
    }
}

fn is_held(baseline: &Baseline, cell: &Cell) -> bool {
    baseline.entry_for(cell).is_some_and(|entry| Record::of(cell).is_in(entry))
}

/// Moves each of `news` out of its stack's entries, and into one that says what it did.
fn rewrite(baseline: &Baseline, news: &[&Cell]) -> String {
    let mut wanted: BTreeMap<(&StackKey, Record), BTreeSet<&str>> = BTreeMap::new();
    for cell in news {
        wanted.entry((&cell.stack, Record::of(cell))).or_default().insert(&cell.scenario);
    }
    let heading = format!(
        "# What is known to pass and to fail. `warpcheck accept` updates it.\nformat = {FORMAT}\n"
    );
    let mut text = baseline.document.as_ref().map_or(heading, |document| document.text.clone());
    let by_stack = news.iter().into_group_map_by(|cell| &cell.stack);
    for spanned in baseline.entries.iter().rev() {
        let entry = spanned.get_ref();
        let Some(listed) = &entry.scenarios else { continue };
        let is_its = |(stack, _): &(&&StackKey, _)| entry.when == Pattern::exactly(stack);
        let Some((stack, moved)) = by_stack.iter().find(is_its) else { continue };
        let mut names: BTreeSet<_> = listed.get_ref().0.iter().map(String::as_str).collect();
        names.retain(|name| moved.iter().all(|cell| cell.scenario != *name));
        let joining = wanted.extract_if(.., |(own, record), _| own == stack && record.is_in(entry));
        names.extend(joining.flat_map(|(_, names)| names));
        let has_remarks = entry.note.is_some() || entry.link.is_some();
        match whole_entry(&text, spanned.span().start, listed.span().end) {
            Some(range) if names.is_empty() && !has_remarks => text.replace_range(range, ""),
            _ => text.replace_range(listed.span(), &list(&names)),
        }
    }
    for ((stack, record), names) in &wanted {
        text = format!("{}\n\n{}", text.trim_end(), entry_text(stack, record, names));
    }
    text
}

/// The text of an entry that is as `accept` wrote it: no comment in it, and its list at its end.
fn whole_entry(text: &str, start: usize, list_end: usize) -> Option<Range<usize>> {
    let rest = text[list_end..].trim_start();
    let is_plain = text[start..].starts_with("[[") && !text[start..list_end].contains('#');
    (is_plain && (rest.is_empty() || rest.starts_with("[[")))
        .then_some(start..text.len() - rest.len())
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn list(names: &BTreeSet<&str>) -> String {
    format!("[\n{}]", names.iter().map(|name| format!("  {},\n", quoted(name))).join(""))
}

fn entry_text(stack: &StackKey, record: &Record, names: &BTreeSet<&str>) -> String {
    let when = stack.labels().map(|(axis, label)| format!("{axis} = {}", quoted(label))).join(", ");
    let mut text = format!("[[entry]]\nwhen = {{ {when} }}\noutcome = \"{}\"\n", record.outcome);
    text.extend(record.cause.map(|cause| format!("cause = \"{cause}\"\n")));
    text.extend(record.way.as_ref().map(|way| format!("way = {}\n", quoted(way))));
    text + &format!("scenarios = {}\n", list(names))
}

/// Makes `files` agree with the passes of one scenario, with variants only where they differ. What
/// other runners rely on (`is_shared`) is left alone.
fn update(files: &mut Snapshots, cells: &[&Cell], is_shared: bool) {
    fn seen(cell: &Cell) -> &str {
        cell.snapshot.as_deref().unwrap_or_default().trim()
    }
    let agrees = |files: &Snapshots, cell: &Cell| {
        files.find(cell).is_some_and(|(_, body)| body == seen(cell))
    };
    let set = |files: &mut Snapshots, cell: &Cell, axes: &[&str]| {
        let name = snapshots::file_name(&cell.scenario, &cell.stack, axes);
        files.0.insert(name, snapshots::file_text(&cell.scenario, seen(cell)));
    };
    let outdated = |files: &Snapshots, name: &str| {
        let mut users =
            cells.iter().filter(|cell| files.find(cell).is_some_and(|(own, _)| own == name));
        users.all(|cell| !agrees(files, cell)) && (!is_shared || name.contains("runner="))
    };
    while let Some(name) = cells
        .iter()
        .filter_map(|cell| files.find(cell))
        .map(|(name, _)| name)
        .find(|name| outdated(files, name))
    {
        let name = name.to_owned();
        files.0.remove(&name);
    }
    let counts = cells.iter().counts_by(|cell| seen(cell));
    let unserved = cells.iter().filter(|cell| files.find(cell).is_none());
    if let Some(commonest) = unserved.max_by_key(|cell| (counts[seen(cell)], seen(cell))) {
        set(files, commonest, &[]);
    }
    for cell in cells {
        let mut choices = VARIANT_AXES.into_iter().powerset().flat_map(|axes| {
            let with_runner = [axes.clone(), vec!["runner"]].concat();
            [(!is_shared && !axes.is_empty()).then_some(axes), Some(with_runner)]
        });
        while !agrees(files, cell)
            && let Some(choice) = choices.next()
        {
            let Some(axes) = choice else { continue };
            let name = |cell: &Cell| snapshots::file_name(&cell.scenario, &cell.stack, &axes);
            let fits_all =
                cells.iter().all(|other| name(other) != name(cell) || seen(other) == seen(cell));
            if fits_all {
                set(files, cell, &axes);
            }
        }
    }
}

/// Returns how many files were written.
fn save(before: &Snapshots, after: &Snapshots, folder: &Utf8Path) -> Result<usize> {
    let changed =
        after.0.iter().filter(|(name, text)| before.0.get(*name) != Some(text)).collect_vec();
    for (name, text) in &changed {
        // Run files come from other machines, and a name in one must not lead out of the folder.
        if name.contains('/') {
            return Err(Error::input(format!("`{name}` is no name for a snapshot")));
        }
        files::replace(&folder.join(name), text)?;
    }
    for name in before.0.keys() {
        // A proposal for review, if there is one, is settled now.
        std::fs::remove_file(folder.join(format!("{name}.new"))).ok();
        if !after.0.contains_key(name) {
            fs_err::remove_file(folder.join(name))?;
        }
    }
    Ok(changed.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Expectations;
    use crate::verdict::tests::cell;

    struct Folder(tempfile::TempDir);

    impl Folder {
        fn path(&self) -> &Utf8Path {
            Utf8Path::from_path(self.0.path()).unwrap()
        }

        /// Accepts `cells`, and checks that they are then as expected.
        fn accept(&self, cells: &[Cell]) -> String {
            let (path, run) =
                (self.path().join("b.toml"), Run { cells: cells.into(), ..Run::default() });
            accept(&run, &path, self.path()).unwrap();
            self.expects(cells);
            fs_err::read_to_string(path).unwrap()
        }

        fn expects(&self, cells: &[Cell]) {
            let baseline = Baseline::load(&self.path().join("b.toml")).unwrap();
            let accepted = Snapshots::load(self.path()).unwrap();
            let expected = Expectations { baseline, accepted, ..Expectations::default() };
            for mut cell in cells.iter().filter(|cell| cell.outcome.is_tested()).cloned() {
                expected.judge(&mut cell);
                assert!(
                    matches!(cell.verdict, Verdict::Ok | Verdict::Known) && cell.baseline.is_some(),
                    "{cell:?}"
                );
            }
        }

        fn snapshots(&self) -> Vec<String> {
            Snapshots::load(self.path()).unwrap().0.into_keys().collect()
        }
    }

    fn seeing(debugger: &str, snapshot: &str) -> Cell {
        Cell { snapshot: Some(snapshot.into()), ..cell(debugger, Outcome::Pass) }
    }

    #[test]
    fn keeps_comments_and_known_failures_and_takes_no_error() {
        let folder = Folder(tempfile::tempdir().unwrap());
        let own = "# Ours.\n[[entry]]\nwhen = { debugger = '12.2' } # old\noutcome = 'fail'\ncause = 'no-device'\nlink = 'x'\n";
        fs_err::write(folder.path().join("b.toml"), own).unwrap();
        let first = folder.accept(&[
            cell("12.2", Outcome::Fail),
            cell("12.4", Outcome::Hang),
            cell("13.0", Outcome::Error),
        ]);
        assert!(first.starts_with(own) && !first.contains("13.0"), "{first}");
        assert_eq!(first.matches("[[entry]]").count(), 2);

        let second = folder.accept(&[cell("12.4", Outcome::Pass)]);
        assert!(second.starts_with(own) && !second.contains("hang"), "{second}");
        assert_eq!(folder.accept(&[cell("12.4", Outcome::Pass)]), second);
    }

    #[test]
    fn a_variant_comes_and_goes_with_the_difference() {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.accept(&[seeing("12.4", "old"), seeing("13.0", "new"), seeing("13.2", "new")]);
        assert_eq!(folder.snapshots(), ["s.snap", "s@debugger=12.4.snap"]);
        folder.accept(&[seeing("12.4", "newer"), seeing("13.0", "newer"), seeing("13.2", "newer")]);
        assert_eq!(folder.snapshots(), ["s.snap"]);
    }

    #[test]
    fn leaves_another_runner_alone() {
        let folder = Folder(tempfile::tempdir().unwrap());
        let [mut ours, mut theirs] = [seeing("12.4", "ours"), seeing("12.4", "theirs")];
        (ours.stack.runner, theirs.stack.runner) = ("a".into(), "b".into());
        folder.accept(std::slice::from_ref(&theirs));
        folder.accept(&[ours]);
        folder.expects(&[theirs]);
        assert_eq!(folder.snapshots(), ["s.snap", "s@runner=a.snap"]);
    }
}
