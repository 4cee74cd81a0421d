//! `warpcheck scenarios`.

use serde_json::json;

use crate::common::Project;

const OWN: &str = r#"
about = "Stop in my solver"
tags = ["solver"]
program = "not-built-yet"
needs = { gpu = false }
steps = [{ break = "main" }, { run = true, stops = { in = "main" } }, { print = "n", is = 1 }]
"#;

#[test]
fn built_in_scenarios_and_the_configs_are_listed() {
    let project = Project::new();
    project.write("warpcheck.toml", "scenario-paths = ['own']\n[matrix]\ntags = ['smoke']");
    project.write("own/mine.toml", OWN);
    let text = project.warpcheck(&["scenarios"]).exits(0);
    text.says("breakpoints\n").says("step-into").says("your own\n  mine").says("solver [solver]");

    let own = project.warpcheck(&["scenarios", "--tag", "solver", "--json"]).exits(0).json();
    let expected = json!([{
        "name": "mine", "about": "Stop in my solver", "area": null, "tags": ["solver"],
        "built_in": false, "needs_gpu": false,
    }]);
    assert_eq!(own["scenarios"], expected);
    project.warpcheck(&["scenarios", "--tag", "smok"]).exits(2).says("smoke");
}
