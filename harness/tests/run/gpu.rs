//! The whole product on a GPU: `cargo test --test end_to_end -- --ignored --test-threads 1 gpu`.

use crate::common::Project;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_scenario_passes_with_the_hosts_toolkit() {
    let project = Project::new();
    project.warpcheck(&["run", "--toolkit", "host"]).exits(0);
    assert!(project.each("outcome").iter().all(|outcome| outcome == "pass"));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn built_without_device_debug_information_no_scenario_reads_the_device() {
    let project = Project::new();
    project.write("warpcheck.toml", "[limits]\ntries = 1");
    project.warpcheck(&["run", "--toolkit", "host", "--condition", "no-device-debug"]).exits(1);
    assert!(
        project.cells().iter().all(|cell| cell["needs_gpu"] == false || cell["outcome"] != "pass")
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_condition_gets_its_cause() {
    Project::new().warpcheck(&["conditions"]).exits(0);
}
