//! `record` and `init`, with the real cuda-gdb on host code.

use crate::common::Project;

const SOURCE: &str = "#include <unistd.h>
struct Named { const char *name; int size; };
int scale(int n) {
    int pid = getpid(), product = n * 6, *place = &n;
    Named named = {\"mesh\", 3};
    return product;
}
int main(int count, char **) { return scale(count + 5) != 42; }
";
const SCRIPT: &str = "set pagination off\r\nb app.cpp:6\r\nr\r\np product\r\np pid\r\np place\r\n\
                      p named\r\np/x product\r\np nothing\r\ni locals\r\nbt\r\nshell true\r\nfin\r\nc\r\n";

fn compile(project: &Project, source: &str) {
    project.write("app.cpp", source);
    duct::cmd!("g++", "-g", "-o", "app", "app.cpp").dir(&project.root).run().unwrap();
}

#[test]
fn a_script_recorded_on_one_debugger_passes_on_another_until_the_arithmetic_changes() {
    let project = Project::new();
    compile(&project, SOURCE);
    project.write("check.gdb", SCRIPT);
    let record = ["record", "mine", "-x", "check.gdb", "--debugger", "12.4", "--", "./app", "one"];
    let ran = project.run(&[&record]).exits(0).says("Review its values");
    let left_out = ran.stdout.lines().filter_map(|line| line.strip_prefix("Left out: check.gdb:"));
    let lines: Vec<_> = left_out.map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(lines, ["5", "6", "9", "12"]);
    let text = project.read("scenarios/mine.toml");
    for part in ["program = \"../app\"", "needs.gpu = false", "is = \"42\"", "0x2a", "mesh"] {
        assert!(text.contains(part), "{text}");
    }
    project.run(&[&record]).exits(2).says("already exists");
    assert_eq!(project.read("scenarios/mine.toml"), text);

    project.run(&[&["init"]]).exits(0);
    project.run(&[&["init"]]).exits(2).says("already exists");
    let run =
        ["run", "--allow-skips", "--sandbox", "host", "--toolkit", "13.2", "--scenario", "mine"];
    project.run(&[&run]).exits(0);
    compile(&project, &SOURCE.replace("n * 6", "n * 7"));
    project.run(&[&run]).exits(1).says("49");
}

#[test]
fn a_second_run_is_recorded_unless_its_arguments_differ() {
    let project = Project::new();
    compile(&project, SOURCE);
    let record = ["record", "mine", "-x", "check.gdb", "--debugger", "12.4", "--", "./app"];
    project.write("check.gdb", "b app.cpp:6\nrun one\np n\nrun one two\np n\n");
    project.run(&[&record]).exits(2).says("check.gdb:4: `run one two`");

    project.write("check.gdb", "b app.cpp:6\nrun one\np n\nkill\nrun\np product\nkill\n");
    assert!(!project.run(&[&record]).exits(0).stdout.contains("Left out"));
    assert!(project.read("scenarios/mine.toml").contains(r#"print = "product", is = "42""#));
    let run = ["run", "--allow-skips", "--sandbox=host", "--toolkit=12.4", "--scenario=mine"];
    project.run(&[&run, &["--scenario-path=scenarios"]]).exits(0);
}

#[test]
fn a_script_that_checks_nothing_gives_no_scenario() {
    let project = Project::new();
    project.write("check.gdb", "break nowhere\nrun\n");
    let record = ["record", "mine", "-x", "check.gdb", "--debugger", "12.4", "--", "/bin/true"];
    project.run(&[&record]).exits(2).says("stopped nowhere");
    assert!(!project.root.join("scenarios").exists());
}

#[test]
fn a_scenario_follows_the_second_child_of_a_script() {
    let project = Project::with_own_scenarios("");
    compile(&project, SOURCE);
    project.write("go.py", "import subprocess\nsubprocess.run('true')\nsubprocess.run('./app')\n");
    let steps = "{ break = 'app.cpp:6' }, { console = 'catch vfork' }, \
                 { run = true, stops.reason = 'vfork' }, { continue = true, stops.reason = 'vfork' }, \
                 { set = 'follow-fork-mode child' }, { continue = true, stops.in = 'scale' }, \
                 { print = 'product', is = 36 }";
    let keys = "project = '..'\nscript = 'go.py'\ntags = ['own']\nneeds.gpu = false";
    project.write("own/a.toml", format!("{keys}\nsteps = [{steps}]"));
    project.run(&[&["run", "--allow-skips", "--sandbox", "host"]]).exits(0);
}

#[test]
fn a_recorded_script_takes_along_the_ignored_library_that_it_opens() {
    let project = Project::new();
    project.write("twice.c", "int twice(int n) {\nreturn 2 * n;\n}\n");
    let build = duct::cmd!("gcc", "-g", "-shared", "-fPIC", "-o", "libtwice.so", "twice.c");
    build.dir(&project.root).run().unwrap();
    project.write(".gitignore", "*.so\n");
    project.write("go.py", "import ctypes\nctypes.CDLL('./libtwice.so').twice(4)\n");
    project.write("check.gdb", "break twice\nrun\nprint n\n");
    let record = ["record", "mine", "-x", "check.gdb", "--debugger=12.4", "--", "python3", "go.py"];
    project.run(&[&record]).exits(0);
    assert!(project.read("scenarios/mine.toml").contains("inputs = [\"libtwice.so\"]"));
    let run = ["run", "--allow-skips", "--sandbox=host", "--toolkit=12.4", "--scenario=mine"];
    project.run(&[&run, &["--scenario-path=scenarios"]]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"]);
}
