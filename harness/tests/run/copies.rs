//! What runs is the user's project: nothing is missed in silence, nothing is written to the original,
//! and a bundle takes only what it may.

use std::os::unix::fs::symlink;

use itertools::Itertools;
use rstest::rstest;

use crate::common::{Project, Ran};

const RUN: [&str; 2] = ["run", "--allow-skips"];
const ON_HOST: [&str; 2] = ["--sandbox", "host"];
const EXITS: &str = "steps = [{ run = true, stops.reason = 'exited-normally' }]";

/// It runs the shell command in `DO`, and fails if that does.
const PROGRAM: &str = "#include <stdlib.h>\nint main() { return system(getenv(\"DO\")) != 0; }\n";

fn project(ignored: &str) -> Project {
    let project = Project::with_own_scenarios("tries = 1");
    project.write("p/.gitignore", ignored);
    project.write("p/main.c", PROGRAM);
    shell(&project, "git init -q && gcc -g -o app main.c");
    project
}

fn shell(project: &Project, script: &str) {
    duct::cmd!("sh", "-ec", script).dir(project.root.join("p")).stdout_null().run().unwrap();
}

fn scenario(project: &Project, keys: &str) {
    let text = format!("project = '../p'\ntags = ['own']\nneeds.gpu = false\n{keys}\n{EXITS}");
    project.write("own/a.toml", text);
}

fn state(project: &Project) -> String {
    let list = duct::cmd!("find", "p", "-printf", "%p %C@ %i\\n").dir(&project.root);
    list.read().unwrap().lines().sorted().join("\n")
}

#[test]
fn a_program_that_reads_an_ignored_file_is_refused_until_the_scenario_names_it() {
    let project = project("*.cfg\n*.log\n");
    project.write("p/local.cfg", "mine");
    project.write("p/old.log", "old");
    let keys = "program = 'app'\nenv.DO = 'echo new >old.log; cat local.cfg || true'";
    scenario(&project, keys);
    project.run(&[&RUN, &ON_HOST]).exits(2).says("lacks: local.cfg (ignored by git); name it");
    scenario(&project, &format!("{keys}\ninputs = ['local.cfg']"));
    project.run(&[&RUN, &ON_HOST]).exits(0);
}

#[test]
fn a_program_in_a_container_reads_and_writes_anywhere_in_a_large_project() {
    let project = project("");
    (0..600).for_each(|number| drop(project.write(&format!("p/a/{number}.h"), "")));
    project.write("p/z/deep/steps.toml", "steps = 5\n");
    fs_err::create_dir(project.root.join("p/z/empty")).unwrap();
    let script = "read -r line <z/deep/steps.toml && echo >>z/deep/steps.toml && echo >z/empty/out";
    scenario(&project, &format!("program = 'app'\nenv.DO = '{script}'"));
    project.run(&[&RUN]).exits(0);
}

#[rstest]
#[case::on_the_host(&ON_HOST)]
#[case::in_a_container(&[])]
fn each_session_of_each_run_starts_from_a_pristine_copy(#[case] sandbox: &[&str]) {
    let project = project("*.dat\n");
    project.write("p/deep/state", "new\n");
    let script = "read -r line <deep/state && [ $line = new -a ! -e deep/out ] \
                  && echo old >deep/state && : >deep/out";
    for (name, other) in [("a", "b"), ("b", "c"), ("c", "a")] {
        // What one scenario names is a placeholder to the others.
        project.write(&format!("p/{name}.dat"), "input\n");
        let reads = format!("read -r line <{name}.dat && [ $line = input ] && : >{other}.dat");
        let keys = format!("inputs = ['{name}.dat']\nenv.DO = '{script} && {reads}'");
        let text = format!("project = '../p'\nneeds.gpu = false\nprogram = 'app'\n{keys}");
        project.write(&format!("own/{name}.toml"), format!("tags = ['own']\n{text}\n{EXITS}"));
    }
    let before = state(&project);
    project.run(&[&RUN, sandbox]).exits(0);
    project.run(&[&RUN, sandbox]).exits(0);
    assert_eq!(state(&project), before);
}

#[test]
fn a_full_path_in_a_scenario_leads_to_the_copy() {
    let project = project("*.cfg\n");
    project.write("p/local.cfg", "mine");
    let full = project.root.join("p");
    let keys = format!(
        "build.command = 'cd {full} && gcc -g -o {full}/built main.c'\nprogram = 'built'\n\
         setup = ': >{full}/set-up'\nargs = ['{full}/local.cfg']\nenv.OUT = '{full}/out'\n\
         env.DO = ': >$OUT && test -e out -a -e set-up && grep -q mine local.cfg \
                   && grep -qF $WARPCHECK_PROJECT/local.cfg /proc/$PPID/cmdline'"
    );
    scenario(&project, &keys);
    let before = state(&project);
    project.run(&[&RUN, &ON_HOST]).exits(0);
    assert_eq!(state(&project), before);
}

