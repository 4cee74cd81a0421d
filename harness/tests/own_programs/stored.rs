//! The controls that only read, with a real debugger on the stops that `--save-stops` has saved.

use rstest::rstest;

use super::{FOLDER, OwnProgram, only_cell};

#[rstest]
fn a_stored_stop_names_the_defect_and_the_false_twin_is_red(
    #[values("caller", "darts")] name: &str,
) {
    let program = OwnProgram::named(name);
    let stops = format!("--driver=stored:{FOLDER}/recordings");
    let run = ["run", &stops, "--debugger=13.2", "--sandbox=host", "--scenario", name];
    let project = program.project(&program.scenario);
    project.warpcheck(&run).exits(0).says("right, but for the known defect");
    assert_eq!(only_cell(&project)["defect"], program.defect);
    project
        .warpcheck(&["report", "warpcheck-out", "--format=issue"])
        .exits(0)
        .says(&program.defect);

    program.project(&program.twin).warpcheck(&run).exits(1).says("Your scenario does not fit");
}
