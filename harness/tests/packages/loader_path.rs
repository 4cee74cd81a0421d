//! Whether the loader finds the libraries once they are installed.

use rstest::rstest;

use super::check;
use super::make::{Format, Format::*, PLAIN, Recipe};
use super::stage::{ENTRY_POINTS, Stage, VERSION, libcuda_source};

const NOT_FOUND: &str = "backend-missing/not-on-loader-path";

fn debian_stage() -> Stage {
    Stage::healthy(&format!("{}/nvidia/current", Deb.lib()))
}

#[rstest]
fn a_private_folder_needs_an_entry_in_ld_so_conf(
    #[values(Deb, Rpm, Pacman, Folder)] format: Format,
) {
    let stage = Stage::healthy("opt/nvidia/lib");
    check(&[&stage.pack(format)], &[]).finds(&[NOT_FOUND, "package-broken"]);
    let stage = stage.then(
        r"mkdir -p $ROOT/etc/ld.so.conf.d
          printf '# NVIDIA\r\n/opt/nvidia/lib/\r\n' > $ROOT/etc/ld.so.conf.d/nvidia.conf",
    );
    check(&[&stage.pack(format)], &["--strict"]).finds(&[]);
}

#[rstest]
fn a_back_end_in_a_folder_of_its_own_is_not_found(#[values(Deb, Conda, Tar)] format: Format) {
    let stage = Stage::healthy(format.lib()).then("mkdir extra; mv libcudadebugger* extra");
    check(&[&stage.pack(format)], &[]).finds(&[NOT_FOUND]);
}

#[test]
fn libcudas_run_path_serves_the_back_end_and_not_libcuda() {
    let with_run_path = |lib| {
        let flags = "'-Wl,-rpath,$ORIGIN:$ORIGIN/extra'";
        let stage = Stage::healthy(lib).with("libcuda", VERSION, &libcuda_source(VERSION), flags);
        stage.then("mkdir extra; mv libcudadebugger* extra")
    };
    check(&[&with_run_path("usr/lib").root()], &["--strict"]).finds(&[]);
    check(&[&with_run_path("opt/nvidia").root()], &[]).finds(&["package-broken"]);
}

#[test]
fn debians_loader_does_not_search_lib64() {
    check(&[&Stage::healthy("usr/lib64").pack(Deb)], &[]).finds(&[NOT_FOUND, "package-broken"]);
}

#[rstest]
#[case::condas(Conda, "cuda-compat")]
#[case::forward_compatibility(Rpm, "usr/local/cuda-13.0/compat")]
fn a_folder_off_the_path_by_design_is_not_checked(#[case] format: Format, #[case] lib: &str) {
    let stage = Stage::healthy(lib);
    let package = stage.pack(format);
    check(&[&package], &[]).finds(&[]).lists("not_checked", "by design");
    check(&[&package], &["--strict"]).exits(4);
}

#[rstest]
#[case::both(&["libcuda.so.1", "libcudadebugger.so.1"], &[])]
#[case::libcuda_alone(&["libcuda.so.1"], &[NOT_FOUND])]
#[case::the_back_end_alone(&["libcudadebugger.so.1"], &["package-broken"])]
fn debians_alternative_must_list_each_library(#[case] listed: &[&str], #[case] expected: &[&str]) {
    let stage = debian_stage();
    let libraries = stage.pack(Deb);
    check(&[&libraries], &[]).finds(&[]).lists("not_checked", "nvidia-alternative");

    let slave =
        |name| format!("$(add_multiarch_slave /usr/lib \"\" {name} /usr/lib nvidia/current/)\n");
    let script: String = listed.iter().map(slave).collect();
    let other = Stage::empty("usr/share");
    let alternative = other.pack_as(Deb, Recipe { script: &script, ..PLAIN });
    check(&[&libraries, &alternative], &["--strict"]).finds(expected);
}

#[rstest]
#[case::both("libcuda libcudadebugger", &[])]
#[case::libcuda_alone("libcuda", &[NOT_FOUND])]
fn a_script_that_computes_its_links_is_read_for_names(
    #[case] stems: &str,
    #[case] expected: &[&str],
) {
    let script = format!("for l in {stems}; do ln -s /opt/nvidia/$l.so.1 /usr/lib64/; done");
    let stage = Stage::healthy("opt/nvidia");
    let package = stage.pack_as(Rpm, Recipe { script: &script, ..PLAIN });
    check(&[&package], &[]).finds(expected).lists("not_checked", "it is not run");
}

