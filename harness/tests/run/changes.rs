//! No result may rest on something that has since changed.

use crate::common::{Project, Ran};

const RUN: &[&str] = &["run", "--allow-skips", "--verbose"];

/// A project whose one scenario passes while its header says that `VALUE` is 1.
fn with_header(flags: &str, include: &str) -> Project {
    let project = Project::with_own_scenarios("tries = 1");
    let main = "int main() {\n  int v = VALUE;\n  return v - v;  // @end\n}\n";
    project.write("own/k.cu", format!("#include \"{include}\"\n{main}"));
    let steps =
        "[{ break = '@end' }, { run = true, stops = { at = '@end' } }, { print = 'v', is = 1 }]";
    let keys =
        format!("kernel = 'k.cu'\ntags = ['own']\nneeds.gpu = false\nbuild.flags = [{flags}]");
    project.write("own/mine.toml", format!("{keys}\nsteps = {steps}"));
    project
}

#[test]
fn a_program_is_built_again_when_a_header_changes_or_is_hidden_by_a_new_one() {
    let project = with_header("'-I../first', '-I../second'", "value.h");
    project.write("second/value.h", "#define VALUE 1\n");
    project.run(&[RUN]).exits(0).says("Building k");
    let (first, again) = (project.each("fingerprint"), project.run(&[RUN]).exits(0));
    assert!(!again.stderr.contains("Building"), "{}", again.stderr);
    assert_eq!(project.each("fingerprint"), first);

    project.write("first/value.h", "#define VALUE 3\n");
    project.run(&[RUN, &["--resume"]]).exits(1).says("3");
    std::fs::remove_file(project.root.join("first/value.h")).unwrap();
    project.write("second/value.h", "#define VALUE 2\n");
    project.run(&[RUN, &["--resume"]]).exits(1);
    assert_eq!(project.cells()[0]["steps"][2]["failure"]["seen"], "2");
}

#[test]
fn resume_runs_a_cell_again_when_a_library_of_its_program_changes() {
    let project = Project::with_own_scenarios("tries = 1");
    let gcc = |arguments: &str| {
        duct::cmd("gcc", arguments.split(' ')).dir(project.root.join("own/app")).run().unwrap()
    };
    let library = |value: u32| {
        project.write("own/app/f.c", format!("int f(void) {{ return {value}; }}"));
        gcc("-shared -fPIC f.c -o libf.so");
    };
    library(1);
    project.write("own/app/m.c", "int f(void), g;\nint main() {\n  g = f();\n  return 0;\n}\n");
    gcc("-g m.c -o m -L. -lf");
    let steps =
        "[{ break = 'm.c:4' }, { run = true, stops = { in = 'main' } }, { print = 'g', is = 1 }]";
    let keys = "program = 'app/m'\nfolder = 'app'\ntags = ['own']\nneeds.gpu = false";
    project.write("own/mine.toml", format!("{keys}\nsteps = {steps}"));
    project.run(&[RUN]).exits(0);
    library(2);
    project.run(&[RUN, &["--resume"]]).exits(1);
}

#[test]
fn resume_holds_a_kept_cell_against_the_snapshot_of_today() {
    let project = Project::with_own_scenarios("");
    project.behaving("mine", "well", 42);
    project.run(&[RUN]).exits(0);
    project.warpcheck(&["accept", "warpcheck-out"]).exits(0);
    project.run(&[RUN]).exits(0);
    project.write("snapshots/mine.snap", project.read("snapshots/mine.snap").replace("42", "43"));
    project.run(&[RUN, &["--resume"]]).exits(1);
    assert_eq!(project.each("verdict"), ["changed"]);
}

/// The client is a stand-in that runs each command on this machine.
#[test]
fn files_that_were_cleaned_from_a_remote_cache_are_sent_again() {
    let project = Project::with_own_scenarios("tries = 1");
    project.behaving("mine", "well", 42);
    let client = format!(
        "#!/bin/sh\nfor last; do :; done\nXDG_CACHE_HOME={} exec sh -c \"$last\"",
        project.root
    );
    duct::cmd!("chmod", "+x", project.write("bin/ssh", client)).run().unwrap();
    let path = format!("{}/bin:{}", project.root, std::env::var("PATH").unwrap());
    let command = project.without_gpu(&[RUN, &["--ssh", "box"]].concat()).env("PATH", path);
    Ran::of(&command).exits(0);
    let remove = duct::cmd!(
        "find",
        "warpcheck-remote",
        "-name",
        "cuda-gdb*",
        "-type",
        "f",
        "-print",
        "-delete"
    );
    assert_ne!(remove.dir(&project.root).read().unwrap(), "");
    Ran::of(&command).exits(0);
}
