//! When a build is made again, and how one that fails is reported.

mod bundled_home;

use rstest::rstest;

use crate::common::{Project, Ran};

const RUN: &[&str] = &["run", "--allow-skips", "--sandbox", "host", "--verbose"];

const MAIN: &str = "#include <value.h>\nint main() {\n  int v = VALUE;\n  return 0;  // @end\n}\n";
const STEPS: &str =
    "steps = [{ break = '@end' }, { run = true, stops.at = '@end' }, { print = 'v', is = 1 }]";
const GPU_STEPS: &str = "steps = [{ run = true, stops.on = 'device' }, { print = 'v', is = 1 }]";

impl Project {
    /// A project in `app`, whose scenario passes while `VALUE` is 1. In `command`, `OUT` stands for
    /// a folder outside the project.
    fn built_by(command: &str) -> Self {
        let project = Self::with_own_scenarios("tries = 1");
        project.write("app/m.cpp", MAIN);
        let command = command.replace("OUT", project.root.join("outside").as_str());
        let keys = "project = '../app'\ntags = ['own']\nneeds.gpu = false\nprogram = 'm'";
        project.write("own/a.toml", format!("{keys}\nbuild.command = '''{command}'''\n{STEPS}"));
        project
    }

    fn evidence(&self) -> Vec<String> {
        serde_json::from_value(self.cells()[0]["findings"][0]["evidence"].clone()).unwrap()
    }
}

#[rstest]
#[case::header("g++ -IOUT m.cpp -o m", "value.h")]
#[case::header_of_nvcc("nvcc -IOUT m.cpp -o m", "value.h")]
#[case::own_rules("g++ -MMD -MF r -isystem OUT -c m.cpp && rm r && g++ m.o -o m", "value.h")]
#[case::variable("cd .. && CPATH=OUT g++ project/m.cpp -o project/m", "value.h")]
#[case::shadowing_header("g++ -IOUT/first -IOUT m.cpp -o m", "first/value.h")]
#[case::copied_file("cp OUT/value.h . && g++ -I. m.cpp -o m", "value.h")]
fn a_project_is_built_again_when_a_header_outside_it_changes(
    #[case] command: &str,
    #[case] changed: &str,
) {
    let project = Project::built_by(command);
    project.write("outside/value.h", "#define VALUE 1\n");
    project.run(&[RUN]).exits(0).says("Building");
    assert!(!project.run(&[RUN]).exits(0).stderr.contains("Building"));
    project.write(&format!("outside/{changed}"), "#define VALUE 2\n");
    project.run(&[RUN, &["--resume"]]).exits(1).says("saw 2");
}

/// Each script prints the value, by way of a file in the folder `$1`.
#[rstest]
#[case::sourced(". $1/value.sh; echo $V", "value.sh", "V=2")]
#[case::with_no_variables("env -i cat $1/one", "one", "2")]
#[case::python_module(
    "PYTHONPATH=$1 python3 -c 'import value; print(value.V)'",
    "value.py",
    "V=1+1"
)]
#[case::absent_file("if [ -f $1/two ]; then echo 2; else echo 1; fi", "two", "")]
#[case::listed_folder("ls $1/list | wc -l", "list/b", "")]
#[case::program("$1/tool", "tool", "#!/bin/sh\necho 2")]
fn a_project_is_built_again_when_what_its_script_reads_changes(
    #[case] script: &str,
    #[case] changed: &str,
    #[case] text: &str,
) {
    let project = Project::built_by("g++ -I. -DVALUE=$(sh value.sh OUT) m.cpp -o m");
    project.write("app/value.h", "");
    project.write("app/value.sh", script);
    for (name, text) in [("value.sh", "V=1"), ("one", "1"), ("value.py", "V=1"), ("list/a", "")] {
        project.write(&format!("outside/{name}"), text);
    }
    project.write_program("outside/tool", "#!/bin/sh\necho 1");
    // Python then reads the module's bytecode in place of its source.
    duct::cmd!("python3", "-m", "compileall", "-q", project.root.join("outside")).run().unwrap();
    project.run(&[RUN]).exits(0).says("Building");
    assert!(!project.run(&[RUN]).exits(0).stderr.contains("Building"));
    project.write(&format!("outside/{changed}"), text);
    project.run(&[RUN]).exits(1).says("saw 2");
}

