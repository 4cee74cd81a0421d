//! Changes each input of a fingerprint in turn. No result may be reused after any of them.

use camino::Utf8PathBuf;

use crate::common::{PROGRAM, Project, Ran};

const MAIN: &str = r#"#include <dlfcn.h>
int linked(void);
int main(int count, char **arguments) {
    dlopen(PLUGIN, RTLD_NOW);
    return linked();
}
"#;

/// A scenario whose program and debugger lie outside warpcheck's cache.
struct Setting {
    project: Project,
    warpcheck: Utf8PathBuf,
    variable: &'static str,
}

impl Setting {
    fn new() -> Self {
        let project = Project::with_own_scenarios("tries = 1");
        let root = &project.root;
        project.write("m.c", MAIN);
        project.write("l.c", "int linked(void) { return 0; }");
        project.write("input.txt", "");
        project.write("inputs/first.txt", "");
        let build = format!(
            "for name in linked plugin preloaded; do gcc -shared -fPIC l.c -o lib$name.so; done; \
             gcc -g m.c -o own/m -DPLUGIN='\"{root}/libplugin.so\"' {root}/liblinked.so -ldl"
        );
        duct::cmd!("sh", "-ec", build).dir(root).run().unwrap();
        let steps = "[{ break = 'm.c:5' }, { run = true, stops.in = 'main' }]";
        let keys = "program = 'm'\ntags = ['own']\nneeds.gpu = false";
        let args = format!("['{root}/input.txt', '{root}/inputs']");
        project.write("own/a.toml", format!("{keys}\nargs = {args}\nsteps = {steps}\n"));

        let real = crate::doctor::machine::installed(&["cuda-gdb=13.2.20"]);
        project.write_program("tools/first", fs_err::read(format!("{real}/bin/cuda-gdb")).unwrap());
        project.write_program("tools/cuda-gdb", "#!/bin/sh\nexec \"${0%/*}/choose\" \"$@\"\n");
        let choose = format!(
            "#!/bin/sh\nexport LD_LIBRARY_PATH={real}/lib LD_PRELOAD={root}/libpreloaded.so\n\
             for build in second first; do\n\
             [ ! -e {root}/tools/$build ] || exec {root}/tools/$build \"$@\"\ndone\n"
        );
        project.write_program("tools/choose", choose);
        Self { project, warpcheck: PROGRAM.into(), variable: "0" }
    }

    /// Bytes after its end change a program, a library or a text, and leave it working.
    fn append(&self, name: &str) {
        let content = fs_err::read(self.project.root.join(name)).unwrap();
        self.project.write_program(name, [&content[..], b"\n# changed\n"].concat());
    }

    fn is_reused(&self) -> bool {
        let args = "run --allow-skips --sandbox=host --debugger=./tools --reuse=warpcheck-out";
        let run = self.project.start(self.warpcheck.as_str(), &Vec::from_iter(args.split(' ')));
        let run = run.env("CUDA_VISIBLE_DEVICES", "").env("CUDA_MODULE_DATA", self.variable);
        Ran::of(
            &run.env("HOME", &self.project.root).env("WARPCHECK_CACHE", crate::common::cache()),
        )
        .exits(0);
        self.project.cells()[0]["reused"].is_string()
    }
}

type Change = fn(&mut Setting);

#[test]
fn a_change_to_any_input_runs_the_cell_again() {
    let changes: [(&str, Change); 14] = [
        ("the scenario", |it| it.append("own/a.toml")),
        ("the program", |it| it.append("own/m")),
        ("a library that it links", |it| it.append("liblinked.so")),
        ("a library that it opens", |it| it.append("libplugin.so")),
        ("a file that it is given", |it| it.append("input.txt")),
        ("a folder that it is given", |it| drop(it.project.write("inputs/second.txt", ""))),
        ("a variable of CUDA", |it| it.variable = "1"),
        ("a limit", |it| {
            it.project.write("warpcheck.toml", it.project.read("warpcheck.toml") + "\nstep = '1m'");
        }),
        ("the debugger's wrapper", |it| it.append("tools/cuda-gdb")),
        ("the script that the wrapper starts", |it| it.append("tools/choose")),
        ("the real debugger", |it| it.append("tools/first")),
        ("a library of the debugger", |it| it.append("libpreloaded.so")),
        ("which debugger the wrapper picks", |it| {
            fs_err::copy(it.project.root.join("tools/first"), it.project.root.join("tools/second"))
                .unwrap();
            it.append("tools/second");
        }),
        ("warpcheck's own build", |it| {
            it.warpcheck = it.project.write_program("warpcheck", fs_err::read(PROGRAM).unwrap());
            it.append("warpcheck");
        }),
    ];
    let mut setting = Setting::new();
    assert!(!setting.is_reused());
    assert!(
        !setting.project.cells()[0]["loaded_files"]
            .to_string()
            .contains(setting.project.root.as_str())
    );
    for (input, change) in changes {
        assert!(setting.is_reused(), "nothing has changed before {input}");
        change(&mut setting);
        assert!(!setting.is_reused(), "{input} has changed");
    }
}
