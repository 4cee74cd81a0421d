//! The faults that change what goes into a sandbox. Those that change the container itself are
//! made in `sandbox`.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::kit::{Binary, Gatherer, Purpose};
use super::obstacle::NotRun;
use crate::binary::Arch;
use crate::binary::driver::{BACKEND, LIBCUDA, is_backend, version_in_name};
use crate::config::{Condition, DriverSpec, ImageSpec};
use crate::plan::Stack;
use crate::provision::Driver;
use crate::scenario::built_in_source;
use crate::scenario::{Code, Recipe, Source};
use crate::session::Launch;
use crate::support::Error;

pub fn recipe(stack: &Stack, recipe: &Recipe) -> Result<Recipe, NotRun> {
    // No toolkit's oldest architecture is newer than sm_75.
    let is_old = stack.gpus.first().and_then(|gpu| gpu.arch).is_some_and(|arch| arch < Arch(80));
    Ok(match stack.condition {
        Condition::NoDeviceDebug => Recipe { device_debug: false, ..recipe.clone() },
        Condition::WrongArchitecture => {
            Recipe { code: if is_old { Code::Newest } else { Code::Oldest }, ..recipe.clone() }
        }
        _ => recipe.clone(),
    })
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

pub fn substitutes(gatherer: &Gatherer) -> Result<BTreeMap<String, Utf8PathBuf>, NotRun> {
    let Stack { condition, image, .. } = gatherer.stack;
    if changes_driver(*condition) && gatherer.stack.driver.spec == DriverSpec::Image {
        return Err(NotRun::skipped("this condition cannot change an image's own driver"));
    }
    if *condition == Condition::NoLibutil && image.spec != ImageSpec::Minimal {
        return Err(NotRun::skipped("this condition needs the minimal image"));
    }
    Ok(match condition {
        Condition::OtherBackend => [(BACKEND.into(), other_backend(gatherer)?)].into(),
        Condition::StubLibcuda => {
            stub(gatherer)?.map(|path| (LIBCUDA.into(), path)).into_iter().collect()
        }
        _ => BTreeMap::new(),
    })
}

/// The user has to bring one. Those on conda-forge are so recent that they work beside their
/// neighbours' libcuda, where 550's beside 580's runs past breakpoints in silence.
fn other_backend(gatherer: &Gatherer) -> Result<Utf8PathBuf, NotRun> {
    let project = gatherer.project;
    let why = "this condition needs `other-backend`, an older driver's libcudadebugger";
    let path = project.config.other_backend.as_ref().ok_or_else(|| NotRun::skipped(why))?;
    let name = path.file_name().filter(|name| is_backend(name) && version_in_name(name).is_some());
    let name = name.ok_or_else(|| {
        Error::input(format!("{path} needs a name such as libcudadebugger.so.550.163.01"))
    })?;
    if project.is_bundled && path.exists() {
        return Ok(path.clone());
    }
    Ok(NotRun::unless_supplied(project.provisioner.copy(name, path), false)?.root.join(name))
}

fn stub(gatherer: &Gatherer) -> Result<Option<Utf8PathBuf>, NotRun> {
    let text = built_in_source("stub.cu").map_err(Error::input)?;
    let recipe = Recipe {
        sources: vec![Source { name: "empty.cu".into(), text: "int main() {}\n".into() }],
        library: Some(Source { name: "cuda.cu".into(), text }),
        flags: vec!["-cudart=none".into(), "-x=c++".into()],
        code: Code::Oldest,
        device_debug: false,
    };
    match (gatherer.compile(&recipe)?, gatherer.purpose) {
        (Binary::Compiled(program), _) => Ok(Some(program.tree.root.join("libcuda.so"))),
        (_, Purpose::Bundle(_)) => Ok(None),
        _ => Err(NotRun::skipped("this condition needs a toolkit from outside the image")),
    }
}

/// Each library of `driver` by the name that the loader would find it under.
pub fn libraries(driver: &Driver) -> BTreeMap<String, Utf8PathBuf> {
    let folders = driver.library_path.iter().rev().map(|folder| driver.tree.root.join(folder));
    let entries = folders.flat_map(|folder| folder.read_dir_utf8()).flatten().flatten();
    let files = entries.filter(|entry| entry.path().is_file());
    files.map(|entry| (entry.file_name().to_owned(), entry.into_path())).collect()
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