#[test]
fn what_cmake_has_fetched_into_an_ignored_folder_is_fetched_anew() {
    let build = "cmake -B b -DFETCHCONTENT_BASE_DIR=$PWD/.deps -DFROM=OUT && cp .deps/v-src/*.h .";
    let project = Project::built_by(&format!("{build} && g++ -I. m.cpp -o m"));
    let fetch = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\ninclude(FetchContent)\n\
                 FetchContent_Declare(v URL ${FROM})\nFetchContent_MakeAvailable(v)\n";
    project.write("app/CMakeLists.txt", fetch);
    project.write("app/.gitignore", "/b\n/.deps\n/value.h\n");
    project.write("outside/value.h", "#define VALUE 1\n");
    let own_build = build.replace("OUT", project.root.join("outside").as_str());
    duct::cmd!("sh", "-c", own_build).dir(project.root.join("app")).stdout_null().run().unwrap();
    project.run(&[RUN]).exits(0);
}

#[test]
fn a_build_that_runs_a_static_program_is_not_kept() {
    let project = Project::built_by("OUT/tool && g++ -I. m.cpp -o m");
    project.write("app/value.h", "#define VALUE 1\n");
    let source = project.write("outside/tool.c", "int main() { return 0; }");
    duct::cmd!("gcc", "-static", &source, "-o", source.with_extension("")).run().unwrap();
    project.run(&[RUN]).exits(0);
    project.run(&[RUN]).exits(0).says("Each run builds it again");
}

#[test]
fn a_build_learns_the_revision_from_git_and_leaves_the_repository_alone() {
    let count = "mkdir b && git describe --always --dirty && V=$(git -C b rev-list --count HEAD)";
    let project = Project::built_by(&format!("{count} && g++ -I. -DVALUE=$V m.cpp -o m"));
    project.write("app/value.h", "");
    let in_app =
        |script| duct::cmd!("sh", "-c", script).dir(project.root.join("app")).run().unwrap();
    let commit = "git -c user.name=a -c user.email=a commit -q --allow-empty -m a";
    in_app(format!("git init -q && git add . && {commit} && touch -t 202101010000 m.cpp"));
    let index = || fs_err::read(project.root.join("app/.git/index")).unwrap();
    let before = index();
    project.run(&[RUN]).exits(0);
    assert!(!project.run(&[RUN]).exits(0).stderr.contains("Building"));
    assert_eq!(index(), before);
    in_app(commit.into());
    project.run(&[RUN]).exits(1).says("saw 2");
}

#[test]
fn a_project_is_built_again_when_a_static_library_or_a_makefile_outside_it_changes() {
    let project = Project::built_by("make -s FROM=OUT >/dev/null");
    let rule = "m:\n\t$(CXX) -I. $(FLAGS) m.cpp -L$(FROM) -lvalue -o m\n";
    project.write("app/Makefile", format!("include $(FROM)/flags.mk\n{rule}"));
    project.write("app/value.h", "int value();\n#define VALUE value() + MORE\n");
    let library = |value: u32| {
        project.write("outside/v.cpp", format!("int value() {{ return {value}; }}"));
        let build = duct::cmd!("sh", "-c", "g++ -c v.cpp && ar r libvalue.a v.o");
        build.dir(project.root.join("outside")).stderr_null().run().unwrap();
    };
    library(1);
    project.write("outside/flags.mk", "FLAGS = -DMORE=0\n");
    project.run(&[RUN]).exits(0);
    library(2);
    project.run(&[RUN]).exits(1).says("saw 2");
    project.write("outside/flags.mk", "FLAGS = -DMORE=5\n");
    project.run(&[RUN]).exits(1).says("saw 7");
}

