//! `ci/kubernetes` and its images on a real Kubernetes, with a real bundle.

mod cluster;
mod stand_in;

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;
use serde_json::{Value, json};

use self::cluster::Cluster;
use super::runs;
use crate::common::{PROGRAM, Project, Ran, cache, checkout};

const CONFIG: &str = r#"
[matrix]
toolkits = ["13.2"]
scenarios = ["host-stop", "host-gdbserver", "host-python", "device-debug-info", "break-in-kernel"]
"#;

/// This cluster has no network for pods, and no registry. The image has no entry for this user.
const PATCH: &str = "
spec:
  template:
    spec:
      hostNetwork: true
      securityContext: { runAsUser: 12345, runAsGroup: 54321 }
      containers: [{ name: warpcheck, imagePullPolicy: Never }]
";

/// Text with a special meaning in JSON, in YAML, in a shell or to Kubernetes.
const HOSTILE: &str = "a\"b\\c & $(HOME) $$ `id` ', \n- x: {y}\t\u{1b}\u{2028}é";

struct Fleet {
    cluster: Cluster,
    project: Project,
}

impl Fleet {
    /// `line` is split at its spaces. The results go to the folder `the NAMESPACE`.
    fn submit(&self, namespace: &str, line: &str, more: &[&str]) -> Script {
        let (files, script) = (Project::new(), checkout("ci/kubernetes/submit.sh"));
        let (pid, folder) = (files.root.join("pid"), format!("the {namespace}"));
        // Tests that are started in the background ignore SIGINT, and a script cannot trap it then.
        let note_pid = r#"echo $$ >"$0" && exec env --default-signal=INT "$@""#;
        let start = ["sh", "-c", note_pid, pid.as_str(), script.as_str()];
        let usual = ["--bundle", "night.bundle", "--image", "warpcheck.test/pod", "--allow-skips"];
        let place = ["--namespace", namespace, "--out", &folder];
        let words = [&start[..], &usual, &place, &line.split(' ').collect_vec(), more].concat();
        let command = self.cluster.command(&words).dir(&self.project.root).stdin_null();
        let command = command.stderr_to_stdout().stdout_path(files.root.join("log"));
        Script { handle: command.unchecked().start().unwrap(), files }
    }

    fn namespace(&self, name: &str, level: &str) {
        let labels = json!({ "pod-security.kubernetes.io/enforce": level });
        let metadata = json!({ "name": name, "labels": labels });
        self.cluster
            .create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata }));
        self.cluster.until("it has an account", || !self.list("serviceaccounts", name).is_empty());
    }

    fn list(&self, what: &str, namespace: &str) -> Vec<Value> {
        self.cluster.list(&format!("{what} --namespace={namespace}"))
    }

    fn wait_for_pods(&self, namespace: &str, count: usize) -> Vec<Value> {
        self.cluster.until("the pods exist", || self.list("pods", namespace).len() == count);
        self.list("pods", namespace)
    }

    fn left(&self, namespace: &str) -> Vec<String> {
        self.list("jobs,pods", namespace).iter().map(name).collect()
    }
}

fn name(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().to_owned()
}

/// `submit.sh` in the background. It is killed if its test fails.
struct Script {
    handle: duct::Handle,
    files: Project,
}

impl Script {
    /// The handle's own process may be sudo, which cannot pass every signal on.
    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.files.read("pid").trim().parse().unwrap()), signal).unwrap();
    }

    fn finish(&self) -> Ran {
        let ended = self.handle.wait_timeout(std::time::Duration::from_secs(300)).unwrap();
        let ran = Ran::from(
            ended.unwrap_or_else(|| panic!("it has not ended: {}", self.files.read("log"))),
        );
        Ran { stdout: self.files.read("log"), ..ran }
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        self.handle.kill().ok();
    }
}

/// The key, the outcome and the node of each cell.
fn results(run: &Value) -> Vec<String> {
    let cells = run["cells"].as_array().unwrap().iter();
    let parts =
        |cell: &Value| json!([cell["stack"], cell["scenario"], cell["outcome"], cell["node"]]);
    cells.map(|cell| parts(cell).to_string()).sorted().collect()
}

