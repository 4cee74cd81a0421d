//! Fits the advice for a failed cell to what compiled its kernel, where that is not nvcc.

use warpcheck_core::catalogue::{Cause, Finding, Place, Setting};

use super::Controls;
use crate::scenario::{Scenario, Target};
use crate::session::{Ending, Observation};

pub fn fit(findings: &mut [Finding], scenario: &Scenario, seen: &Observation, controls: &Controls) {
    let Some(front_end) = front_end(scenario, seen, controls) else { return };
    let setting = Setting { distro: controls.distro, places: vec![front_end], tried: Vec::new() };
    let mut switch = Finding::new(Cause::NoDeviceDebugInfo, controls.distro);
    setting.fit(&mut switch);
    // No file shows whether a kernel that is compiled at run time has debug information.
    let may_lack_it = match seen.ending {
        Ending::WrongStop => !seen.has_stopped_on_device,
        Ending::Mismatch | Ending::ValueUnavailable | Ending::WrongStack => true,
        _ => false,
    };
    for finding in findings {
        setting.fit(finding);
        match finding.cause {
            Cause::ScenarioMismatch if may_lack_it && scenario.needs_gpu => {
                finding.fix = format!(
                    "The kernel may lack debug information. {} {}",
                    switch.fix, finding.fix
                );
            }
            Cause::WrongValue | Cause::ValueUnavailable => finding.drop_build_advice(),
            _ => {}
        }
    }
}

/// A program that holds device code may load NVRTC or PyTorch too, and is still built by nvcc.
fn front_end(scenario: &Scenario, seen: &Observation, controls: &Controls) -> Option<Place> {
    let code = controls.code.as_ref();
    let has_code = code.is_some_and(|code| !code.machine_code.is_empty() || !code.ptx.is_empty());
    if !has_code {
        return Place::of_libraries(&seen.libraries);
    }
    let Target::Project(own) = &scenario.target else { return None };
    own.build.as_ref()?.command.get_ref().contains("clang").then_some(Place::Clang)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::binary::Arch;
    use warpcheck_core::support::Document;

    use super::*;
    use crate::agent::DeviceCode;
    use crate::diagnose::conclude;

    const SCRIPT: &str = "script = 'a.py'";
    const NUMBA: [&str; 2] = ["/lib/libnvrtc.so.13", "/site/numba/_dispatcher.so"];

    fn scenario(keys: &str) -> Scenario {
        let steps = "[{ run = true, stops = { on = 'device' } }, { print = 'i', is = 1 }]";
        let text = format!("{keys}\nsteps = {steps}");
        Scenario::parse(Document { name: "s.toml".into(), text }, &|_| Ok(String::new())).unwrap()
    }

    fn session(ending: Ending, libraries: &[&str]) -> Observation {
        let libraries = libraries.iter().map(|path| path.to_string()).collect();
        Observation { libraries, ..Observation::new(ending) }
    }

    #[rstest]
    #[case(Ending::WrongStop, &["/site/cupy/_core/core.so"], "CUPY_CUDA_COMPILE_WITH_DEBUG")]
    #[case(Ending::WrongStop, &NUMBA, "debug=True")]
    #[case(Ending::Mismatch, &["/t/libtorch_cuda.so", "/t/libtriton.so"], "LLVM_EXTRACT_DI")]
    #[case(Ending::ValueUnavailable, &["/t/libtorch_cuda.so"], "extra_cuda_cflags")]
    fn a_script_that_fails_is_told_its_front_ends_switch(
        #[case] ending: Ending,
        #[case] libraries: &[&str],
        #[case] switch: &str,
    ) {
        let concluded =
            conclude(&scenario(SCRIPT), &session(ending, libraries), &Controls::default());
        let Finding { cause, fix, .. } = &concluded.findings[0];
        assert!(*cause == Cause::ScenarioMismatch && fix.contains(switch), "{fix}");
    }

    #[rstest]
    #[case::a_users(None)]
    #[case::built_in(Some("front-ends"))]
    fn a_wrong_value_in_a_script_gets_no_switch_of_any_compiler(#[case] area: Option<&str>) {
        let scenario = Scenario { area: area.map(Into::into), ..scenario(SCRIPT) };
        let seen = session(Ending::WrongValue, &NUMBA);
        let fix = &conclude(&scenario, &seen, &Controls::default()).findings[0].fix;
        assert!(!fix.contains("-G") && !fix.contains("debug=True") && !fix.is_empty());
    }

    #[rstest]
    #[case("kernel = 'k.cu'", "-dopt")]
    #[case("program = 'a'\nbuild.command = 'make'", "nvcc -g -G")]
    #[case("program = 'a'\nbuild.command = 'make CUDACXX=clang++'", "-g -O0")]
    fn a_program_with_device_code_is_told_its_compilers_switch(
        #[case] keys: &str,
        #[case] switch: &str,
    ) {
        let code = DeviceCode { machine_code: vec![Arch(90)], ptx: vec![], has_debug_info: false };
        let controls = Controls { code: Some(code), ..Controls::default() };
        let concluded = conclude(&scenario(keys), &session(Ending::WrongStop, &NUMBA), &controls);
        assert!(concluded.findings[0].fix.contains(switch), "{}", concluded.findings[0].fix);
    }
}
