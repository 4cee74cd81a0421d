//! A snapshot changes when a stop moves, and not when its line does.

use crate::common::{Project, Ran};

const CALLEE: &str = "int g = 1;\nvoid f() {\n  g = 2; // @here\n}\n";
const CALLER: &str = "void f();\nint main() {\n  f();\n  return 0;\n}\n";
const SNAPSHOT: &str = "snapshots/a.snap";

fn run(project: &Project, callee: &str, caller: &str) -> Ran {
    project.write("p/f.c", callee);
    project.write("p/src/main.c", caller);
    project.run(&[&["run", "--allow-skips", "--sandbox=host"]])
}

#[test]
fn only_a_stop_that_has_moved_changes_the_verdict() {
    let project = Project::with_own_scenarios("");
    let scenario = "project = '../p'\nprogram = 'm'\nbuild.command = 'gcc -g f.c src/main.c -o m'
        tags = ['own']\nneeds.gpu = false
        steps = [{ break = '@here' }, { run = true, stops = { at = '@here' } }, { backtrace = ['f', 'main'] }]";
    project.write("own/a.toml", scenario);
    let accept = || project.warpcheck(&["accept", "warpcheck-out"]).exits(0);
    run(&project, CALLEE, CALLER).exits(0);
    accept();
    let named = project.read(SNAPSHOT);
    assert!(named.contains("#0 f at f.c @here\n   #1 main at main.c `f();`\n"), "{named}");

    // A snapshot with numbers, as earlier releases wrote it, matches and is left alone.
    let numbered = named.replace(" @here\n", ":3\n").replace("break:3", "break @here");
    let numbered = numbered.replace(" `f();`", ":3");
    project.write(SNAPSHOT, &numbered);
    run(&project, CALLEE, CALLER).exits(0);
    accept();
    assert_eq!(project.read(SNAPSHOT), numbered);
    fs_err::rename(project.root.join("warpcheck-out"), project.root.join("before")).unwrap();

    project.write(SNAPSHOT, &named);
    let commented = [CALLEE, CALLER].map(|text| format!("// A licence.\n\n{text}"));
    run(&project, &commented[0], &commented[1]).exits(0);
    project.warpcheck(&["diff", "before", "warpcheck-out"]).exits(0);

    let moved = CALLER.replace("  f();\n", "  if (0)\n    f();\n  else\n    (void)f();\n");
    run(&project, CALLEE, &moved).exits(1).says("+   #1 main at main.c `(void)f();`");
    project.warpcheck(&["diff", "before", "warpcheck-out"]).exits(1);
}
