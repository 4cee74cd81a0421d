//! The bug reports in `results/reports`, held to the rules that let a vendor take them as filed.
//! With `UPDATE_REPORTS=1`, warpcheck first writes them again from the run in `results/reference`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use warpcheck_core::model::{Outcome, Run};
use warpcheck_verdict::defects::{self, Defect, Part};

use crate::common::{Project, Ran, checkout};
use crate::doctor::machine::compiler;

const FOLDER: &str = "results/reports";

static RUN: LazyLock<Run> = LazyLock::new(|| Run::load(&checkout("results/reference")).unwrap());

/// Each stored report, with its defect.
static REPORTS: LazyLock<Vec<(&Defect, String)>> = LazyLock::new(|| {
    if std::env::var_os("UPDATE_REPORTS").is_some() {
        write_again(&wanted());
    }
    let read = |file: camino::Utf8PathBuf| {
        let defect = defects::all().iter().find(|defect| path(defect) == file);
        let defect = defect.unwrap_or_else(|| panic!("{file} is of no known defect"));
        (defect, fs_err::read_to_string(file).unwrap())
    };
    stored_files().into_iter().map(read).collect()
});

/// The defects that give wrong answers in the newest release of their part.
fn wanted() -> Vec<&'static Defect> {
    let is_current = |defect: &&Defect| {
        let working = RUN.cells.iter().filter(|it| it.needs_gpu && it.outcome() == Outcome::Pass);
        let newest = working.filter_map(|cell| defect.part.release_in(&cell.facts).0).max();
        newest.is_some_and(|newest| defect.coverage(&newest).is_covered())
    };
    let is_wrong = |defect: &&Defect| serde_json::json!(defect)["severity"] == "wrong";
    defects::all().iter().filter(is_wrong).filter(is_current).collect()
}

fn path(defect: &Defect) -> camino::Utf8PathBuf {
    checkout(FOLDER).join(format!("{}.md", defect.id))
}

fn stored_files() -> BTreeSet<camino::Utf8PathBuf> {
    checkout(FOLDER).read_dir_utf8().unwrap().map(|entry| entry.unwrap().into_path()).collect()
}

/// The reference run is live, so it cannot show such a defect.
fn is_of_core_dump(defect: &Defect) -> bool {
    defect.shown_by.iter().all(|symptom| symptom.stored)
}

fn write_again(wanted: &[&Defect]) {
    let report = |defect: &&Defect| {
        let (project, mut run) = (Project::new(), checkout("results/reference"));
        if is_of_core_dump(defect) {
            let stacks =
                "run --driver=stored --toolkit=13.2 --toolkit=13.5 --debugger=13.2 --out=out";
            let scenario = ["--scenario", &defect.shown_by[0].scenario];
            project.warpcheck(&stacks.split(' ').chain(scenario).collect_vec()).exits(0);
            run = "out".into();
        }
        let command = ["report", run.as_str(), "--format", "issue", "--cell", &defect.id];
        (path(defect), project.warpcheck(&command).exits(0).stdout)
    };
    let reports = wanted.iter().map(report).collect_vec();
    assert!(!reports.is_empty(), "no defect has the severity `wrong`");
    stored_files().iter().try_for_each(fs_err::remove_file).unwrap();
    reports.iter().try_for_each(|(path, text)| fs_err::write(path, text)).unwrap();
}

/// The text of the first code block in this language.
fn block<'a>(report: &'a str, language: &str) -> &'a str {
    report.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

