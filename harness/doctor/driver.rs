//! The kernel module, libcuda and the back end, each against the others.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::check::{Check, Weight::*};
use super::system::{System, names_in};
use crate::agent::Load;
use crate::binary::driver::{
    BACKEND, FIRST_BACKEND_BRANCH, LIBCUDA, accepted_modules, is_backend, version_in_name,
};
use crate::catalogue::{Cause, Detail, Distro, Finding};
use crate::support::Version;

/// The first driver branch with no legacy back end.
pub const LEGACY_REMOVED: u32 = 580;
/// A real libcuda has tens of megabytes, the stub some tens of kilobytes.
const STUB_SIZE: u64 = 1 << 20;
/// Where drivers get installed with no word to the loader.
const OFF_PATH: [&str; 5] = [
    "/usr/lib/x86_64-linux-gnu/nvidia/current",
    "/usr/lib/aarch64-linux-gnu/nvidia/current",
    "/usr/local/nvidia/lib64",
    "/run/opengl-driver/lib",
    "/usr/lib/wsl/lib",
];

pub fn module(system: &System) -> Check {
    let check = Check::new("kernel module");
    if let Some(version) = system.module() {
        return check.saw(version);
    }
    if system.gpus.present == 0 || system.is_wsl() || system.is_tegra() {
        return check;
    }
    let evidence = "There is an NVIDIA GPU, but no /proc/driver/nvidia/version.";
    check.saw("not loaded").flaw(UnlessProven, system.finding(Cause::GpuUnusable, evidence))
}

pub fn libcuda(system: &System) -> Check {
    let check = Check::new("libcuda");
    let Some(path) = &system.libcuda else {
        return if system.has_gpu() {
            check.saw("not found").flaw(Blocks, no_libcuda(system))
        } else {
            check
        };
    };
    let check = check.saw(describe(path, system.driver.as_ref()));
    if is_stub(system, path) {
        let evidence = format!("{LIBCUDA} is {}", real(path));
        return check.flaw(Blocks, system.finding(Cause::StubLibcuda, evidence));
    }
    check.flaws(UnlessProven, mismatch(system, path)).notes(stubs_on_path(system))
}

fn no_libcuda(system: &System) -> Finding {
    let evidence = format!("There is a GPU, but the loader finds no {LIBCUDA}.");
    if let Some(folder) = OFF_PATH.iter().find(|folder| system.has(format!("{folder}/{LIBCUDA}"))) {
        let fix = format!("Add {folder}, which holds it, to LD_LIBRARY_PATH or /etc/ld.so.conf.d.");
        return system.finding(Cause::PackageBroken, evidence).fixed_by(fix);
    }
    if !system.is_container() {
        return system.finding(Cause::PackageBroken, evidence);
    }
    let finding = system.finding(Cause::GpuInjection, evidence);
    match system.variable("NVIDIA_DRIVER_CAPABILITIES") {
        Some(list) if !list.split(',').any(|name| ["compute", "all", ""].contains(&name)) => {
            finding
                .because(format!("NVIDIA_DRIVER_CAPABILITIES={list}"))
                .fixed_by("Start the container with `compute` in NVIDIA_DRIVER_CAPABILITIES.")
        }
        _ => finding,
    }
}

fn is_stub(system: &System, libcuda: &Utf8Path) -> bool {
    let is_small = libcuda.metadata().is_ok_and(|file| file.len() < STUB_SIZE);
    // WSL's libcuda is small too: it only loads the one in Windows' driver store.
    let nameless = system.driver.is_none() && !system.is_wsl();
    is_small && (nameless || real(libcuda).iter().any(|part| part == "stubs"))
}

fn stubs_on_path(system: &System) -> Option<String> {
    let mut folders = system.variable("LD_LIBRARY_PATH")?.split(':').map(Utf8Path::new);
    let stubs =
        folders.find(|folder| folder.ends_with("stubs") && folder.join("libcuda.so").exists())?;
    Some(format!("LD_LIBRARY_PATH has {stubs}: a program that opens libcuda.so gets the stub."))
}

fn mismatch(system: &System, libcuda: &Utf8Path) -> Option<Finding> {
    let (module, driver) = (system.module()?, system.driver.as_ref()?);
    if module == *driver || system.is_tegra() || system.is_wsl() {
        return None;
    }
    let versions = format!("{} is {driver}, and the kernel module is {module}.", real(libcuda));
    let finding = system.finding(Cause::DriverMismatch, versions);
    match accepted_modules(libcuda) {
        None => Some(finding),
        Some(_) if *driver < module => {
            Some(finding.because("A forward-compatibility libcuda must be newer than the module."))
        }
        Some(branches) if branches.contains(&module.major()) => None,
        Some(branches) => Some(
            finding.because(format!("It accepts the branches {}.", branches.iter().join(", "))),
        ),
    }
}