#[test]
fn a_failed_build_shows_its_error_keeps_its_log_and_fails_a_bundle() {
    let project = Project::built_by("seq 1000; g++ -I. m.cpp -o m");
    project.write("app/value.h", "#define VALUE onKilled(\"No space left on device\")\n");
    let ran = project.run(&[RUN]).exits(1);
    assert_eq!(project.causes(), ["program-failed"]);
    assert!(project.each("reason")[0].contains("error: 'onKilled' was not declared"));
    assert!(!project.evidence().contains(&"1000".to_owned()));
    let log = ran.stderr.lines().find_map(|line| line.split_once("Its whole log is ")).unwrap().1;
    let log = fs_err::read_to_string(log).unwrap();
    assert!(log.starts_with("1\n2\n") && log.contains("onKilled"), "{log}");

    project.run(&[&["bundle", "--arch=sm_80", "--out=b.bundle"]]).exits(1).says("onKilled");
    project.run(&[RUN, &["--bundle=b.bundle"]]).exits(1).says("onKilled");
}

#[test]
fn a_compiler_that_is_killed_is_trouble_with_the_machine_also_under_make() {
    let project = Project::built_by("make");
    project.write("app/Makefile", "m:\n\t$(CXX) -wrapper /bin/sh,kill.sh m.cpp -o m\n");
    project.write("app/kill.sh", "kill -9 $PPID\n");
    project.run(&[RUN]).exits(3).says("was killed");
}

#[rstest]
#[case::debug("")]
#[case::optimised("build.optimised = true")]
fn a_project_with_link_time_optimisation_builds(#[case] keys: &str) {
    let project = Project::with_own_scenarios("tries = 1");
    let main = "__device__ int f();\n__global__ void k(int *p) { *p = f(); }\nint main() {}\n";
    project.write("app/a.cu", main);
    project.write("app/b.cu", "__device__ int f() { return 1; }\n");
    let build = "build.command = 'nvcc -dlto -arch=sm_80 a.cu b.cu'\nprogram = 'a.out'";
    let steps = "steps = [{ break = 'main' }, { run = true, stops.in = 'main' }]";
    let common = "project = '../app'\ntags = ['own']\nneeds.gpu = false";
    project.write("own/a.toml", format!("{common}\n{build}\n{keys}\n{steps}"));
    project.run(&[RUN]).exits(0);
}

#[test]
fn with_no_gpu_a_users_scenario_is_built_and_a_built_in_one_is_not() {
    let project = Project::with_own_scenarios("");
    let built_in = Project::new().run(&[RUN, &["--scenario=break-in-kernel"]]).exits(0);
    assert!(!built_in.stderr.contains("Building"), "{}", built_in.stderr);

    let keys = "project = '../app'\nprogram = 'a.out'\nbuild.command = 'nvcc k.cu'";
    project.write("own/a.toml", format!("tags = ['own']\n{keys}\n{GPU_STEPS}"));
    let needs_hopper = "#if __CUDA_ARCH__ && __CUDA_ARCH__ < 900\n#error too old\n#endif\n";
    project.write("app/k.cu", format!("{needs_hopper}int main() {{}}\n"));
    project.run(&[RUN]).exits(0);
    assert_eq!(project.each("outcome"), ["skipped"]);

    project.write("app/k.cu", "int main() { return missing; }\n");
    project.run(&[RUN]).exits(1).says("missing");
    assert_eq!(project.causes(), ["program-failed"]);
    project.write("own/a.toml", format!("tags = ['own']\nkernel = '../app/k.cu'\n{GPU_STEPS}"));
    project.run(&[RUN]).exits(2).says("missing");
}

#[test]
fn a_program_is_built_again_when_the_compiler_behind_a_wrapper_changes() {
    let project = Project::with_own_scenarios("tries = 1");
    project.behaving("mine", "well", 42);
    let installed = crate::doctor::machine::compiler();
    let real = project.root.join("real");
    duct::cmd!("cp", "-as", &installed, &real).run().unwrap();
    let replace = |name: &str, more: &[u8]| {
        let content = fs_err::read(format!("{installed}/{name}")).unwrap();
        fs_err::remove_file(real.join(name)).unwrap();
        project.write_program(&format!("real/{name}"), [&content, more].concat());
    };
    replace("bin/nvcc", b"");
    project.write_program("cuda/bin/nvcc", format!("#!/bin/sh\nexec {real}/bin/nvcc \"$@\"\n"));
    let run = || project.run(&[RUN, &["--toolkit=./cuda", "--debugger=12.4"]]).exits(0);
    run();
    assert!(!run().stderr.contains("Building"));
    replace("bin/ptxas", project.root.as_str().as_bytes());
    run().says("Building");
}

