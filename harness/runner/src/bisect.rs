//! Finding the version on one axis at which a scenario's outcome changes.

use std::collections::BTreeMap;

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::catalogue::DamagedFile;
use warpcheck_core::config::{Axes, Labelled, Repository, ToolkitSpec};
use warpcheck_core::model::{Cell, Outcome, Run, Verdict};
use warpcheck_core::progress;
use warpcheck_core::results::{RunFolder, TRIES};
use warpcheck_core::support::{Error, Result, Version};
use warpcheck_provision::provision::Component;
use warpcheck_verdict::plan::rules;
use warpcheck_verdict::verdict::{self, Comparisons};

use crate::{Options, Project, RunHost};

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Good,
    Bad,
    /// Holds why the version was not available, or could not be tested.
    Skipped(String),
}

pub struct Bisection {
    /// Each version that was tried or is not available, from the good end to the bad.
    pub marks: Vec<(String, Mark)>,
    /// Whether the good end is the newer, so that the search is for a fix.
    pub seeks_fix: bool,
    /// The versions that failed only because their package is damaged.
    pub damaged: BTreeMap<String, DamagedFile>,
    /// Every cell that was run.
    pub run: Run,
}

impl Bisection {
    /// The good and the bad version that are next to each other, and those skipped between them.
    pub fn boundary(&self) -> Option<(&str, Vec<&str>, &str)> {
        let ends = (&self.marks.first()?.1, &self.marks.last()?.1);
        let bad = self.marks.iter().position(|(_, mark)| *mark == Mark::Bad)?;
        let good = self.marks[..bad].iter().rposition(|(_, mark)| *mark == Mark::Good)?;
        let between = self.marks[good + 1..bad].iter().map(|(label, _)| label.as_str()).collect();
        (ends == (&Mark::Good, &Mark::Bad)).then_some((
            &self.marks[good].0,
            between,
            &self.marks[bad].0,
        ))
    }
}

/// `project` has one stack and the scenarios to judge by. `ends` are the good and the bad label.
pub fn bisect(
    project: &mut Project,
    host: &RunHost,
    axis: Component,
    ends: [&str; 2],
    out: &RunFolder,
) -> Result<Bisection> {
    let [good, bad] = ends.map(|label| label_on(axis, label));
    let (from, to) =
        (version_of(project, host, axis, &good)?, version_of(project, host, axis, &bad)?);
    if from.is_in(&to) || to.is_in(&from) {
        return Err(Error::input("--good and --bad name the same version"));
    }
    let repositories = [&good, &bad].map(|label| Repository::split(label).0);
    let mut line = between(project, axis, repositories, (&from).min(&to), (&from).max(&to))?;
    if from > to {
        line.reverse();
    }
    line.insert(0, (good, None));
    line.push((bad, None));

    let (labels, known): (Vec<_>, Vec<_>) = line.into_iter().unzip();
    let mut whole = Run::default();
    out.clear()?;
    let mut damaged = BTreeMap::new();
    let bad_end = labels.len() - 1;
    let open = known.iter().filter(|mark| mark.is_none()).count() - ends.len();
    let count =
        progress::steps("releases", ends.len() + (open + 1).next_power_of_two().ilog2() as usize);
    let marks = search(known, |place| {
        let _task = progress::task(format_args!("Testing {} {}", axis.name(), labels[place]));
        let (mut mark, damage) = test(project, host, axis, &labels[place], out.path(), &mut whole)?;
        if let Some(damage) = damage {
            // A damaged package says nothing of its release, unless damage is what is sought.
            if place != bad_end && !damaged.contains_key(&labels[bad_end]) {
                mark = Mark::Skipped(format!("not tested: {}", damage.headline()));
            }
            damaged.insert(labels[place].clone(), damage);
        }
        count.advance(1);
        Ok(mark)
    })?;
    verdict::finish(&mut whole, Comparisons::OfThisRun);
    out.save(&whole, [])?;
    let marks = marks.into_iter().map(|(place, mark)| (labels[place].clone(), mark)).collect();
    Ok(Bisection { marks, seeks_fix: from > to, damaged, run: whole })
}

impl std::fmt::Display for Mark {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Good => f.write_str("good"),
            Self::Bad => f.write_str("bad"),
            Self::Skipped(why) => f.write_str(why),
        }
    }
}

/// Checks both ends, and then halves what lies between, stepping over what is skipped.
fn search(
    known: Vec<Option<Mark>>,
    mut test: impl FnMut(usize) -> Result<Mark>,
) -> Result<BTreeMap<usize, Mark>> {
    let (mut good, mut bad) = (0, known.len() - 1);
    let mut marks: BTreeMap<_, _> =
        known.into_iter().enumerate().filter_map(|(place, mark)| Some((place, mark?))).collect();
    marks.extend([(good, test(good)?), (bad, test(bad)?)]);
    while (&marks[&good], &marks[&bad]) == (&Mark::Good, &Mark::Bad) {
        let open = (good..bad).filter(|place| !marks.contains_key(place)).collect_vec();
        let Some(&middle) = open.get(open.len() / 2) else { break };
        let mark = test(middle)?;
        match mark {
            Mark::Good => good = middle,
            Mark::Bad => bad = middle,
            Mark::Skipped(_) => {}
        }
        marks.insert(middle, mark);
    }
    Ok(marks)
}

/// On the driver axis a bare number is a compat release.
fn label_on(axis: Component, text: &str) -> String {
    let is_bare = axis == Component::Driver && text.parse::<Version>().is_ok();
    if is_bare { format!("compat:{text}") } else { text.to_lowercase() }
}

