//! `ci/slurm/submit.sh` on a real Slurm, with a real bundle.

use itertools::Itertools;
use rstest::rstest;

use super::cluster::Cluster;
use super::runs;
use crate::common::{PROGRAM, Project, Ran, cache, checkout};

const CONFIG: &str = r#"
[matrix]
drivers = ["host"]
toolkits = ["13.2"]
debuggers = ["toolkit"]
scenarios = ["host-stop", "device-debug-info", "break-in-kernel", "assign", "read-memory", "streams"]
"#;

fn submit(project: &Project, args: &[&str]) -> duct::Expression {
    let script = checkout("ci/slurm/submit.sh");
    let args = [&["--bundle", "night.bundle", "--out", "the night"], args].concat();
    duct::cmd(script.as_std_path(), args).dir(&project.root).env("WARPCHECK", PROGRAM)
}

/// What Slurm granted a task. Each of its GPU cells either ran, or was skipped under that grant.
fn grant(project: &Project, task: u32) -> String {
    let folder = format!("the night/tasks/r580/{task}");
    let log = project.read(&format!("{folder}.log"));
    let grant = log.split_whitespace().find(|word| word.starts_with("CUDA_VISIBLE")).unwrap();
    let run = runs::load(project, &folder);
    let cell = run["cells"].as_array().unwrap().iter().find(|it| it["needs_gpu"] == true).unwrap();
    assert!(
        cell["outcome"] == "pass" || cell["reason"].as_str().unwrap().contains(grant),
        "{cell}"
    );
    grant.to_owned()
}

#[test]
fn a_cancelled_task_is_missing_until_it_is_sent_again() {
    let project = Project::new();
    project.write("warpcheck.toml", CONFIG);
    let bundle = project.command(&["bundle", "--out", "night.bundle", "--arch", "sm_90"]);
    Ran::of(&bundle.env("WARPCHECK_CACHE", cache())).exits(0);
    let cluster = Cluster::start();
    let night = |more: &[&str]| {
        let usual = ["--feature", "r580", "--shards", "3", "--allow-skips", "--record-node"];
        let script = submit(&project, &[&usual, more, &["--", "--sandbox", "host"]].concat());
        script.env("SLURM_CONF", &cluster.config).env("WARPCHECK_CACHE", cache())
    };
    // What an earlier night left for the task that will be cancelled.
    runs::save(&project, "the night/tasks/r580/2", runs::run(1, vec![runs::pass("host", "old")]));

    let held = night(&["--sbatch", "--hold"]);
    let first = std::thread::spawn(move || Ran::of(&held));
    let queued = || cluster.ask("squeue", &["--noheader", "--format=%F"]);
    cluster.until("the array is queued", || !queued().is_empty());
    let job = queued();
    cluster.ask("scancel", &[&format!("{job}_2")]);
    cluster.ask("scontrol", &["release", &job]);
    first.join().unwrap().exits(4).says("shard 2/3").says("--only r580:2");

    // The two that ran side by side each saw one GPU, and not the same one.
    let grants = [1, 3].map(|task| grant(&project, task));
    assert_eq!(
        grants.iter().sorted().collect_vec(),
        ["CUDA_VISIBLE_DEVICES=0", "CUDA_VISIBLE_DEVICES=1"]
    );

    Ran::of(&night(&["--only", "r580:2"])).exits(0).says("tasks 2\n");
    let merged = runs::load(&project, "the night");
    let cells = merged["cells"].as_array().unwrap();
    let passed =
        cells.iter().filter(|cell| cell["outcome"] == "pass" && cell["needs_gpu"] == false);
    let passed = passed.map(|cell| &cell["scenario"]);
    assert_eq!(passed.collect_vec(), ["device-debug-info", "host-stop"]);
    assert_eq!(cells.len(), 6);
    assert!(cells.iter().all(|cell| cell["node"]["name"] == "localhost"));

    let refused = submit(&project, &["--partition", "absent"]).env("SLURM_CONF", &cluster.config);
    Ran::of(&refused).exits(4).says("every result from runner absent");
}

#[test]
fn a_job_on_another_cluster_is_awaited_there() {
    let project = Project::new();
    project.write("night.bundle", "");
    for name in ["sbatch", "squeue"] {
        let stand_in = checkout("harness/tests/report/slurm_stand_in.sh");
        std::os::unix::fs::symlink(stand_in, project.root.join(name)).unwrap();
    }
    let script = submit(&project, &["--partition", "a", "--sbatch", "--clusters=gpu"]);
    Ran::of(&script.env("PATH", format!("{}:/usr/bin:/bin", project.root))).exits(4);
    assert_eq!(project.read("asked"), "gpu\ngpu\n");
}

#[test]
fn a_refused_command_keeps_the_last_night_and_does_not_pass_for_it() {
    let project = Project::new();
    runs::save(&project, "the night", runs::run(1, vec![runs::pass("host", "old")]));
    Ran::of(&submit(&project, &["--partition", "a"])).exits(2);
    project.warpcheck(&["merge", "the night", "--out", "again"]).exits(4);
    assert_eq!(runs::load(&project, "the night/previous")["cells"][0]["scenario"], "old");
}

#[rstest]
#[case(&[], "name a --partition")]
#[case(&["--partition", "../up"], "not one partition")]
#[case(&["--partition", "a", "--feature", "a"], "named twice")]
#[case(&["--partition", "a", "--shards", "0"], "--shards needs a number")]
#[case(&["--partition", "a", "--only", "a:2"], "not a task of this command")]
#[case(&["--partition"], "needs a value")]
fn bad_arguments_are_refused_before_anything_is_sent(#[case] args: &[&str], #[case] why: &str) {
    let project = Project::new();
    project.write("night.bundle", "");
    Ran::of(&submit(&project, args)).exits(2).says(why);
    assert!(!project.root.join("the night").exists());
}