/// `load` is what came of loading the back end by itself.
pub fn backend(system: &System, load: Option<&Load>) -> Check {
    let check = Check::new("back end");
    let Some(libcuda) = system.libcuda.as_ref().filter(|path| !is_stub(system, path)) else {
        return check;
    };
    if system.branch().is_some_and(|branch| branch < FIRST_BACKEND_BRANCH) {
        return check.saw("inside libcuda, as before driver 520");
    }
    // These may use another back end, or keep theirs where only libcuda looks.
    let excused = system.branch().is_none_or(|branch| branch < LEGACY_REMOVED)
        && uses_legacy(system)
        || system.variable("CUDBG_INJECTION_PATH").is_some()
        || system.is_wsl()
        || system.is_tegra();
    let weight = if excused { UnlessProven } else { Blocks };
    let Some(path) = &system.backend else {
        let old_tegra = system.is_tegra() && system.driver.is_none();
        let weight = if old_tegra { IfStopFails } else { weight };
        return check.saw("not found").flaw(weight, missing(system, libcuda));
    };
    let version = version_in_name(real(path).as_str());
    let mut check = check.saw(describe(path, version.as_ref()));
    check.flaws.extend(load.and_then(|load| unloadable(system, path, load)).map(|f| (weight, f)));
    let versions = |driver: &Version, backend: &Version| {
        let evidence = format!("{libcuda} is {driver}, and {path} is {backend}.");
        system.finding(Cause::BackendVersionSkew, evidence)
    };
    match (&system.driver, &version) {
        (Some(driver), Some(backend)) if driver == backend => check,
        // Two releases of one branch have been seen to work together.
        (Some(driver), Some(backend)) if driver.major() == backend.major() => {
            check.flaw(IfStopFails, versions(driver, backend))
        }
        (Some(driver), Some(backend)) => check.flaw(UnlessProven, versions(driver, backend)),
        _ if real(path).parent() == real(libcuda).parent() => check,
        _ => {
            let evidence = format!("{libcuda} and {path} come from different folders.");
            check.flaw(IfStopFails, system.finding(Cause::BackendVersionSkew, evidence))
        }
    }
}

pub fn uses_legacy(system: &System) -> bool {
    system.variable("CUDBG_USE_LEGACY_DEBUGGER").is_some_and(|value| !["", "0"].contains(&value))
}

fn unloadable(system: &System, path: &Utf8Path, load: &Load) -> Option<Finding> {
    match load {
        Load::Loaded(_) => None,
        Load::NotFound => {
            Some(system.finding(Cause::PackageBroken, format!("The loader cannot read {path}.")))
        }
        Load::Refused(why) => {
            let finding = Finding::backend_missing(Detail::DependencyMissing, system.distro());
            Some(finding.because(format!("{path} does not load: {why}")))
        }
        Load::Crashed(last_words) => {
            let evidence = format!("{path} crashes as it is loaded, with no GPU involved.");
            Some(
                last_words
                    .iter()
                    .fold(system.finding(Cause::BackendCrash, evidence), Finding::because),
            )
        }
    }
}

fn missing(system: &System, libcuda: &Utf8Path) -> Finding {
    let finding = |detail| {
        let evidence = format!("The loader finds {libcuda}, but no {BACKEND}.");
        Finding::backend_missing(detail, system.distro()).because(evidence)
    };
    if let Some(file) = overlooked_backend(system, libcuda) {
        return finding(Detail::NotOnLoaderPath).because(format!("There is {file}."));
    }
    let from_debian =
        system.distro() == Distro::Debian && libcuda.starts_with(system.path("/usr/lib"));
    finding(match () {
        () if system.is_container() && is_mounted(system, &real(libcuda)) => Detail::NotInjected,
        () if from_debian => Detail::NotPulledIn,
        () => Detail::NotShipped,
    })
}

/// A back end for this libcuda that lacks its link, or is in a folder that the loader skips.
fn overlooked_backend(system: &System, libcuda: &Utf8Path) -> Option<Utf8PathBuf> {
    let beside = real(libcuda).parent().map(Utf8Path::to_owned);
    let folders = beside.into_iter().chain(OFF_PATH.map(|folder| system.path(folder)));
    let mut files = folders.flat_map(|folder| {
        let names = names_in(&folder).into_iter().filter(|name| is_backend(name));
        names.map(move |name| folder.join(name))
    });
    let fits = |file: &Utf8PathBuf| match (version_in_name(real(file).as_str()), &system.driver) {
        (Some(backend), Some(driver)) => backend == *driver,
        _ => true,
    };
    files.find(|file| file.exists() && fits(file))
}

/// Whether `library` or its folder was mounted in, and is no part of the image.
fn is_mounted(system: &System, library: &Utf8Path) -> bool {
    let mounts = system.read("/proc/self/mountinfo");
    let mut points = mounts.lines().filter_map(|line| line.split(' ').nth(4));
    points.any(|point| {
        library.ancestors().take(3).any(|path| point != "/" && path == system.path(point))
    })
}

fn real(path: &Utf8Path) -> Utf8PathBuf {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned())
}

fn describe(path: &Utf8Path, version: Option<&Version>) -> String {
    version.map_or_else(|| path.to_string(), |version| format!("{version}, {path}"))
}