fn version_of(project: &Project, host: &RunHost, axis: Component, label: &str) -> Result<Version> {
    let (repository, release) = Repository::split(label.strip_prefix("compat:").unwrap_or(label));
    let version = match (release, axis) {
        ("latest", _) => project.provisioner.releases(repository, axis)?.pop(),
        ("host", Component::Driver) => {
            host.machine.driver.as_ref().and_then(|host| host.version.clone())
        }
        ("host", _) => project
            .provisioner
            .known_toolkit(&Labelled { label: "host".into(), spec: ToolkitSpec::Host }),
        (text, _) => text.parse().ok(),
    };
    version.ok_or_else(|| {
        let example = if axis == Component::Driver { "compat:590" } else { "12.4" };
        Error::input(match label {
            "host" => format!(
                "this host has no {}, or none that tells its version; bisect on a host that has \
                 one, or name a release such as {example}",
                axis.name()
            ),
            _ => format!("cannot tell the version of `{label}`; name one such as {example}"),
        })
    })
}

/// The releases strictly between two versions, oldest first. Unavailable ones are marked. Where the
/// ends come from two `repositories`, NVIDIA's own build of a release is preferred.
fn between(
    project: &Project,
    axis: Component,
    repositories: [Repository; 2],
    low: &Version,
    high: &Version,
) -> Result<Vec<(String, Option<Mark>)>> {
    let mut releases: BTreeMap<Version, Option<Repository>> = BTreeMap::new();
    if axis != Component::Driver {
        releases.extend(rules::toolkit_releases().map(|series| (series.clone(), None)));
    }
    for repository in repositories.into_iter().sorted().dedup() {
        for release in project.provisioner.releases(repository, axis)? {
            // Toolkits and debuggers go by series, such as 12.4.
            let version = if axis == Component::Driver { release } else { release.series() };
            releases.insert(version, Some(repository));
        }
    }
    let is_end =
        |version: &Version| [low, high].iter().any(|end| version.is_in(end) || end.is_in(version));
    let inner = releases
        .into_iter()
        .filter(|(version, _)| low < version && version < high && !is_end(version));
    let absent = || Mark::Skipped("not available".into());
    Ok(inner
        .map(|(version, repository)| {
            let prefix = repository.unwrap_or(repositories[0].max(repositories[1])).prefix();
            (label_on(axis, &format!("{prefix}{version}")), repository.is_none().then(absent))
        })
        .collect())
}

fn test(
    project: &mut Project,
    host: &RunHost,
    axis: Component,
    label: &str,
    out: &Utf8Path,
    whole: &mut Run,
) -> Result<(Mark, Option<DamagedFile>)> {
    let mut axes = Axes::default();
    match axis {
        Component::Driver => &mut axes.drivers,
        Component::Toolkit => &mut axes.toolkits,
        Component::Debugger | Component::Sanitizer => &mut axes.debuggers,
    }
    .push(label.to_owned());
    axes.apply(&mut project.config, false)?;
    let name = format!("{TRIES}/{}", label.replace(':', "-"));
    let options = Options { out: out.join(&name), is_quiet: true, ..Options::default() };
    let result = crate::run(project, host, &options)?;
    warpcheck_core::support::interrupt::check()?;
    if let Some(trouble) = result.errors.iter().find(|error| matches!(error, Error::Trouble { .. }))
    {
        return Err(trouble.clone());
    }
    let mut run = result.run;
    let (mark, damage) = (mark(&run.cells), damage(&run.cells));
    for cell in &mut run.cells {
        let paths = cell.transcripts_mut().flatten().flatten();
        paths.for_each(|path| *path = format!("{name}/{path}"));
    }
    run.cells.splice(..0, std::mem::take(&mut whole.cells));
    *whole = run;
    Ok((mark, damage))
}

/// The damage, if it is behind every failure.
fn damage(cells: &[Cell]) -> Option<DamagedFile> {
    let failures = cells.iter().filter(|cell| cell.outcome().is_failure());
    let damage = failures.map(|cell| cell.findings().first()?.damaged.clone());
    damage.collect::<Option<Vec<_>>>()?.pop()
}

fn mark(cells: &[Cell]) -> Mark {
    let is_steady = |cell: &Cell| cell.verdict() != Verdict::Flaky;
    if cells.iter().any(|cell| cell.outcome().is_failure() && is_steady(cell)) {
        return Mark::Bad;
    }
    match cells.iter().find(|cell| cell.outcome() != Outcome::Pass) {
        None => Mark::Good,
        Some(cell) if is_steady(cell) => {
            Mark::Skipped(format!("not tested: {}", cell.reason().unwrap_or_default()))
        }
        Some(_) => Mark::Skipped("not tested: its tries disagree".into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(warpcheck_testing::seeded())]

        #[test]
        fn finds_the_nearest_testable_neighbours(untestable in prop::collection::vec(any::<bool>(), 0..20), turn in 0..20usize) {
            let last = untestable.len() + 1;
            let truth = |place: usize| match place {
                _ if (1..last).contains(&place) && untestable[place - 1] => Mark::Skipped(String::new()),
                _ if place <= turn.min(last - 1) => Mark::Good,
                _ => Mark::Bad,
            };
            let marks = search(vec![None; last + 1], |place| Ok(truth(place))).unwrap();
            let good = (0..=last).rfind(|place| truth(*place) == Mark::Good).unwrap();
            let bad = (0..=last).find(|place| truth(*place) == Mark::Bad).unwrap();
            prop_assert!((good..=bad).all(|place| marks.get(&place) == Some(&truth(place))));
            prop_assert!(marks.values().filter(|mark| !matches!(mark, Mark::Skipped(_))).count() <= 8);
        }
    }

    #[test]
    fn an_end_that_is_not_as_stated_ends_the_search() {
        assert_eq!(search(vec![None; 9], |_| Ok(Mark::Good)).unwrap().len(), 2);
    }
}
