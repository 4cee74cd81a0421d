//! The controls that only read, with a real debugger on the stops that `--save-stops` has saved.

use super::{FOLDER, OwnProgram, only_cell};
use crate::common::{Project, Ran};

fn judge(program: &OwnProgram, scenario: &str) -> (Project, Ran) {
    let (project, stops) =
        (program.project(scenario), format!("--driver=stored:{FOLDER}/recordings"));
    let ran = project.warpcheck(&[
        "run",
        &stops,
        "--debugger=13.2",
        "--sandbox=host",
        "--scenario",
        &program.name,
    ]);
    (project, ran)
}

#[test]
fn a_stored_stop_names_the_defect_and_the_false_twin_is_red() {
    let darts = OwnProgram::named("darts");
    let (project, ran) = judge(&darts, &darts.scenario);
    ran.exits(0).says("darts: right, but for the known defect bool-has-no-location");
    project.warpcheck(&["report", "warpcheck-out", "--format=issue"]).exits(0).says(&darts.defect);
    judge(&darts, &darts.twin).1.exits(1).says("Your scenario does not fit");
}

/// `tolerance` is made from `step`, which the same defect spoils. `offset` is made from an `int`.
#[test]
fn a_value_that_no_read_can_recover_names_both_sides_and_is_red() {
    let caller = OwnProgram::named("caller");
    let (project, ran) = judge(&caller, &caller.scenario);
    ran.exits(1).says("Either your scenario").says("`print offset` passes");
    assert!(only_cell(&project)["defect"].is_null());
}
