//! Runs the commands of the README and of the first-run page, as they are written there.

use itertools::Itertools;

use crate::common::{PROGRAM, Project, Ran, checkout};

pub const README: &str = include_str!("../../README.md");
const FIRST_RUN: &str = include_str!("../../docs/first-run.md");

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

/// The commands of a page's shell blocks, without their comments.
pub fn commands(page: &str) -> Vec<&str> {
    let lines = blocks(page, "sh\n").flat_map(str::lines);
    lines.map(|line| line.split_once(" #").map_or(line, |(command, _)| command).trim()).collect()
}

fn shell(project: &Project, command: &str) -> Ran {
    let folder = camino::Utf8Path::new(PROGRAM).parent().unwrap();
    let path = format!("{folder}:/usr/bin:/bin");
    let shell = project.start("/bin/sh", &["-c", command]);
    Ran::of(&shell.env("PATH", path).env("CUDA_VISIBLE_DEVICES", ""))
}

#[test]
fn the_first_run_goes_as_its_page_says() {
    let project = Project::new();
    let mut printed = String::new();
    for command in commands(FIRST_RUN) {
        let ran = shell(&project, command);
        printed += &match command.split(' ').nth(1) {
            // The machines that run this test have no cuda-gdb of their own, or hide their GPU.
            Some("doctor") => ran.says("cuda-gdb").stdout,
            Some("diff") => ran.exits(1).stdout,
            _ => ran.exits(0).stdout,
        };
    }
    blocks(FIRST_RUN, "text\n").for_each(|shown| assert!(printed.contains(shown), "{printed}"));
    assert!(project.read("report.html").contains("wide-caller-values-wrong"));
    assert!(project.read("issue.md").starts_with("# cuda-gdb 13.2"));
    assert!(printed.contains("my-kernel"), "{printed}");
}

/// `run::main_job` runs the README's `run`, and the test command runs all of this.
#[test]
fn each_other_command_of_the_readme_is_run_by_a_test_or_by_the_release_check() {
    let [install, doctor, run, test] = commands(README)[..] else { panic!("a command is new") };
    let read = |path| fs_err::read_to_string(checkout(path)).unwrap();
    assert!(install == "pip install ." && read("ci/release/check.sh").contains("pip\" install"));
    assert!(commands(FIRST_RUN).contains(&doctor) && run.starts_with("warpcheck run"));
    assert!(read(".ci/run").lines().contains(&test));
}

#[test]
fn the_readmes_table_gives_commands_that_exist() {
    let quoted = README.split('`').filter(|text| text.starts_with("warpcheck "));
    for command in quoted.filter(|text| !text.contains('\n')) {
        let needs_nothing = command.contains(" defects ") || command.contains(" init ");
        let (own, _) = command.split_once(" -- ").unwrap_or((command, ""));
        let command = if needs_nothing { own.to_owned() } else { format!("{own} --help") };
        shell(&Project::new(), &command).exits(0);
    }
}

#[test]
fn the_readmes_wrong_value_is_one_that_a_gpu_gave() {
    let value = blocks(README, "text\n").next().unwrap().trim().rsplit(' ').next().unwrap();
    let run = fs_err::read_to_string(checkout("results/reference/run.json")).unwrap();
    assert!(run.contains(&format!(r#""expected":"real = 5.25","seen":"real = {value}""#)));
}

#[test]
fn the_readme_and_the_manual_keep_to_their_lengths() {
    let pages = glob::glob(checkout("docs/*.md").as_str()).unwrap().map(Result::unwrap);
    let words = pages.map(|page| fs_err::read_to_string(page).unwrap().split_whitespace().count());
    let (words, lines) = (words.sum::<usize>(), README.lines().count());
    assert!((1..=25_000).contains(&words) && lines <= 90, "{words} words, {lines} lines");
}
