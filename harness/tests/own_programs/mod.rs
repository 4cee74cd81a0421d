//! Programs in a user's style, each of which meets a known defect of CUDA 13.0 on an H100.
//!
//! A scenario's first line names its defect. Its second gives the change that makes its false twin,
//! which expects something wrong in the very same place.

mod replayed;
mod stored;

use itertools::Itertools;

use crate::common::Project;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/own_programs");

struct OwnProgram {
    name: String,
    defect: String,
    scenario: String,
    twin: String,
}

impl OwnProgram {
    fn named(name: &str) -> Self {
        let scenario = read(&format!("{name}.toml"));
        let mut lines = scenario.lines();
        let mut field = |key| lines.next().unwrap().strip_prefix(key).unwrap().to_owned();
        let (defect, change) = (field("# meets: "), field("# twin: "));
        let (right, wrong) = change.split_once(" => ").unwrap();
        let twin = lines.join("\n").replacen(right, wrong, 1);
        assert!(twin.contains(wrong), "{name}");
        Self { name: name.into(), defect, scenario, twin }
    }

    fn all() -> Vec<Self> {
        let files = fs_err::read_dir(FOLDER).unwrap().map(|it| it.unwrap().file_name());
        let names = files.filter_map(|it| Some(it.to_str()?.strip_suffix(".toml")?.to_owned()));
        names.sorted().map(|name| Self::named(&name)).collect()
    }

    /// A project with this program, and `text` as its scenario.
    fn project(&self, text: &str) -> Project {
        let project = Project::new();
        let kernel = text.split('"').find(|it| it.ends_with(".cu")).unwrap();
        project.write(&format!("own/{kernel}"), read(kernel));
        project.write(&format!("own/{}.toml", self.name), text);
        project.write("warpcheck.toml", "scenario-paths = ['own']\n[limits]\ntries = 1");
        project
    }
}

fn read(name: &str) -> String {
    fs_err::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

fn only_cell(project: &Project) -> serde_json::Value {
    let run = project.warpcheck(&["report", "warpcheck-out", "--format=json"]).json();
    run["cells"].as_array().unwrap().iter().exactly_one().unwrap().clone()
}

#[test]
#[ignore = "needs an H100 with CUDA 13.0"]
fn on_a_gpu_each_names_its_defect_and_its_false_twin_is_red() {
    for program in OwnProgram::all() {
        let run = ["run", "--toolkit=host", "--sandbox=host", "--scenario", &program.name];
        let project = program.project(&program.scenario);
        project.warpcheck(&run).exits(0).says(&program.defect);
        assert_eq!(only_cell(&project)["defect"], program.defect);
        project
            .warpcheck(&["report", "warpcheck-out", "--format=issue"])
            .exits(0)
            .says(&program.defect);

        let project = program.project(&program.twin);
        project.warpcheck(&run).exits(1);
        let finding = &only_cell(&project)["findings"][0];
        assert_eq!(finding["cause"], "scenario-mismatch", "{}", program.name);
        assert!(finding["summary"].as_str().unwrap().starts_with("Your scenario"), "{finding}");
    }
}
