//! The rows of the compatibility table: what people do with a debugger. A scenario finds its row by
//! its tags, and a tag that is not listed here makes a row of its own.

use itertools::chain;
use serde::Serialize;
use warpcheck_session::scenario::SMOKE;

/// Each row's tag and title, in the order in which they are shown.
const TITLES: [(&str, &str); 22] = [
    ("breakpoints", "Set breakpoints"),
    ("stepping", "Step through code"),
    ("values", "Read values"),
    ("callers", "Read callers' frames"),
    ("assign", "Change values"),
    ("faults", "Catch GPU faults"),
    ("cores", "Open core dumps"),
    ("attach", "Attach to a process"),
    ("cpp", "Debug modern C++"),
    ("control", "Advance, run again"),
    ("state", "Switch threads, disassemble"),
    ("ways-in", "Interrupt, debug remotely"),
    ("launches", "Debug grids and forks"),
    ("builds", "Debug PTX, optimised code"),
    ("editors", "Debug from an editor"),
    ("python", "Script cuda-gdb in Python"),
    ("front-ends", "Debug Python kernels, clang"),
    ("sanitizer", "Run compute-sanitizer"),
    ("shared-gpu", "Debug on a shared GPU"),
    ("no-gpu", "Debug host code"),
    ("generated", "Debug generated kernels"),
    ("workarounds", "Use the workarounds"),
];

/// How many of the first rows every visitor looks for. The page says so if a run lacks one.
const MAIN_ROWS: usize = 8;

/// Some areas hold more than one activity. In those, a word of a scenario's name stands for a tag.
const IMPLIED_TAGS: [(&[&str], &[&str], &str); 5] = [
    (&["values", "state"], &["caller", "callers", "backtrace", "unwind", "frames"], "callers"),
    (&["values", "state"], &["assign"], "assign"),
    (&["state"], &["read"], "values"),
    (&["faults"], &["core"], "cores"),
    (&["faults", "ways-in"], &["attach"], "attach"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Activity<'a> {
    #[serde(skip)]
    rank: usize,
    pub id: &'a str,
    pub title: &'a str,
}

impl<'a> Activity<'a> {
    /// Only a built-in scenario has an `area`.
    pub fn of(name: &str, area: Option<&'a str>, tags: &'a [String]) -> Self {
        let implied = IMPLIED_TAGS.iter().filter(|(areas, words, _)| {
            area.is_some_and(|area| areas.contains(&area))
                && name.split('-').any(|word| words.contains(&word))
        });
        let tags = tags.iter().map(String::as_str).filter(|tag| *tag != SMOKE);
        // That a workaround passes says nothing for the activity that needs it.
        let of_workaround = area.filter(|area| *area == "workarounds");
        let tags = chain!(of_workaround, implied.map(|(.., tag)| *tag), tags, area);
        let listed = |tag| Self::listed().find(|activity| activity.id == tag);
        let unlisted = |tag| Self { rank: TITLES.len(), id: tag, title: tag };
        let other = Self { rank: TITLES.len() + 1, id: "", title: "Other scenarios" };
        let own_row = area.or(tags.clone().next()).map_or(other, unlisted);
        tags.into_iter().find_map(listed).unwrap_or(own_row)
    }

    pub fn main() -> impl Iterator<Item = Self> {
        Self::listed().take(MAIN_ROWS)
    }

    fn listed() -> impl Iterator<Item = Self> {
        TITLES.into_iter().enumerate().map(|(rank, (id, title))| Self { rank, id, title })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[rstest::rstest]
    #[case("read-enums", Some("values"), "values", "Read values")]
    #[case("assign-in-caller", Some("values"), "values", "Read callers' frames")]
    #[case("read-locals", Some("state"), "state", "Read values")]
    #[case("core-backtrace", Some("cores"), "cores", "Open core dumps")]
    #[case("break-in-kernel", Some("breakpoints"), "smoke breakpoints", "Set breakpoints")]
    #[case("workaround-refocus", Some("workarounds"), "stepping", "Use the workarounds")]
    #[case("sort-keys", Some("libraries"), "slow libraries", "libraries")]
    #[case("mine", None, "solver stepping", "Step through code")]
    #[case("my-caller", None, "smoke solver", "solver")]
    #[case("mine", None, "", "Other scenarios")]
    fn a_scenario_finds_its_row(
        #[case] name: &str,
        #[case] area: Option<&str>,
        #[case] tags: &str,
        #[case] title: &str,
    ) {
        let tags = tags.split_whitespace().map(String::from).collect_vec();
        assert_eq!(Activity::of(name, area, &tags).title, title);
    }

    #[test]
    fn every_main_row_has_a_built_in_scenario() {
        let built_in = warpcheck_session::scenario::built_in().unwrap();
        let rows = built_in.iter().map(|it| Activity::of(&it.name, it.area.as_deref(), &it.tags));
        let rows = rows.collect_vec();
        assert_eq!(Activity::main().find(|main| !rows.contains(main)), None);
        assert_eq!(rows.iter().find(|row| row.title == row.id), None, "it needs a title");
    }
}
