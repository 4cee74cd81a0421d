//! Users' projects: real builds by CMake and make, input files, libraries and Python.

use itertools::Itertools;
use rstest::rstest;

use crate::common::{Project, Ran};

const RUN: [&str; 2] = ["run", "--allow-skips"];
const ON_HOST: [&str; 2] = ["--sandbox", "host"];

const MAIN: &str = r#"#include <stdio.h>
int twice(int);
int main(int, char **arguments) {
    int given = 0;
    if (fscanf(fopen(arguments[1], "r"), "%d", &given) != 1) return 1;
    if (!fopen(arguments[1], "w")) return 2;
    return twice(given) == 0;
}
"#;
const LIBRARY: &str = "__global__ void kernel(int *n) { ++*n; }
int twice(int given) {
    int answer = 2 * given;
    return answer;  // @doubled
}
";
const CMAKE: &str = "cmake_minimum_required(VERSION 3.20)
project(solver CXX CUDA)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES 35 120)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)
add_library(twice SHARED src/twice.cu)
set_target_properties(twice PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
add_executable(solver src/main.cpp)
target_link_libraries(solver twice)
";
const STEPS: &str = "steps = [{ break = '@doubled' }, { run = true, stops = { at = '@doubled' } }, \
                     { print = 'answer', is = 42 }, { console = 'list', shows = '2 \\* given' }]";

impl Project {
    /// Sources in `src`, and an input file that git ignores.
    fn with_sources() -> Self {
        let project = Self::with_own_scenarios("tries = 1");
        project.write("src/main.cpp", MAIN);
        project.write("src/twice.cu", LIBRARY);
        project.write(".gitignore", "/data\n/b\n");
        project.write("data/n.txt", "21");
        project
    }

    fn own_scenario(&self, name: &str, keys: &str, steps: &str) {
        let text = format!("project = '..'\ntags = ['own']\nneeds.gpu = false\n{keys}\n{steps}");
        self.write(&format!("own/{name}.toml"), text);
    }
}

#[test]
fn a_cmake_project_is_built_once_and_runs_in_a_container_on_the_host_and_from_a_bundle() {
    let project = Project::with_sources();
    project.write("CMakeLists.txt", CMAKE);
    let log = Project::new().root.with_extension("builds");
    let keys = format!(
        "build.command = 'echo >>{log} && cmake -B b && cmake --build b'\n\
         program = 'b/bin/solver'\nargs = ['data/n.txt']"
    );
    project.own_scenario("a", &keys, STEPS);
    project.own_scenario("b", &keys, "steps = [{ device-debug-info = true }]");
    let further_down = keys.replace("data/", "../../data/") + "\nworking-folder = 'b/bin'";
    project.own_scenario("c", &further_down, STEPS);
    project.run(&[&RUN]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"; 3]);
    assert!(project.cells()[0]["facts"]["toolkit_version"].as_str().unwrap().starts_with("12.4"));
    let fingerprints = project.each("fingerprint");

    project.run(&[&["bundle", "--arch", "sm_80", "--out", "warpcheck.bundle"]]).exits(0);
    let elsewhere = Project::new();
    elsewhere.run(&[&RUN, &["--bundle", project.root.join("warpcheck.bundle").as_str()]]).exits(0);
    assert_eq!(elsewhere.each("outcome"), ["pass"; 3]);
    project.run(&[&RUN, &ON_HOST]).exits(0);
    assert_eq!(project.read("data/n.txt"), "21");
    assert!(!project.root.join("b").exists());

    project.write("data/n.txt", "20");
    project.run(&[&RUN]).exits(1);
    assert_eq!(project.each("outcome"), ["fail", "pass", "fail"]);
    assert_ne!(project.each("fingerprint")[0], fingerprints[0]);
    // One build has served all the runs, and the bundle has had its own.
    assert_eq!(fs_err::read_to_string(&log).unwrap(), "\n\n");
    fs_err::remove_file(log).unwrap();
}

#[test]
fn a_failed_build_is_its_cells_result_and_an_old_program_gets_no_credit() {
    let project = Project::with_sources();
    project.write("Makefile", "solver: src/twice.cu\n\t$(NVCC) -o $@ src/main.cpp $<\n");
    fs_err::copy("/bin/true", project.root.join("solver")).unwrap();
    project
        .write("debug.cu", "#ifdef __CUDACC_DEBUG__\n#error not with -G\n#endif\nint main() {}\n");
    for (name, command) in [("a", "echo broken; false"), ("b", "nvcc -E debug.cu"), ("c", "make")] {
        let keys =
            format!("build.command = '{command}'\nprogram = 'solver'\nargs = ['data/n.txt']");
        project.own_scenario(name, &keys, STEPS);
    }
    let plain = "kernel = '../debug.cu'\ntags = ['own']\nneeds.gpu = false";
    project.write("own/d.toml", format!("{plain}\nsteps = [{{ device-debug-info = true }}]"));
    project.run(&[&RUN, &ON_HOST]).exits(1).says("broken").says("not with -G");
    assert_eq!(project.each("outcome"), ["fail", "fail", "pass", "fail"]);
    let only_with_debug = "device-debug-build-fails";
    assert_eq!(project.causes(), ["program-failed", only_with_debug, "", only_with_debug]);

    project.own_scenario("c", "build.command = 'true'\nprogram = 'solver'", STEPS);
    let only = ["--scenario", "c"];
    project.run(&[&RUN, &ON_HOST, &only]).exits(2).says("c.toml:5: the build made no solver");
}

#[test]
fn packages_are_fetched_at_the_toolkits_version_and_locked() {
    let project = Project::with_sources();
    let text = "#include <cuda_profiler_api.h>\nint main() {\nreturn 0;  // @last\n}\n";
    project.write("profiled.cu", text);
    let steps = "steps = [{ break = '@last' }, { run = true, stops = { at = '@last' } }]";
    let with = |package: &str| {
        let keys = format!(
            "program = 'a.out'\nbuild.command = 'nvcc profiled.cu'\nbuild.packages = ['{package}']"
        );
        project.own_scenario("a", &keys, steps);
        project.run(&[&RUN, &ON_HOST])
    };
    with("cuda-profiler-api >=13").exits(2).says("own/a.toml:6: with toolkit 12.4");
    assert!(!project.root.join("warpcheck-out").exists());
    with("cuda-profiler-api").exits(0);
    assert!(project.read("warpcheck.lock").contains("cuda-profiler-api-12.4"));
}

#[test]
fn a_built_program_finds_the_libraries_that_its_run_path_names() {
    let project = Project::with_sources();
    let build = "mkdir -p b/bin b/lib && tail -n +2 src/twice.cu >b/twice.cpp && \
                 g++ -g -shared -fPIC -o b/lib/libtwice.so b/twice.cpp && \
                 g++ -o b/bin/t src/main.cpp -Lb/lib -ltwice -Wl,-rpath,$PWD/b/lib";
    duct::cmd!("sh", "-c", build).dir(&project.root).run().unwrap();
    let steps = "steps = [{ break = 'main' }, { run = true, stops = { in = 'main' } }]";
    project.own_scenario("a", "program = 'b/bin/t'", steps);
    let keys = "program = '../b/bin/t'\nfolder = '../b'\ntags = ['own']\nneeds.gpu = false";
    project.write("own/b.toml", format!("{keys}\n{steps}"));
    project.run(&[&RUN]).exits(0);
    assert_eq!(project.each("outcome"), ["pass", "pass"]);
}

#[test]
fn a_script_runs_with_its_environment_or_with_the_sandboxs_python() {
    let project = Project::with_sources();
    let venv = duct::cmd!("/usr/bin/python3", "-m", "venv", "--without-pip", ".venv");
    venv.dir(&project.root).run().unwrap();
    let site = project.root.join(".venv/lib").read_dir_utf8().unwrap().exactly_one().ok().unwrap();
    let module = site.unwrap().path().join("site-packages/mine.py");
    fs_err::write(&module, "answer = 42").unwrap();
    project.write("train.py", "import mine, ssl\nprint('answer', mine.answer)  # @said\n");
    let steps = "steps = [{ run = true, stops.reason = 'exited-normally', output = 'answer 42' }]";
    project.own_scenario("a", "script = 'train.py'\npython = '.venv/bin/python'", steps);
    project.run(&[&RUN]).exits(0);
    fs_err::write(&module, "answer = 41").unwrap();
    project.run(&[&RUN, &["--reuse", "warpcheck-out", "--out", "warpcheck-2"]]).exits(1);

    project.write("mine.py", "answer = 42");
    project.own_scenario("a", "script = 'train.py'", steps);
    project.run(&[&RUN, &ON_HOST]).exits(0);
    project.run(&[&RUN]).exits(2).says("own/a.toml:4: the sandbox has no python3");
}

#[rstest]
#[case("script = 'a.py'", "@nowhere", "a.toml:5: there is no marker `@nowhere`")]
#[case("script = 'a.py'", "@Twice", "a.toml:5: `@Twice` marks a.py:1 and src/b.cuh:2")]
#[case("script = '../a.py'", "main", "a.toml:4: `../a.py` leads out of the project")]
#[case("script = 'a.py'\nargs = ['--in=..']", "main", "a.toml:5: `..` leads out of the project")]
#[case("script = 'b.py'", "main", "a.toml:4: there is no b.py in the project")]
#[case("script = 'a.py'\ninputs = ['mesh']", "main", "a.toml:5: there is no mesh in the project")]
#[case("script = 'a.py'\npython = 'v/python'", "main", "a.toml:5: there is no interpreter")]
#[case("script = 'a.py'\nbuild.packages = ['make']", "main", "a.toml:5: `build.packages` needs")]
#[case("build.command = 'make'", "main", "a.toml:1: a project needs either")]
fn a_mistake_about_a_project_is_refused_at_its_line(
    #[case] keys: &str,
    #[case] location: &str,
    #[case] message: &str,
) {
    let project = Project::with_sources();
    project.write("a.py", "pass  # @twice\n");
    project.write("src/b.cuh", "\r\n// @twice\r\n");
    let steps =
        format!("steps = [{{ break = '{location}' }}, {{ run = true, stops.on = 'host' }}]");
    project.own_scenario("a", keys, &steps);
    project.run(&[&RUN]).exits(2).says(message);
    assert!(!project.root.join("warpcheck-out").exists());
}

#[test]
fn a_bundled_project_is_built_by_the_hosts_toolkit_and_gets_its_compilers_runtime() {
    let project = Project::with_sources();
    let text = "#include <iostream>\nint main() {\nstd::cout << 1;  // @last\n}\n";
    project.write("streams.cu", text);
    let steps = "steps = [{ break = '@last' }, { run = true, stops = { at = '@last' } }]";
    project.own_scenario("a", "program = 'a.out'\nbuild.command = 'nvcc streams.cu'", steps);
    project
        .run(&[&["bundle", "--toolkit=host", "--debugger=12.4", "--out=warpcheck.bundle"]])
        .exits(0);
    let (elsewhere, bundle) = (Project::new(), project.root.join("warpcheck.bundle"));
    let path = format!("{}/bin:/usr/bin:/bin", crate::doctor::machine::compiler());
    let run = elsewhere.without_gpu(&[&RUN[..], &["--bundle", bundle.as_str()]].concat());
    Ran::of(&run.env("PATH", path)).exits(0);
    assert_eq!(elsewhere.each("outcome"), ["pass"]);
}

#[test]
fn the_front_ends_run_only_when_asked_for_and_a_missing_module_is_unsupported() {
    let project = Project::with_sources();
    let plans_it = |args: &[&str]| {
        let plan = Project::new().run(&[&["plan", "--json"], args]).exits(0);
        plan.stdout.contains("cupy-kernel")
    };
    let asked: [&[&str]; 3] = [&[], &["--tag=front-ends"], &["--scenario=cupy-kernel"]];
    assert_eq!(asked.map(plans_it), [false, true, true]);

    project.write("a.py", "");
    let steps = "steps = [{ run = true, stops.reason = 'exited-normally' }]";
    project.own_scenario("a", "script = 'a.py'\nneeds.modules = ['json']", steps);
    project.own_scenario("b", "script = 'a.py'\nneeds.modules = ['no_such']", steps);
    project.run(&[&RUN, &ON_HOST]).exits(0);
    assert_eq!(project.each("outcome"), ["pass", "unsupported"]);
}

#[test]
fn clang_builds_its_scenario_with_a_toolkits_ptxas_and_gives_it_debug_information() {
    let project = Project::with_sources();
    project.write("with_clang.cu", include_str!("../../../kernels/front-ends/with_clang.cu"));
    let built_in = include_str!("../../../scenarios/front-ends/clang-kernel.toml");
    let keys = built_in.split("steps = [").next().unwrap();
    project.own_scenario("a", keys, "steps = [{ device-debug-info = true }]");
    project.run(&[&RUN, &ON_HOST]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"]);
    assert!(project.cells()[0]["facts"]["toolkit_version"].as_str().unwrap().starts_with("12.4"));
}

#[rstest]
#[case("-dopt on")]
#[case("--dopt=on")]
fn a_projects_own_dopt_does_not_undo_its_debug_information(#[case] flag: &str) {
    let project = Project::with_sources();
    let keys =
        format!("program = 'a.out'\nbuild.command = 'nvcc {flag} src/main.cpp src/twice.cu'");
    project.own_scenario("a", &keys, "steps = [{ device-debug-info = true }]");
    project.run(&[&RUN, &ON_HOST]).exits(0);
}

#[test]
fn a_run_from_a_bundle_takes_a_program_that_only_this_machine_has() {
    let (project, elsewhere) = (Project::with_sources(), Project::new());
    let bundle = elsewhere.root.join("warpcheck.bundle");
    let only = ["--toolkit=12.4", "--scenario=host-stop", "--arch=sm_80"];
    elsewhere.run(&[&["bundle", "--out", bundle.as_str()], &only]).exits(0);
    project.write("app.cpp", "int main() {}");
    duct::cmd!("g++", "-g", "-o", "app", "app.cpp").dir(&project.root).run().unwrap();
    let steps = "steps = [{ break = 'main' }, { run = true, stops.in = 'main' }]";
    let keys = "program = '../app'\ntags = ['own']\nneeds.gpu = false";
    project.write("own/a.toml", format!("{keys}\n{steps}"));
    let own = ["--bundle", bundle.as_str(), "--config=warpcheck.toml"];
    project.run(&[&RUN, &ON_HOST, &own]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"]);
}

#[test]
fn a_meson_project_is_built_by_a_meson_from_the_channel() {
    let project = Project::with_sources();
    let text =
        "project('a', 'cpp', 'cuda')\nexecutable('solver', 'src/main.cpp', 'src/twice.cu')\n";
    project.write("meson.build", text);
    let keys = "build = { command = 'meson setup b && meson compile -C b', packages = ['meson'] }\n\
                program = 'b/solver'\nargs = ['data/n.txt']";
    project.own_scenario("a", keys, STEPS);
    project.own_scenario("b", keys, "steps = [{ device-debug-info = true }]");
    project.run(&[&RUN]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"; 2]);
}
