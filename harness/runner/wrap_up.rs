//! What can be said of a run only when its cells are in.

use super::Project;
use super::open_stack::OpenStack;
use crate::model::Run;
use crate::plan::Filter;
use crate::{diagnose, verdict};

pub fn wrap_up(run: &mut Run, project: &Project, filter: &Filter, ran_out_of_time: bool) {
    verdict::withdraw_excuses(&mut run.cells, &OpenStack::control_scenario().name);
    diagnose::compare_stacks(&mut run.cells);
    if !run.missing.is_empty() {
        let why = if ran_out_of_time { "the time limit ran out" } else { "the run was stopped" };
        run.notes.push(format!("{why}; --resume runs the missing cells"));
    } else if filter.is_open() && !project.is_narrowed {
        run.notes.extend(project.expectations.baseline.stale(&run.cells, &project.config.runner));
    }
}