/// One cluster serves every check, since it is slow to start.
#[test]
fn a_bundle_runs_on_a_real_cluster() {
    let project = Project::new();
    project.write("warpcheck.toml", CONFIG);
    project.write("patch.yml", PATCH);
    let bundle = project.command(&["bundle", "--out", "night.bundle", "--arch", "sm_90"]);
    Ran::of(&bundle.env("WARPCHECK_CACHE", cache())).exits(0);
    let fleet = Fleet { cluster: Cluster::start(&project.root.join("night.bundle")), project };
    fleet.cluster.kubectl("label node node-a example.com/pool=hopper");

    a_deleted_pod_is_missing_until_it_is_sent_again(&fleet);
    ctrl_c_deletes_its_own_jobs_and_a_killed_scripts_expire(&fleet);
    the_cronjob_tests_every_node(&fleet);
    a_node_that_runs_nothing_is_missing(&fleet);
}

fn a_deleted_pod_is_missing_until_it_is_sent_again(fleet: &Fleet) {
    let Fleet { cluster, project } = fleet;
    let line = "--patch patch.yml --label example.com/pool=hopper --shards 3";
    fleet.namespace("shards", "privileged");
    // What an earlier night left for the shard that will be lost.
    runs::save(project, "the shards/tasks/hopper/2", runs::run(1, vec![runs::pass("host", "old")]));

    // The pods ask for a GPU, so they wait until the node has one.
    let first = fleet.submit("shards", line, &[]);
    let is_told = || first.files.read("log").contains("Insufficient nvidia.com/gpu");
    cluster.until("the script says why they wait", is_told);
    // While the script stands still, the pods run and get no bundle, so none can finish first.
    first.signal(Signal::SIGSTOP);
    cluster.advertise("node-a", 3);
    let second_pod = name(&fleet.wait_for_pods("shards", 3)[1]);
    let is_running = |pod: &Value| pod["status"]["phase"] == "Running";
    cluster.until("the pods run", || fleet.list("pods", "shards").iter().all(is_running));
    cluster.kubectl(&format!("delete pod {second_pod} --namespace=shards --wait=false"));
    first.signal(Signal::SIGCONT);
    first.finish().exits(4).says("shard 2/3").says("--only hopper:2");
    assert_eq!(fleet.left("shards"), [""; 0]);

    let again = fleet.submit("shards", line, &["--only", "hopper:2"]);
    let whole =
        ["run", "--bundle=night.bundle", "--sandbox=host", "--runner=hopper", "--allow-skips"];
    Ran::of(&project.command(&whole).env("CUDA_VISIBLE_DEVICES", "")).exits(0);
    again.finish().exits(0).says(", for 2\n").says("3 passed, 1 skipped");
    let merged = runs::load(project, "the shards");
    assert_eq!(results(&merged), results(&runs::load(project, "warpcheck-out")));
    let cell = merged["cells"].as_array().unwrap().iter().find(|it| it["scenario"] == "host-stop");
    let transcript = cell.unwrap()["transcript"].as_str().unwrap();
    assert!(project.read(&format!("the shards/{transcript}")).contains("breakpoint-hit"));
    assert_eq!(fleet.left("shards"), [""; 0]);
}

/// No node has the label, so these pods need no patch, and show that the namespace admits them.
fn ctrl_c_deletes_its_own_jobs_and_a_killed_scripts_expire(fleet: &Fleet) {
    fleet.namespace("strict", "restricted");
    let killed = fleet.submit("strict", "--label pool=none", &["--", HOSTILE]);
    let pod = fleet.wait_for_pods("strict", 1).remove(0);
    let command = pod["spec"]["containers"][0]["command"].as_array().unwrap();
    assert_eq!(command.last().unwrap(), &HOSTILE.replace('$', "$$"));
    let others = fleet.left("strict");

    let stopped = fleet.submit("strict", "--label a:pool=none --label b:pool=none", &[]);
    fleet.wait_for_pods("strict", 3);
    stopped.signal(Signal::SIGINT);
    stopped.finish().exits(4);
    assert_eq!(fleet.left("strict"), others);

    // Kubernetes keeps both limits. They are shortened here, once they are seen to be set.
    killed.signal(Signal::SIGKILL);
    let job = fleet.list("jobs", "strict").remove(0);
    let limits = ["activeDeadlineSeconds", "ttlSecondsAfterFinished"];
    assert_eq!(limits.map(|limit| &job["spec"][limit]), [7200, 300]);
    let patch = json!({ "spec": { limits[0]: 1, limits[1]: 0 } });
    fleet.cluster.kubectl(&format!("patch job {} --namespace=strict --patch={patch}", name(&job)));
    fleet.cluster.until("the Job has expired", || fleet.left("strict").is_empty());
}

