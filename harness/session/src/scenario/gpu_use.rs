//! What a scenario asks of the GPU, as far as that bears on how fast it can be run.

use super::{Action, Resume, SMOKE, Scenario, Target};

/// A context with one work queue is cheaper to create than one with CUDA's usual eight.
pub const ONE_CONNECTION: (&str, &str) = ("CUDA_DEVICE_MAX_CONNECTIONS", "1");

/// Scenarios with these tags are about a plain program, or about how work gets to the GPU.
const WITH_DEFAULTS: [&str; 7] =
    [SMOKE, "builds", "front-ends", "launches", "sanitizer", "shared-gpu", "ways-in"];

/// From this many steps on, a session spends most of its time in them.
const MANY_STEPS: usize = 3;

impl Scenario {
    /// Whether it runs with [`ONE_CONNECTION`]. That can only change the order of work in several
    /// streams, so it takes a program of warpcheck's own that makes none.
    pub fn has_one_connection(&self) -> bool {
        let Target::Compiled(recipe) = &self.target else { return false };
        let makes_queues = |text: &str| {
            ["StreamCreate", "cudaStreamPerThread", "cudaGraph"].iter().any(|it| text.contains(it))
        };
        self.is_built_in()
            && self.needs_gpu
            && !self.env.contains_key(ONE_CONNECTION.0)
            && !self.tags.iter().any(|tag| WITH_DEFAULTS.contains(&tag.as_str()))
            && !recipe.files().any(|source| makes_queues(&source.text))
    }

    /// Whether its first try may have a [`KeepAlive`](warpcheck_core::probe::KeepAlive) beside it.
    /// What must meet CUDA's defaults, or have the GPU to itself, must also be its only process.
    pub fn allows_keep_alive(&self) -> bool {
        self.has_one_connection() && !self.is_exclusive
    }

    /// Whether it steps so much that it should not share the GPU with another that does. Every
    /// machine instruction of a step waits for the session's turn on the GPU, and can hang.
    pub fn steps_much(&self) -> bool {
        let steps = |action: &Action| match action {
            Action::Resume(Resume::Run | Resume::Continue) => 0,
            Action::Resume(_) => 1,
            Action::Mi(command) if command.starts_with("-exec-until") => MANY_STEPS,
            Action::Console(command) if command.starts_with("autostep") => MANY_STEPS,
            _ => 0,
        };
        let total: usize = self.steps.iter().map(|step| steps(&step.action)).sum();
        self.needs_gpu && total >= MANY_STEPS
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::scenario::library::built_in;

    fn named(name: &str) -> Scenario {
        built_in().unwrap().into_iter().find(|it| it.name == name).unwrap()
    }

    #[rstest]
    #[case("read-locals", true)]
    #[case("step-into", true)]
    #[case::smoke("break-in-kernel", false)]
    #[case("streams", false)]
    #[case::its_program_makes_a_stream("core-while-live", false)]
    #[case::no_gpu("host-python", false)]
    fn only_a_scenario_on_which_it_has_no_bearing_gets_one_connection(
        #[case] name: &str,
        #[case] expected: bool,
    ) {
        let scenario = named(name);
        assert_eq!(scenario.has_one_connection(), expected);
        let users = Scenario { area: None, ..scenario };
        assert!(!users.has_one_connection());
    }

    #[rstest]
    #[case("read-locals", true)]
    #[case::smoke("break-in-kernel", false)]
    #[case::attaches("attach", false)]
    #[case::exclusive("step-with-gpu-alone", false)]
    fn no_process_is_kept_beside_a_scenario_that_it_could_affect(
        #[case] name: &str,
        #[case] expected: bool,
    ) {
        let scenario = named(name);
        assert_eq!(scenario.allows_keep_alive(), expected);
        assert!(!Scenario { area: None, ..scenario }.allows_keep_alive());
    }

    #[test]
    fn every_scenario_about_a_launch_keeps_the_defaults() {
        let all = built_in().unwrap();
        let wrong = all.iter().filter(|it| it.name.contains("launch") && it.has_one_connection());
        assert_eq!(wrong.map(|it| it.name.as_str()).collect::<Vec<_>>(), [""; 0]);
    }

    #[rstest]
    #[case("step-next", false)]
    #[case("step-finish-lines", true)]
    #[case("until-loop-ends", true)]
    #[case("fault-autostep", true)]
    fn a_command_that_steps_by_itself_counts_as_many(#[case] name: &str, #[case] expected: bool) {
        assert_eq!(named(name).steps_much(), expected);
    }
}
