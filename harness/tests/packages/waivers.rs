//! `--waivers`.

use super::check;
use super::stage::Stage;

#[test]
fn a_waiver_excuses_only_its_own_finding_and_an_unused_one_is_reported() {
    let stage = Stage::healthy("usr/lib").then("chmod 600 libcuda.so.5*");
    let waivers = "[[waiver]]\ncause = 'package-broken'\nevidence = 'libcuda.so.* has mode'\n\
                   reason = 'Fixed on installation.'\n\
                   [[waiver]]\ncause = 'backend-missing'\ndetail = 'not-pulled-in'\nreason = 'Policy.'";
    let file = stage.project.write("waivers.toml", waivers);
    let options = ["--waivers", file.as_str()];
    let ran =
        check(&[&stage.root()], &options).finds(&[]).lists("waived", "Fixed on installation.");
    ran.lists("notes", "waivers.toml:5 matches no finding");

    let stage = stage.then("rm libcudadebugger*; chmod 700 .");
    check(&[&stage.root()], &options).finds(&["backend-missing/not-shipped", "package-broken"]);

    stage.project.write("waivers.toml", "[[waiver]]\ncause = 'package-broken'\nreason = ' '");
    check(&[&stage.root()], &options).exits(2).says("waivers.toml:1: a waiver needs its `reason`");
}
