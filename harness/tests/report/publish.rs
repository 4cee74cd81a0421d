//! `ci/publish.sh`, which is the logic of the nightly workflows.

use super::runs::{crash, pass, run, save};
use crate::common::{PROGRAM, Project, Ran, checkout};

#[test]
fn each_night_is_published_with_its_own_results() {
    let project = Project::new();
    let publish = |runs: &str| {
        let script = duct::cmd!(
            checkout("ci/publish.sh").as_std_path(),
            runs,
            "the site",
            "history",
            "hopper"
        );
        Ran::of(&script.dir(&project.root).env("WARPCHECK", PROGRAM).env("NIGHTS", "2"))
    };
    let mine = project.write("the site/index.html", "mine");
    publish("first").exits(2).says("did not write the site/index.html");
    fs_err::remove_file(mine).unwrap();

    save(&project, "first/run-hopper-1", run(1, vec![pass("host", "a")]));
    publish("first").exits(0);
    assert!(project.read("the site/summary.md").contains("No unexpected failure"));

    save(&project, "second", run(2, vec![crash("host", "a")]));
    publish("second").exits(1);
    assert!(project.read("the site/index.html").contains("Last good 2026-01-01"));
    assert!(project.read("the site/diff.txt").starts_with("1 cell broke"));
    assert!(project.read("the site/junit.xml").contains("<failure "));

    // No runner replaced the results that were published long ago.
    publish("first").exits(4).says("earlier night");

    publish("nothing-arrived").exits(4);
    assert!(project.read("the site/summary.md").contains("every result from runner hopper"));
    assert_eq!(project.root.join("history").read_dir().unwrap().count(), 2);

    project.write("damaged/run.json", "{");
    publish("damaged").exits(2);
    assert!(!project.root.join("the site/summary.md").exists());
    project.warpcheck(&["merge", "the site/run", "--out", "again"]).exits(4);
    assert!(project.read("the site/run/previous/run.json").contains(r#""outcome""#));
}