#[rstest]
#[case::cache("WARPCHECK_CACHE", "noexec", "is mounted noexec")]
#[case::read_only_cache("WARPCHECK_CACHE", "ro", "Read-only file system")]
#[case::full_cache("WARPCHECK_CACHE", "size=16k", "No space left")]
fn a_mount_of_the_machine_is_not_held_against_a_stack(
    #[case] variable: &str,
    #[case] options: &str,
    #[case] message: &str,
) {
    run_on_mount(variable, options).1.exits(3).says(message);
}

#[rstest]
fn a_tmpdir_in_which_no_debugger_can_work_fails_the_cell(#[values("noexec", "ro")] options: &str) {
    let (project, ran) = run_on_mount("TMPDIR", options);
    ran.exits(1);
    assert_eq!(project.causes(), ["tmpdir-unusable"]);
}

/// The mount is made in a user namespace of the test's own.
fn run_on_mount(variable: &str, options: &str) -> (Project, Ran) {
    let project = Project::with_own_scenarios("tries = 1");
    fs_err::copy("/bin/true", project.root.join("own/p")).unwrap();
    let keys = "program = 'p'\ntags = ['own']\nneeds.gpu = false";
    project.write("own/a.toml", format!("{keys}\nsteps = [{{ run = true, stops.in = 'main' }}]"));
    project.write_program("bin/cuda-gdb", "#!/bin/sh\nexit 1\n");
    let mount = project.write("mount/.keep", "").with_file_name("");
    let script = format!("mount -t tmpfs -o {options} none {mount} && exec \"$@\"");
    let start = ["-rm", "sh", "-c", &script, "sh", crate::common::PROGRAM];
    let command = project.start("unshare", &[&start, RUN, &["--debugger=./bin"]].concat());
    let ran = Ran::of(&command.env(variable, mount).env("CUDA_VISIBLE_DEVICES", ""));
    (project, ran)
}

/// Each folder has a `k.c` with code on the same lines, and is compiled from inside.
#[rstest]
fn files_of_one_name_are_told_apart(#[values("build.command", "# by hand")] key: &str) {
    let project = Project::with_own_scenarios("tries = 1");
    for (folder, name) in [("b", "b"), ("a", "a"), (".", "top")] {
        let text = format!("char {name}(void) {{\n  return '{}';  // @{name}\n}}\n", &name[..1]);
        project.write(&format!("app/{folder}/k.c"), text);
    }
    project
        .write("app/m.c", "char a(void), b(void), top(void);\nint main() { b(); a(); top(); }\n");
    let build = "for d in a b .; do (cd $d && gcc -g -c k.c); done && gcc -g m.c k.o */k.o -o m";
    duct::cmd!("sh", "-c", build).dir(project.root.join("app")).run().unwrap();
    let keys = "project = '../app'\ntags = ['own']\nneeds.gpu = false\nprogram = 'm'";
    for (name, location, stop) in [
        ("1-folder", "@a", "at = '@a', in = 'a'"),
        ("2-top", "@top", "at = '@top', in = 'top'"),
        ("3-numbered", "a/k.c:2", "at = 'a/k.c:2', in = 'a'"),
        ("4-other-folder", "b", "at = '@a'"),
        ("5-not-top", "a", "at = '@top'"),
        ("6-other-numbered", "b", "at = 'a/k.c:2'"),
    ] {
        let steps = format!("[{{ break = '{location}' }}, {{ run = true, stops = {{ {stop} }} }}]");
        project.write(
            &format!("own/{name}.toml"),
            format!("{keys}\n{key} = '{build}'\nsteps = {steps}"),
        );
    }
    let outcomes = ["pass", "pass", "pass", "fail", "fail", "fail"];
    project.run(&[RUN]).exits(1);
    assert_eq!(project.each("outcome"), outcomes);
    assert!(project.each("reason")[3].contains("a stop at a/k.c:2, but saw"));

    project.run(&[&["bundle", "--arch=sm_80", "--out=b.bundle"]]).exits(0);
    fs_err::remove_dir_all(project.root.join("app")).unwrap();
    project.run(&[RUN, &["--bundle=b.bundle"]]).exits(1);
    assert_eq!(project.each("outcome"), outcomes);
}
