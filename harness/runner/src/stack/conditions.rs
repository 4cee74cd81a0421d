//! What each condition changes in a build, a sandbox or a launch.

use warpcheck_core::binary::Arch;
use warpcheck_core::config::{Condition, DriverSpec, ImageSpec};
use warpcheck_core::support::{Error, Result};
use warpcheck_provision::sandbox::Faults;
use warpcheck_session::scenario::{Code, Recipe, Source, built_in_source};
use warpcheck_session::session::Launch;
use warpcheck_verdict::plan::Stack;

use super::not_run::NotRun;

/// Refuses a condition that cannot be put into this stack.
pub fn check_stack(Stack { condition, driver, image, .. }: &Stack) -> Result<(), NotRun> {
    if changes_driver(*condition) && driver.spec == DriverSpec::Image {
        return Err(NotRun::skipped("this condition cannot change an image's own driver"));
    }
    if *condition == Condition::NoLibutil && image.spec != ImageSpec::Minimal {
        return Err(NotRun::skipped("this condition needs the minimal image"));
    }
    Ok(())
}

/// The recipe of a libcuda that is only a stub.
pub fn stub_recipe() -> Result<Recipe> {
    let text = built_in_source("stub.cu").map_err(Error::input)?;
    Ok(Recipe {
        sources: vec![Source { name: "empty.cu".into(), text: "int main() {}\n".into() }],
        library: Some(Source { name: "cuda.cu".into(), text }),
        flags: vec!["-cudart=none".into(), "-x=c++".into()],
        code: Code::Oldest,
        device_debug: false,
    })
}

pub fn recipe(stack: &Stack, recipe: &Recipe) -> Recipe {
    // No toolkit's oldest architecture is newer than sm_75.
    let is_old = stack.gpus.first().and_then(|gpu| gpu.arch).is_some_and(|arch| arch < Arch(80));
    match stack.condition {
        Condition::NoDeviceDebug => Recipe { device_debug: false, ..recipe.clone() },
        Condition::WrongArchitecture => {
            Recipe { code: if is_old { Code::Newest } else { Code::Oldest }, ..recipe.clone() }
        }
        _ => recipe.clone(),
    }
}

pub fn allow_prebuilt(stack: &Stack) -> Result<(), NotRun> {
    match stack.condition {
        Condition::NoDeviceDebug | Condition::WrongArchitecture => {
            Err(NotRun::skipped("this condition needs a program that warpcheck compiles"))
        }
        _ => Ok(()),
    }
}

/// Whether the driver's libraries are laid out one by one, for some to be left out or replaced.
pub fn changes_driver(condition: Condition) -> bool {
    matches!(condition, Condition::NoBackend | Condition::OtherBackend | Condition::StubLibcuda)
}

pub fn faults(condition: Condition) -> Faults {
    Faults {
        tmpdir_options: match condition {
            Condition::NoexecTmpdir => Some("noexec,mode=1777"),
            Condition::ReadOnlyTmpdir => Some("ro"),
            _ => None,
        },
        closes_nodes: condition == Condition::ClosedNodes,
        omitted_library: (condition == Condition::NoLibutil).then_some("libutil.so.1"),
    }
}

pub fn change_launch(condition: Condition, launch: &mut Launch) {
    let (name, value) = match condition {
        Condition::NoGpuVisible => ("CUDA_VISIBLE_DEVICES", ""),
        Condition::LegacyVariable => ("CUDBG_USE_LEGACY_DEBUGGER", "1"),
        Condition::NoDebugger => {
            launch.debugger = "cuda-gdb".into();
            ("PATH", "/nonexistent")
        }
        _ => return,
    };
    launch.debugger_env.insert(name.into(), value.into());
    launch.program_env.insert(name.into(), value.into());
}