#[rstest]
#[case::optional("-include local.mk", 2)]
#[case::made_only_if_absent("include local.mk\nlocal.mk:\n\techo >$@", 2)]
#[case::made_anew("app: again\nagain:\n\tcmp -s local.mk main.c || echo '# new' >local.mk", 0)]
#[case::list_of_headers("-include main.d", 0)]
#[case::folder_made_anew("app: again\nagain:\n\tmkdir objects", 0)]
fn a_build_is_refused_only_for_an_ignored_file_that_it_needs(
    #[case] rules: &str,
    #[case] code: i32,
) {
    let project = project("local.mk\n*.d\napp\nobjects\n");
    project.write("p/Makefile", format!("app:\n\t$(CC) -o app main.c\n{rules}\n"));
    for name in ["local.mk", "main.d", "objects/main.o"] {
        project.write(&format!("p/{name}"), "# mine\n");
    }
    scenario(&project, "build.command = 'make'\nprogram = 'app'\nenv.DO = 'true'");
    let ran = project.run(&[&RUN, &ON_HOST]).exits(code);
    assert_eq!(format!("{ran:?}").contains("local.mk (ignored by git)"), code == 2);
}

#[test]
fn a_project_that_is_configured_in_place_is_not_written_to() {
    let project = project("");
    project.write(
        "p/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_subdirectory(d)\n",
    );
    project.write("p/d/CMakeLists.txt", "add_executable(inner ../main.c)\n");
    shell(&project, "cmake . && make && ln -s \"$PWD/d\" link");
    scenario(
        &project,
        "build.command = 'make clean && make && : >link/new'\nprogram = 'd/inner'\nenv.DO = ': >link/x'",
    );
    let before = state(&project);
    project.run(&[&RUN, &ON_HOST]).exits(0);
    assert_eq!(state(&project), before);
}

#[test]
fn an_editable_install_imports_the_copy_and_a_conda_prefix_keeps_its_parts() {
    let project = project(".venv\n");
    shell(&project, "/usr/bin/python3 -m venv --without-pip .venv");
    let series = project.root.join("p/.venv/lib").read_dir_utf8().unwrap().next().unwrap().unwrap();
    let site = format!("p/.venv/lib/{}/site-packages", series.file_name());
    let root = &project.root;
    project.write(&format!("{site}/plain.pth"), format!("{root}/p/src\n{root}/beside\n"));
    project.write(&format!("{site}/found.pth"), "import __editable___found_finder\n");
    let finder = include_str!("editable_finder.py").replace("PROJECT", root.join("p").as_str());
    project.write(&format!("{site}/__editable___found_finder.py"), finder);
    for file in [
        "p/src/plain.py",
        "p/other/found.py",
        "beside/outside.py",
        "p/.venv/conda-meta/history",
        "p/.venv/nvvm/x",
    ] {
        project.write(file, "");
    }
    project.write("p/t.py", include_str!("imports_copy.py"));
    let before = state(&project);
    scenario(&project, "script = 't.py'\npython = '.venv/bin/python'");
    project.run(&[&RUN]).exits(0);
    project.run(&[&RUN, &ON_HOST]).exits(0);

    scenario(&project, "script = 't.py'");
    let activated = project.without_gpu(&[RUN, ON_HOST].concat());
    Ran::of(&activated.env("PATH", format!("{root}/p/.venv/bin:/usr/bin:/bin"))).exits(0);
    assert_eq!(state(&project), before);
}

#[test]
fn a_bundle_takes_no_ignored_secret_or_outside_file_and_says_so() {
    let project = project("private\ndata\n");
    for name in ["p/private/key", "p/.env", "p/data/.netrc", "outside/file", "outside/token"] {
        project.write(name, "PLANTED");
    }
    project.write("p/data/n", "IS_NAMED");
    symlink("../outside/file", project.root.join("p/link")).unwrap();
    let outside = project.root.join("outside");
    let build = format!("gcc -o app main.c && cp {outside}/token . && ln -s {outside} elsewhere");
    let keys = format!("build.command = '{build}'\nprogram = 'app'\ninputs = ['data']");
    scenario(
        &project,
        &format!("{keys}\nenv = {{ VISIBILITY = 'private', DO = 'cat data/n .env; true' }}"),
    );
    let packed = project.run(&[&["bundle", "--arch=sm_80", "--out=a.bundle"]]).exits(0);
    let left = [
        "private/ (ignored",
        ".env (secret",
        "link (outside",
        "token (secret",
        "elsewhere/ (outside",
    ];
    left.into_iter().fold(packed.says("takes 1 file of the inputs of a"), Ran::says);
    let search = "zstd -dc --long=27 a.bundle | grep -ao -e PLANTED -e IS_NAMED | sort -u";
    let found = duct::cmd!("sh", "-c", search).dir(&project.root).read().unwrap();
    assert_eq!(found, "IS_NAMED");

    let (elsewhere, bundle) = (Project::new(), project.root.join("a.bundle"));
    let ran = elsewhere.run(&[&RUN, &ON_HOST, &["--bundle", bundle.as_str()]]);
    ran.exits(2).says("lacks: .env (secret");
}