/// The rows of the table of stacks: cuda-gdb, nvcc, the driver and the result.
fn stacks(report: &str) -> Vec<Vec<&str>> {
    let rows = report.lines().filter(|line| line.starts_with("| ")).skip(1);
    rows.map(|row| row.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

#[test]
fn each_wrong_answer_of_the_newest_releases_has_one() {
    assert!(!REPORTS.is_empty());
    let lacking = wanted().into_iter().filter(|it| !path(it).exists()).map(|it| it.id.as_str());
    assert_eq!(lacking.sorted().collect_vec(), [""; 0], "run this with UPDATE_REPORTS=1");
}

#[test]
fn each_is_short_and_has_what_a_vendor_asks_for() {
    for (defect, report) in &*REPORTS {
        assert!(report.lines().count() <= 80, "{report}");
        assert!(report.starts_with(&format!("# {} ", defect.part)), "{report}");
        for needed in ["\nexpected: ", "\nseen:     ", "System: NVIDIA", "Builds: "] {
            assert!(report.contains(needed), "no `{needed}` in {report}");
        }
        let needed =
            if is_of_core_dump(defect) { "\ntarget cudacore " } else { "host compiler g++" };
        assert!(report.contains(needed), "no `{needed}` in {report}");
        let program = block(report, "cuda");
        let launches = program.matches("<<<").count() + program.matches("cudaLaunchKernel").count();
        assert!(program.matches("__global__").count() <= launches, "{report}");
        let quotes = report.contains("\n.debug_line: line ");
        assert_eq!(quotes, defect.part == Part::Compiler, "{report}");
    }
}

#[test]
fn each_compares_stacks_that_differ_in_one_part_and_claims_only_the_cure_that_they_show() {
    let claim = Regex::new(r"A change of (\S+) alone, from (\S+) to (\S+), cures it").unwrap();
    for (_, report) in &*REPORTS {
        let rows = stacks(report);
        let differences =
            |one: &[&str], other: &[&str]| (0..3).filter(|it| one[*it] != other[*it]).collect_vec();
        let mut pairs = rows.iter().array_combinations();
        assert!(pairs.any(|[one, other]| differences(one, other).len() == 1), "{report}");

        let claims = claim.captures_iter(report).map(|found| found.extract().1).collect_vec();
        assert_eq!(claims.len(), report.matches(" cures ").count(), "{report}");
        for [part, from, to] in claims {
            let column = ["cuda-gdb", "nvcc", "driver"].iter().position(|it| *it == part).unwrap();
            let with = |release| {
                rows.iter().filter(move |row| row[column].split(' ').next() == Some(release))
            };
            let is_shown =
                with(from).cartesian_product(with(to).collect_vec()).any(|(bad, good)| {
                    differences(bad, good) == [column]
                        && (bad[3], good[3]) == ("shows it", "passes")
                });
            assert!(is_shown && with(to).all(|row| row[3] != "shows it"), "{report}");
        }
    }
}

/// The code of each line that `script` names, without its comment.
fn named_lines<'a>(script: &str, source_of: impl Fn(&str) -> &'a str) -> Vec<&'a str> {
    let place = Regex::new(r"(?m)^t?break (\w+\.cu):(\d+)").unwrap();
    let code = |[file, line]: [&str; 2]| {
        let line = source_of(file).lines().nth(line.parse::<usize>().unwrap() - 1).unwrap();
        line.split("//").next().unwrap().trim()
    };
    place.captures_iter(script).map(|found| code(found.extract().1)).collect()
}

#[test]
fn each_stops_at_the_lines_of_the_scenario_that_showed_it() {
    for (defect, report) in &*REPORTS {
        let own = named_lines(block(report, "gdb"), |_| block(report, "cuda"));
        let mut scenarios = defect.shown_by.iter().filter_map(|it| RUN.scenarios.get(&it.scenario));
        let has_them = scenarios.any(|whole| {
            named_lines(&whole.script.join("\n"), |file| &whole.sources[file]).starts_with(&own)
        });
        assert!(has_them, "{own:?} in {report}");
    }
}

#[test]
fn each_builds_by_its_own_commands() {
    for (_, report) in &*REPORTS {
        let reader = Project::new();
        reader.write("repro.cu", block(report, "cuda"));
        let build = block(report, "sh").split_once("\ncuda-gdb ").unwrap().0;
        let path = format!("{}/bin:/usr/bin:/bin", compiler());
        Ran::of(&duct::cmd!("sh", "-ec", build).dir(&reader.root).env("PATH", path)).exits(0);
        assert!(reader.root.join("repro").is_file(), "{report}");
    }
}
