//! A bundle holds no home folder, wherever a compiler, a build tool or Python has written it down.

use rstest::rstest;

use crate::common::{Project, Ran};

const HOME: &str = "home/planted-user";
const MAIN: &str = "#include <value.h>\n__global__ void k(int *p) { *p = value(); }\n\
                    int main() {\n  int v = value();\n  return 0;  // @end\n}\n";
const VALUE: &str = "__host__ __device__ inline int value() { return sizeof __FILE__ > 1; }\n";
const STEPS: &str = "steps = [{ break = '@end' }, { run = true, stops.at = '@end' }, \
                     { print = 'v', is = 1 }, { console = 'list', shows = 'int v = value' }]";

#[rstest]
fn the_programs_of_a_bundle_hold_no_home_folder_and_still_run(
    #[values(false, true)] holds_cache: bool,
) {
    let project = Project::with_own_scenarios("tries = 1");
    let home = project.root.join(HOME);
    let write = |name: &str, text: &str| project.write(&format!("{HOME}/{name}"), text);
    write("warpcheck.toml", &project.read("warpcheck.toml"));
    write("include/value.h", VALUE);
    write("app/m.cu", MAIN);
    write("own/k.cu", &MAIN.replace("<value.h>", "\"../include/value.h\""));
    write("ready/m.c", "int main() {\n  int v = value();\n  return 0;  // @end\n}\n");
    let compile = "gcc -g '-Dvalue()=1' m.c -o m";
    duct::cmd!("sh", "-c", compile).dir(home.join("ready")).run().unwrap();
    let headers = if holds_cache { home.as_str() } else { "$HOME" };
    let flags = format!("-I{headers}/include -Xfatbin -compress-all -Xlinker -rpath=$PWD");
    let build = format!("nvcc {flags} $PWD/m.cu -o m && env > build.txt");
    for (name, keys) in [
        ("built", format!("project = '../app'\nprogram = 'm'\nbuild.command = '{build}'")),
        ("prebuilt", "project = '../ready'\nprogram = 'm'".into()),
        ("recipe", "kernel = 'k.cu'".into()),
    ] {
        write(
            &format!("own/{name}.toml"),
            &format!("tags = ['own']\nneeds.gpu = false\n{keys}\n{STEPS}"),
        );
    }

    let config = format!("--config={home}/warpcheck.toml");
    let bundle = project.without_gpu(&["bundle", &config, "--arch=sm_80", "--out=b.bundle"]);
    let cache = crate::common::cache();
    let private = if holds_cache { cache.canonicalize_utf8().unwrap() } else { home.clone() };
    Ran::of(&bundle.env("HOME", &private).env("WARPCHECK_CACHE", &cache)).exits(0);
    let unpack = "mkdir b && zstd -dc --long=27 b.bundle | tar -xC b";
    project.start("sh", &["-c", unpack]).run().unwrap();
    let search = ["-rlF", private.as_str(), "b"];
    assert_eq!(project.start("grep", &search).unchecked().read().unwrap(), "");
    // The search also reaches device code, since that is not compressed.
    let with_device_code = project.start("grep", &["-rlF", ".nv_debug_line_sass", "b"]);
    assert!(with_device_code.read().unwrap().lines().count() >= 2);

    fs_err::remove_dir_all(&home).unwrap();
    project.run(&[&["run", "--allow-skips", "--sandbox=host", "--bundle=b.bundle"]]).exits(0);
    assert_eq!(project.each("outcome"), ["pass"; 3]);
}
