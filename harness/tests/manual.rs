//! The manual pages, as `man` shows them.

use crate::common::{Project, Ran};

#[test]
fn every_page_renders_and_cites_only_pages_that_exist() {
    let project = Project::new();
    project.warpcheck(&["man", "--dir", "man/man1"]).exits(0);
    project.warpcheck(&["man", "--dir", "man/man1"]).exits(0);
    let render = "for page in man/*/*; do groff -ww -Kutf8 -man -Tascii -P-cbou -rHY=0 -rLL=200n $page; done";
    let shown = Ran::of(&project.start("sh", &["-ec", render])).exits(0);
    assert_eq!(shown.stderr, "");

    let cited = regex::Regex::new(r"(warpcheck[a-z-]*)\((\d)\)").unwrap();
    for (_, [name, section]) in cited.captures_iter(&shown.stdout).map(|it| it.extract()) {
        assert!(project.root.join(format!("man/man{section}/{name}.{section}")).exists(), "{name}");
    }
    let lines = Vec::from_iter(shown.stdout.lines().map(str::trim));
    for line in ["EXAMPLES", "EXIT STATUS", "warpcheck run --tag smoke", "[limits]", "exclusive"] {
        assert!(lines.iter().any(|it| it.starts_with(line)), "no line `{line}`");
    }
    assert!(!lines.contains(&"EXTRA") && !shown.stdout.contains("|---"));
}

#[test]
fn one_page_is_printed_by_its_topic() {
    let project = Project::new();
    project.warpcheck(&["man", "config"]).exits(0).says(".TH warpcheck-config 5");
    project.warpcheck(&["man", "cache-prune"]).exits(0).says(".TH warpcheck-cache-prune 1");
    project.warpcheck(&["man", "nothing"]).exits(2).says("scenario");
}