fn the_cronjob_tests_every_node(fleet: &Fleet) {
    let Fleet { cluster, project } = fleet;
    let nightly = fs_err::read_to_string(checkout("ci/kubernetes/nightly.yml")).unwrap();
    let nightly = nightly.replace("registry.example/warpcheck-", "warpcheck.test/");
    let nightly = nightly.replace("registry.example/warpcheck", "warpcheck.test/pod");
    // The namespace warns of a pod that the level `restricted` would refuse.
    let file = project.write("nightly.yml", nightly);
    cluster.kubectl(&format!("apply --warnings-as-errors --filename={file}"));
    cluster.kubectl(
        "label --overwrite namespace warpcheck pod-security.kubernetes.io/enforce=privileged",
    );

    let nights = project.root.join("nights");
    (1..=30).for_each(|day| drop(project.write(&format!("nights/night-2020-01-{day:02}/a"), "")));
    duct::cmd!("chmod", "-R", "a+rwX", &nights).run().unwrap();
    cluster.create(&json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": "nights" },
        "spec": {
            "capacity": { "storage": "10Gi" }, "accessModes": ["ReadWriteOnce"],
            "hostPath": { "path": nights },
            "claimRef": { "namespace": "warpcheck", "name": "warpcheck-nights" },
        },
    }));
    let from_cronjob = "create job tonight --from=cronjob/warpcheck --namespace=warpcheck";
    let mut job = cluster.kubectl(&format!("{from_cronjob} --dry-run=client --output=json")).json();
    let pod = &mut job["spec"]["template"]["spec"];
    pod["hostNetwork"] = true.into();
    if !nix::unistd::getuid().is_root() {
        // The test must be able to remove what the pod writes.
        pod["securityContext"]["runAsUser"] = nix::unistd::getuid().as_raw().into();
    }
    let container = &mut pod["containers"][0];
    container["imagePullPolicy"] = "Never".into();
    let server = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", "6443")];
    let server = server.map(|(name, value)| json!({ "name": name, "value": value }));
    container["env"].as_array_mut().unwrap().extend(server);
    let more = ["--allow-skips", "--patch", "/nights/patch.yml"];
    container["args"].as_array_mut().unwrap().extend(more.map(Value::from));
    project.write("nights/patch.yml", PATCH);
    cluster.create(&job);

    let status = || cluster.kubectl("get job tonight --namespace=warpcheck --output=json").json();
    cluster.until("the night is over", || status()["status"]["conditions"].is_array());
    let log = cluster.kubectl("logs job/tonight --namespace=warpcheck").says("3 passed, 1 skipped");
    assert_eq!(status()["status"]["failed"], Value::Null, "{}", log.stdout);
    assert!(!log.stdout.to_lowercase().contains("forbidden"), "{}", log.stdout);
    assert!(fleet.left("warpcheck").iter().all(|name| name.starts_with("tonight")));

    let kept = nights.read_dir_utf8().unwrap().map(|it| it.unwrap().file_name().to_owned());
    let kept = kept.filter(|name| name.starts_with("night-")).sorted().collect_vec();
    assert_eq!((kept.len(), kept[0].as_str()), (30, "night-2020-01-02"));
    let run = runs::load(project, &format!("nights/{}", kept[29]));
    assert_eq!(run["cells"][0]["node"]["name"], "node-a");
}

