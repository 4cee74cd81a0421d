//! `warpcheck cache`. The provisioner is tested beside its code, in `harness/provision/src/provision/tests`.

use std::fs::File;

use crate::common::{Project, Ran};

fn cache(project: &Project, args: &[&str]) -> Ran {
    let command = project.command(&[&["cache"], args].concat());
    Ran::of(&command.env("WARPCHECK_CACHE", "cache"))
}

#[test]
fn an_absent_cache_is_empty_and_stays_absent() {
    let project = Project::new();
    cache(&project, &[]).exits(0).says("0 entries (0 B) in /");
    cache(&project, &["prune", "--all"]).exits(0).says("Removed 0 entries");
    assert!(!project.root.join("cache").exists());
}

#[test]
fn a_prune_removes_old_entries_but_not_a_live_runs_or_the_users_files() {
    let project = Project::new();
    let mine = ["cache/mine.txt", "cache/v1/entries/mine.txt", "cache/v1/runs/1/mine.txt"];
    for path in mine {
        project.write(path, "mine");
    }
    for name in ["old", "new", "used"] {
        project.write(&format!("cache/v1/entries/{name}/record"), "damaged");
    }
    let old = File::open(project.root.join("cache/v1/entries/old/record")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    let live_run = File::open(project.write("cache/v1/runs/live/uses", "used\n")).unwrap();
    live_run.lock().unwrap();

    cache(&project, &[]).exits(0).says("damaged").says("in use").says("3 entries");
    cache(&project, &["prune", "--older-than", "7d"]).exits(0).says("Removed 1 entry");
    cache(&project, &["prune", "--all"]).exits(0).says("Removed 1 entry").says("Live runs use 1");
    let entries = cache(&project, &["--json"]).exits(0).json()["entries"].take();
    assert_eq!((&entries[0]["title"], &entries[0]["in_use"]), (&"used".into(), &true.into()));

    live_run.unlock().unwrap();
    cache(&project, &["prune", "--all"]).exits(0).says("kept 0 entries");
    assert_eq!(mine.map(|path| project.read(path)), ["mine"; 3]);
}

#[test]
fn a_wrong_age_is_bad_input() {
    cache(&Project::new(), &["prune", "--older-than", "soon"]).exits(2).says("--older-than");
}
