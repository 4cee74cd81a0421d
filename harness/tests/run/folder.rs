//! A run's folder: the last run is kept, never passes for a new one, and the user's files stay.

use std::os::unix::fs::PermissionsExt;

use rstest::rstest;

use crate::common::{Project, Ran};

const RUN: &str = "run --allow-skips --sandbox host";

impl Project {
    fn line(&self, line: &str) -> Ran {
        self.run(&[&line.split(' ').collect::<Vec<_>>()])
    }

    /// One passing scenario, with its finished run in `warpcheck-out`.
    fn after_a_run() -> Self {
        let project = Self::with_own_scenarios("step = '10m'");
        project.behaving("mine", "well", 42);
        project.line(RUN).exits(0);
        project
    }

    fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }
}

#[rstest]
#[case::an_unknown_scenario("run --scenario nothing")]
#[case::an_unknown_flag("run --no-such-flag --out=warpcheck-out")]
#[case::a_mistyped_release("run --sandbox host --debugger 99.9")]
#[case::one_of_two_releases("run --sandbox host --debugger 12.4 --debugger 99.9")]
#[case::a_resumed_run("run --resume --config absent.toml")]
#[case::conditions("conditions --config absent.toml --out warpcheck-out")]
#[case::bisect("bisect --axis debugger --good 12.4 --bad 12.4 --out warpcheck-out")]
#[case::explore("explore --seeds 0.. --out warpcheck-out")]
#[case::check_package("check-package absent.deb --live")]
#[case::merge("merge absent --out warpcheck-out")]
fn a_refused_command_keeps_the_last_run_and_does_not_pass_for_it(#[case] line: &str) {
    let project = Project::after_a_run();
    let finished = project.read("warpcheck-out/run.json");
    for _ in 0..2 {
        project.line(line).exits(2);
        assert_eq!(project.read("warpcheck-out/previous/run.json"), finished);
    }
    let both = "warpcheck-out/run.json warpcheck-out/previous/run.json";
    let merged = project.line(&format!("merge {both} --allow-skips --out night"));
    assert!(matches!(merged.code, Some(3 | 4)), "{merged:?}");
    assert!(project.line("report warpcheck-out --allow-skips").stdout.starts_with("Incomplete"));

    project.line(&format!("{RUN} --reuse warpcheck-out")).exits(0);
    assert_ne!(project.each("reused"), [""]);
    assert!(project.read(&format!("warpcheck-out/{}", project.each("transcript")[0])).len() > 100);
    assert!(!project.has("warpcheck-out/previous"));
}

#[test]
fn a_stopped_run_keeps_the_last_one_until_it_is_resumed_to_its_end() {
    let project = Project::after_a_run();
    let finished = project.read("warpcheck-out/run.json");
    project.line(&format!("{RUN} --time-limit 0s")).exits(4);
    project.line("run --scenario nothing").exits(2);
    assert_eq!(project.read("warpcheck-out/previous/run.json"), finished);
    project.write("warpcheck-out/previous/notes.txt", "mine");

    project.line(&format!("{RUN} --resume")).exits(0);
    assert!(!project.has("warpcheck-out/previous/run.json"));
    project.line(RUN).exits(0);
    assert_eq!(project.read("warpcheck-out/previous/notes.txt"), "mine");
}