/// The other nodes have no kubelet, as if they were cut off.
fn a_node_that_runs_nothing_is_missing(fleet: &Fleet) {
    let cluster = &fleet.cluster;
    for name in ["node-b", "cordoned", "no-gpu", "no-plugin", "failed", "mig", "in-repair"] {
        let spec = json!({ "unschedulable": name == "cordoned" });
        let metadata = json!({ "name": name });
        cluster.create(
            &json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec }),
        );
    }
    cluster.advertise("node-b", 1);
    ["failed", "mig", "in-repair"].iter().for_each(|node| cluster.advertise(node, 0));
    let instances = json!({ "status": { "capacity": { "nvidia.com/mig-1g.10gb": "7" } } });
    cluster.kubectl(&format!("patch node mig --subresource=status --patch={instances}"));
    cluster.kubectl("label node no-plugin nvidia.com/gpu.present=true");
    cluster.advertise("cordoned", 8);
    fleet.namespace("nodes", "privileged");
    let line = "--patch patch.yml --every-node --except in-repair";

    // The deadline ends the wait for one node, and cuts the other's pod off.
    let first = fleet.submit("nodes", &format!("{line} --deadline 3s"), &[]);
    let first = first.finish().exits(4).says("cordoned is cordoned").says("node-b did not finish");
    assert!(!first.stdout.contains("no-gpu"), "{}", first.stdout);
    first.says("--only kubernetes:node-b").says("its pod asks for nvidia.com/mig-1g.10gb");
    assert_eq!(fleet.left("nodes"), [""; 0]);

    fleet
        .submit("nodes", line, &["--only", "kubernetes:node-a"])
        .finish()
        .exits(4)
        .says("3 passed");
    let run = runs::load(&fleet.project, "the nodes");
    assert_eq!(run["cells"][0]["node"]["name"], "node-a");
    let missing =
        run["missing"].as_array().unwrap().iter().map(|key| key["scenario"].as_str().unwrap());
    let expected = ["cordoned", "failed", "mig", "no-plugin", "node-b"];
    assert_eq!(
        missing.sorted().collect_vec(),
        expected.map(|node| format!("results from node {node}"))
    );

    // This file is what shows that the device plugin has put a pod under MPS.
    let mps = json!([
        { "name": "CUDA_MPS_PIPE_DIRECTORY", "value": "/mps" },
    ]);
    fleet.project.write("mps/control", "");
    let spec = json!({
        "volumes": [{ "name": "mps", "hostPath": { "path": fleet.project.root.join("mps") } }],
        "containers": [
            { "name": "warpcheck", "env": mps, "volumeMounts": [{ "name": "mps", "mountPath": "/mps" }] },
        ],
    });
    fleet
        .project
        .write("mps.json", json!({ "spec": { "template": { "spec": spec } } }).to_string());
    let line = "--patch patch.yml --patch mps.json --label example.com/pool=hopper";
    fleet.submit("nodes", line, &[]).finish().exits(4).says("shared by MPS");
}

#[rstest]
#[case("--label pool", "not one label")]
#[case("--label ../up:a=b", "not one label")]
#[case("--label a=x --label b=x", "named twice")]
#[case("--shards 0", "--shards needs a number")]
#[case("--every-node --shards 2", "takes no --shards")]
#[case("--except node-a", "needs --every-node")]
#[case("--runtime-class a\"b", "--runtime-class needs a name")]
#[case("--deadline soon", "--deadline needs a time")]
#[case("--resource gpu\"", "--resource needs a name")]
#[case("--patch absent.yml", "there is no absent.yml")]
#[case("--only kubernetes:2", "not a task of this command")]
#[case("--image", "needs a value")]
fn bad_arguments_are_refused_before_anything_is_sent(#[case] line: &str, #[case] why: &str) {
    let project = Project::new();
    project.write("night.bundle", "");
    let kubectl = project.write("bin/kubectl", "#!/bin/sh\nmkdir night\n");
    duct::cmd!("chmod", "+x", kubectl).run().unwrap();
    let line = format!("--bundle night.bundle --image pod --out night {line}");
    let script = duct::cmd(checkout("ci/kubernetes/submit.sh").as_std_path(), line.split(' '));
    let script = script.env("PATH", format!("{}/bin:/usr/bin:/bin", project.root));
    Ran::of(&script.dir(&project.root).env("WARPCHECK", PROGRAM)).exits(2).says(why);
    assert!(!project.root.join("night").exists());
}
