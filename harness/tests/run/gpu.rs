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
    Project::new().warpcheck(&["conditions", "--toolkit", "host"]).exits(0);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn once_a_hang_has_broken_the_gpu_its_other_cells_are_errors() {
    let project = Project::with_own_scenarios("step = '5s'");
    for (name, more) in [("a-before", ""), ("b-hangs", "'hang'"), ("c-after", "")] {
        project.write(&format!("own/{name}.cu"), include_str!("wedge.cu"));
        let scenario = format!(
            "kernel = '{name}.cu'\ntags = ['own']\nargs = ['{}/broken', {more}]\nsteps = [\n\
             {{ break = '@store' }}, {{ run = true, stops = {{ on = 'device' }} }},\n\
             {{ print = 'value', is = 7 }}, {{ finish-program = true }}]",
            project.root
        );
        project.write(&format!("own/{name}.toml"), scenario);
    }
    let run = ["run", "--toolkit", "host", "--sandbox", "host"];
    project.warpcheck(&run).exits(1).says("after which the GPU no longer works");
    assert_eq!(project.each("outcome"), ["pass", "hang", "error"]);
}