#[test]
fn a_soname_link_that_a_script_may_make_is_not_proven() {
    let recipe = Recipe { script: "cd /usr/lib64 && ln -sf libcudadebugger.so.5* $link", ..PLAIN };
    let stage = Stage::healthy(Rpm.lib());
    check(&[&stage.pack_as(Rpm, recipe)], &["--strict"]).finds(&[]);
    let stage = stage.then("rm libcudadebugger.so.1");
    check(&[&stage.pack_as(Rpm, recipe)], &["--strict"]).exits(4);
}

#[test]
fn one_drivers_back_end_does_not_serve_another() {
    let (current, compat) =
        (debian_stage(), Stage::empty("usr/local/cuda/compat").with_libcuda(VERSION));
    let ran = check(&[&current.pack(Deb), &compat.pack(Deb)], &[]);
    ran.finds(&["backend-missing/not-shipped"])
        .says("/usr/local/cuda/compat/libcuda.so.580.65.06 needs");
}

#[test]
fn two_archives_may_each_have_their_own_folder() {
    let libcuda = Stage::empty("one").with_libcuda(VERSION);
    let backend = Stage::empty("two").with_backend(VERSION, ENTRY_POINTS, "");
    check(&[&libcuda.pack(Tar), &backend.pack(Tar)], &[]).finds(&[]);
}

#[test]
fn an_installed_system_is_taken_as_it_stands() {
    let stage = debian_stage().then(
        r#"mkdir -p $ROOT/etc/alternatives; echo ID=debian > $ROOT/etc/os-release
           for l in libcuda.so.1 libcudadebugger.so.1; do
             ln -s ${PWD#$ROOT}/$l $ROOT/etc/alternatives/$l; ln -s /etc/alternatives/$l ../../$l
           done"#,
    );
    check(&[&stage.root()], &["--strict"]).finds(&[]);

    let stage = stage.then("cp $(cc -print-file-name=libc.so.6) ../..");
    let stage = stage.with_backend(VERSION, ENTRY_POINTS, "-l:libutil.so.1");
    let ran = check(&[&stage.root()], &[]);
    ran.finds(&["backend-missing/dependency-missing"]).says("libutil.so.1, which is not installed");

    let stage = stage.then("mkdir $ROOT/usr/lib64; mv ../../libcudadebugger.so.1 $ROOT/usr/lib64");
    check(&[&stage.root()], &["--no-load"]).exits(1).says("not-on-loader-path");
}

#[test]
fn an_installed_system_needs_a_fresh_cache() {
    let stage = Stage::empty("opt/nvidia").with_libcuda(VERSION);
    let stage = stage.then(
        r"mkdir $ROOT/etc; echo /opt/nvidia > $ROOT/etc/ld.so.conf
          printf '/opt/nvidia/libcuda.so.1\0' > $ROOT/etc/ld.so.cache",
    );
    let stage = stage.with_backend(VERSION, ENTRY_POINTS, "");
    check(&[&stage.root()], &[]).finds(&[NOT_FOUND]).says("ldconfig was not run");
}

#[rstest]
#[case::made(Deb, "[ \"$1\" != configure ] || LN", &[])]
#[case::on_a_first_installation(Rpm, "if [ $1 -eq 1 ]; then LN; fi", &[])]
#[case::on_an_upgrade_only(Rpm, "if [ $1 -gt 1 ]; then LN; fi", &[NOT_FOUND])]
#[case::on_a_trigger_that_is_not_watched(Deb, "[ \"$1\" != triggered ] || LN", &[NOT_FOUND])]
#[case::only_printed(Deb, "echo \"Run: LN\"", &[NOT_FOUND])]
fn a_scripts_link_counts_if_a_first_installation_makes_it(
    #[case] format: Format,
    #[case] script: &str,
    #[case] expected: &[&str],
) {
    let link = format!("ln -s libcudadebugger.so.{VERSION} /{}/libcudadebugger.so.1", format.lib());
    let stage = Stage::healthy(format.lib()).then("rm libcudadebugger.so.1");
    let package = stage.pack_as(format, Recipe { script: &script.replace("LN", &link), ..PLAIN });
    check(&[&package], &["--strict"]).finds(expected);
}

#[test]
fn a_link_that_a_script_removes_is_gone() {
    let recipe = Recipe { script: "rm -f /lib64/libcudadebugger.so.1", ..PLAIN };
    let stage = Stage::healthy(Rpm.lib());
    check(&[&stage.pack_as(Rpm, recipe)], &[]).finds(&[NOT_FOUND]).says("script removes");
}
