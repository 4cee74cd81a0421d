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

/// Records `check.gdb` on `./app`, and checks that the scenario passes. Returns what was printed,
/// and the scenario.
fn recorded_and_run(project: &Project) -> (String, String) {
    let record = ["record", "mine", "-x", "check.gdb", "--debugger", "12.4", "--", "./app"];
    let printed = project.run(&[&record]).exits(0).stdout.clone();
    let run = ["run", "--allow-skips", "--sandbox=host", "--toolkit=12.4", "--scenario=mine"];
    project.run(&[&run, &["--scenario-path=scenarios"]]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"]);
    (printed, project.read("scenarios/mine.toml"))
}

/// Each `print` step of a scenario's text, as `EXPRESSION=VALUE`.
fn prints(scenario: &str) -> Vec<String> {
    let steps = scenario.lines().filter_map(|line| line.trim().strip_prefix("{ print = \""));
    steps.map(|it| it.replace("\", is = \"", "=").replace("\" },", "")).collect()
}

const SUMMER: &str = "#include <cstdio>
int add(int sum, int n) {
    int next = sum + n;
    return next;
}
int main(int count, char **) {
    int sum = count;
    for (int n; scanf(\"%d\", &n) == 1;) sum = add(sum, n);
    printf(\"%d\\n\", sum);
}
";

#[test]
fn each_run_has_its_own_arguments_and_input_and_no_file_is_replaced() {
    let project = Project::new();
    compile(&project, SUMMER);
    project.write(".gitignore", "*.txt\n");
    project.write("in put.txt", "10 20\n");
    project.write("out.txt", "mine");
    let script = "b app.cpp:9\nrun one <'in put.txt' >out.txt 2>&1\np sum\nkill\n\
                  run < /dev/null\np sum\nshell rm out.txt\n";
    project.write("check.gdb", script);
    let (printed, scenario) = recorded_and_run(&project);
    assert_eq!(prints(&scenario), ["sum=32", "sum=1"]);
    assert!(printed.contains("check.gdb:2: ") && printed.contains("check.gdb:7: "), "{printed}");
    assert_eq!(project.read("out.txt"), "mine");
}

#[test]
fn an_init_file_is_run_with_its_breakpoint_commands_hooks_and_loops() {
    let project = Project::new();
    compile(&project, SUMMER);
    project.write("numbers", "10 20 30\n");
    let common = "define see\n print $arg0\nend\ndefine hook-continue\n see sum\nend\n\
                  if nothing\n print 1\nend\n";
    project.write("gdb/common.gdb", common);
    let script = "source gdb/common.gdb\nset args < numbers\nbreak app.cpp:4\ncommands\n silent\n\
                  if n != 20\n printf \"%d of %d\\n\", n, next\n end\n continue\nend\n\
                  tbreak app.cpp:9\ncommands\n set $i = 0\n while $i < 2\n\
                  eval \"see sum+%d\", $i++\n end\nend\n";
    project.write("check.gdb", script);
    let (printed, scenario) = recorded_and_run(&project);
    let expected = "n=10 next=11 sum=1 sum=11 n=30 next=61 sum=31 sum+0=61 sum+1=62";
    assert_eq!(prints(&scenario).join(" "), expected);
    assert_eq!(printed.matches("Left out").count(), 1, "{printed}");
    assert!(printed.contains("gdb/common.gdb:7: `if nothing`: it gave the error"), "{printed}");
}

/// nvcc writes the members of an `enum class` so. Host code that spells them so meets the same trigger.
#[test]
fn a_value_that_a_defect_has_spoilt_is_read_again_and_a_stop_in_a_call_ends_the_scenario() {
    let project = Project::new();
    let source = "enum Mode { _ZN4Mode6jacobiE };\nint main(int count, char **) {\n\
                  Mode mode = _ZN4Mode6jacobiE; int size = count + 2;\nreturn mode;\n}\n";
    compile(&project, source);
    let script = "b app.cpp:4\nrun\np mode\np size\ninfo locals\np mode\np main(1, 0)\np size\n";
    project.write("check.gdb", script);
    let record = ["record", "mine", "-x", "check.gdb", "--debugger", "12.4", "--", "./app"];
    let ran = project.run(&[&record]).exits(0);
    ran.says("Corrected: check.gdb:3: `p mode`: `mode` is Mode::jacobi, and not _ZN4Mode6jacobiE")
        .says("Left out: check.gdb:7: `p main(1, 0)`: the program stopped in a function");
    let scenario = project.read("scenarios/mine.toml");
    assert_eq!(prints(&scenario), ["mode=Mode::jacobi", "size=3", "mode=Mode::jacobi"]);
    assert!(scenario.contains(r#"{ mode = "Mode::jacobi", size = "3" }"#), "{scenario}");
}

#[test]
fn a_script_that_gives_no_scenario_has_its_lines_named() {
    let project = Project::new();
    let record = ["record", "mine", "-x", "check.gdb", "--debugger", "12.4", "--", "/bin/true"];
    project.write("check.gdb", "break nowhere\nsource printers.py\nrun\n");
    let ran = project.run(&[&record]).exits(2).says("stopped nowhere");
    ran.says("check.gdb:1: `break nowhere`: it was never hit").says("check.gdb:2: ");
    project.write("check.gdb", "break main\nrun | tee log\n");
    project.run(&[&record]).exits(2).says("check.gdb:2: `run | tee log`");
    assert!(!project.root.join("scenarios").exists() && !project.root.join("log").exists());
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
