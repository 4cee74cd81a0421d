//! Which release of cuda-gdb has the least harmful known defects on a driver.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use itertools::{Itertools, chain};
use warpcheck_core::catalogue::releases::{is_debugger_too_old, unmet_minimum_driver};
use warpcheck_core::support::Version;
use warpcheck_core::support::text::table::Table;
use warpcheck_core::support::text::wrap;

use super::releases::tried;
use super::{Coverage, Defect, Part, Releases, Severity};

const SEVERITIES: [Severity; 4] =
    [Severity::Wrong, Severity::Lost, Severity::Unavailable, Severity::Cosmetic];

pub struct DebuggerChoice<'a> {
    driver: &'a Version,
    /// The tried releases that run on the driver, the best first.
    candidates: Vec<Candidate<'a>>,
    was_driver_tried: bool,
}

struct Candidate<'a> {
    release: Version,
    defects: Vec<&'a Defect>,
}

impl Candidate<'_> {
    fn counts(&self) -> [usize; 4] {
        SEVERITIES.map(|severity| self.defects.iter().filter(|it| it.severity == severity).count())
    }
}

impl<'a> DebuggerChoice<'a> {
    /// The fewest wrong answers decide, then the fewest lost stops, and so on. Then the newest wins.
    pub fn on(defects: &'a [Defect], driver: &'a Version) -> Self {
        let runs = |release: &Version| {
            unmet_minimum_driver(release, driver).is_none() && !is_debugger_too_old(release, driver)
        };
        let candidate = |release: Version| {
            let (debugger, driver) = (Some(release.clone()), Some(driver.clone()));
            let releases = Releases { debugger, driver, compiler: None };
            let has = |defect: &&Defect| {
                defect.part == Part::Debugger
                    && releases.coverage(defect).is_some_and(Coverage::is_covered)
            };
            Candidate { release, defects: defects.iter().filter(has).collect() }
        };
        let candidates = tried(defects, Part::Debugger).into_iter().filter(runs).map(candidate);
        let candidates = candidates.sorted_by_key(|it| (it.counts(), Reverse(it.release.clone())));
        let branch = driver.major().to_string();
        let was_driver_tried = defects.iter().any(|it| it.seen_on.drivers.contains(&branch));
        Self { driver, candidates: candidates.collect(), was_driver_tried }
    }

    /// A sentence for each wrong answer of the best release that another candidate was seen to lack.
    fn exceptions(&self, best: &Candidate) -> Vec<String> {
        let exception = |defect: &&Defect| {
            let is_right = |it: &&Candidate| defect.coverage(&it.release) == Coverage::SeenRight;
            let other = self.candidates.iter().filter(is_right).map(|it| &it.release).max()?;
            Some(format!("Keep {other} for {}: {}", defect.id, defect.summary))
        };
        best.defects
            .iter()
            .filter(|it| it.severity == Severity::Wrong)
            .filter_map(exception)
            .collect()
    }

    fn table(&self) -> String {
        let head = chain(["cuda-gdb"], SEVERITIES.map(Severity::harm)).map_into().collect();
        let row = |it: &Candidate| {
            chain([it.release.to_string()], it.counts().map(|count| count.to_string())).collect()
        };
        let newest_first = self.candidates.iter().sorted_by_key(|it| Reverse(&it.release));
        Table::new(&chain([head], newest_first.map(row)).collect_vec()).text()
    }
}

/// For a terminal: the answer, and then the counts behind it.
impl Display for DebuggerChoice<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let driver = self.driver;
        let Some(best) = self.candidates.first() else {
            return writeln!(f, "No cuda-gdb that was tried runs on driver {driver}.");
        };
        let basis =
            if self.was_driver_tried { "" } else { " That is inferred from other drivers." };
        let answer = format!(
            "On driver {driver}, use cuda-gdb {}: of the releases tried, its known defects are \
             the least harmful.{basis}",
            best.release
        );
        let sentences = chain([answer], self.exceptions(best)).map(|it| wrap("", &it));
        write!(f, "{}\n{}", sentences.format(""), self.table())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::defects::sample;

    #[test]
    fn the_answer_comes_first_with_what_another_release_does_better() {
        let mut defects = sample::list();
        // Now every release has one wrong answer, and the crashes decide.
        (defects[1].wrong, defects[1].right) = (defects[0].right.clone(), defects[0].wrong.clone());
        insta::assert_snapshot!(DebuggerChoice::on(&defects, &"580".parse().unwrap()));
    }

    #[rstest]
    #[case::fewest_wrong_answers("580.65.06", "use cuda-gdb 12.4", true)]
    #[case::too_old_for_cuda_13("535", "13.2", false)]
    #[case::untried("595", "inferred", true)]
    #[case::tried("580", "inferred", false)]
    #[case::too_old_for_any("470", "No cuda-gdb that was tried", true)]
    fn the_choice_follows_the_list_and_the_driver(
        #[case] driver: Version,
        #[case] words: &str,
        #[case] is_said: bool,
    ) {
        let text = DebuggerChoice::on(&sample::list(), &driver).to_string();
        assert_eq!(text.contains(words), is_said, "{text}");
    }
}