#[rstest]
fn a_folder_with_a_file_of_the_users_under_a_runs_name_is_refused(
    #[values("run.json", "journal.jsonl", "transcripts", "previous/run.json", "previous")]
    name: &str,
    #[values(false, true)] is_link: bool,
) {
    let project = Project::new();
    let path = project.write(&format!("out/{name}"), r#"{"format": 1}"#);
    if is_link {
        fs_err::rename(&path, project.root.join("target")).unwrap();
        std::os::unix::fs::symlink(project.root.join("target"), &path).unwrap();
    }
    for command in ["run", "conditions", "explore", "merge --expect one"] {
        project.line(&format!("{command} --out out")).exits(2).says("is not as warpcheck wrote it");
    }
    assert_eq!(project.read(&format!("out/{name}")), r#"{"format": 1}"#);
    assert_eq!(project.root.join("out").read_dir().unwrap().count(), 1);
    assert_eq!(path.is_symlink(), is_link);
}

#[test]
fn only_warpchecks_own_files_go_when_a_run_is_replaced() {
    let project = Project::after_a_run();
    let old = format!("warpcheck-out/{}", project.each("transcript")[0]);
    let copy = old.replace(".mi", ".copy.mi");
    let mine =
        ["transcripts/session.mi", "merged-transcripts/a.mi", "defects/1/issue.md", "issue.md"];
    let mine = mine.map(|name| format!("warpcheck-out/{name}"));
    for path in mine.iter().chain([&copy]) {
        project.write(path, "mine");
    }
    project.line("merge warpcheck-out --allow-skips --out warpcheck-out").exits(0);
    assert!(!project.has(&old) && !project.has("warpcheck-out/journal.jsonl"));
    let merged = format!("warpcheck-out/{}", project.each("transcript")[0]);
    project.line(RUN).exits(0);
    assert!(project.has(&old) && !project.has(&merged));
    let bisect = "bisect --axis debugger --good 12.4 --bad 13.2 --sandbox host --scenario mine";
    project
        .line(&format!("{bisect} --out warpcheck-out"))
        .exits(2)
        .says("issue.md is not as warpcheck wrote it");
    assert!(mine.iter().chain([&copy]).all(|path| project.read(path) == "mine"));
}

/// This search was written before reproducers had checksums.
#[test]
fn a_reproducer_that_the_user_has_touched_outlasts_its_run() {
    let project = Project::new();
    let packed = fs_err::read(crate::common::checkout(crate::explore::OLD_SEARCH)).unwrap();
    let mut run: serde_json::Value =
        serde_json::from_slice(&liblzma::decode_all(&packed[..]).unwrap()).unwrap();
    run["cells"].as_array_mut().unwrap().truncate(1);
    run["defects"].as_array_mut().unwrap().truncate(3);
    project.write("out/run.json", run.to_string());
    let folders = [0, 1, 2].map(|at| run["defects"][at]["reproducer"].as_str().unwrap());
    for folder in folders {
        project.write(&format!("out/{folder}/issue.md"), "generated");
    }
    let [annotated, edited, untouched] = folders.map(|folder| format!("out/{folder}"));

    project.write(&format!("{annotated}/notes.txt"), "mine");
    project.line("merge out --out out");
    assert_eq!(project.read(&format!("{annotated}+/issue.md")), "generated");
    project.write(&format!("{edited}/issue.md"), "mine");
    let explore = "explore --allow-skips --seeds 0..1 --build host --toolkit 12.4 --sandbox host";
    project.line(&format!("{explore} --reduce-time 0s --out out")).exits(0);

    assert_eq!(project.read(&format!("{annotated}/notes.txt")), "mine");
    assert_eq!(project.read(&format!("{annotated}/issue.md")), "generated");
    assert_eq!(project.read(&format!("{edited}/issue.md")), "mine");
    assert!(!project.has(&untouched) && !project.has("out/previous"));
}

#[test]
fn accept_keeps_a_link_to_the_baseline_and_takes_no_run_that_never_began() {
    let project = Project::after_a_run();
    let real = project.write("shared/baseline.toml", "format = 1\n");
    fs_err::set_permissions(&real, PermissionsExt::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink(&real, project.root.join("warpcheck-baseline.toml")).unwrap();
    project.line("run --scenario nothing").exits(2);
    project.line("accept warpcheck-out").exits(2).says("previous/");
    project.line("accept warpcheck-out/previous").exits(0);
    assert!(project.read("shared/baseline.toml").contains("mine"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn emit_replaces_only_the_programs_that_it_wrote() {
    let project = Project::new();
    project.line("explore --seeds 7..8 --emit kernels").exits(0);
    project.line("explore --seeds 7..8 --build lines --emit kernels").exits(0);
    let edited = project.read("kernels/7.cu") + "// mine\n";
    project.write("kernels/7.cu", &edited);
    project.line("explore --seeds 6..8 --emit kernels").exits(2).says("kernels/7.cu");
    assert_eq!(project.read("kernels/7.cu"), edited);
    assert!(!project.has("kernels/6.cu"));
}

#[rstest]
#[case("man --dir .", "warpcheck-run.1")]
#[case("new-scenario NAME --dir .", "scenario.schema.json")]
#[case("bundle --toolkit 12.4 --scenario host-stop --out night", "night")]
fn a_command_replaces_its_own_file_and_no_other(#[case] line: &str, #[case] name: &str) {
    let project = Project::new();
    let path = project.write(name, "mine");
    project.line(line).exits(2).says(name);
    fs_err::rename(&path, project.root.join("target")).unwrap();
    std::os::unix::fs::symlink("target", &path).unwrap();
    project.line(line).exits(2).says(name);
    assert_eq!(project.read(name), "mine");

    fs_err::remove_file(path).unwrap();
    for scenario in ["first", "second"] {
        project.line(&line.replace("NAME", scenario)).exits(0);
    }
}
