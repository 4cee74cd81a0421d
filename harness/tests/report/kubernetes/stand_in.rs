//! What needs a GPU in a pod, and so is tested with a stand-in for kubectl.

use serde_json::{Value, json};

use crate::common::{PROGRAM, Project, Ran, checkout};

#[test]
fn pods_on_one_gpu_take_turns_and_a_patch_keeps_the_gpus_toleration() {
    let project = Project::new();
    project.write("night.bundle", "");
    let spec = json!({ "tolerations": [{ "key": "team", "operator": "Exists" }] });
    project.write("patch.json", json!({ "spec": { "template": { "spec": spec } } }).to_string());
    let stand_in = checkout("harness/tests/report/kubernetes/kubectl.sh");
    std::os::unix::fs::symlink(stand_in, project.root.join("kubectl")).unwrap();

    let line = "--bundle night.bundle --image pod --out night --shards 2 --patch patch.json \
                --runtime-class nvidia --deadline 2m";
    let script =
        duct::cmd(checkout("ci/kubernetes/submit.sh").as_std_path(), line.split_whitespace())
            .dir(&project.root)
            .env("PATH", format!("{}:/usr/bin:/bin", project.root))
            .env("REAL_KUBECTL", checkout("target/kubernetes/bin/kubectl"))
            .env("WARPCHECK", PROGRAM);
    Ran::of(&script).exits(4).says("waits for its turn");
    assert_eq!(project.read("events"), "start\nend\nstart\nend\n");

    let job: Value = serde_json::from_str(&project.read("job.json")).unwrap();
    let pod = &job["spec"]["template"]["spec"];
    let keys = pod["tolerations"].as_array().unwrap().iter().map(|it| &it["key"]);
    assert_eq!(keys.collect::<Vec<_>>(), ["team", "nvidia.com/gpu"]);
    assert_eq!(pod["runtimeClassName"], "nvidia");
}
