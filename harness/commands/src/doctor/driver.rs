//! Checks that the kernel module, libcuda and the back end are present and fit each other.

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::binary::driver::{LIBCUDA, accepted_modules, is_backend, version_in_name};
use warpcheck_core::catalogue::{Cause, DamagedFile, Detail, Distro, Finding, releases};
use warpcheck_core::support::Version;
use warpcheck_session::agent::Load;
use warpcheck_session::diagnose::Certainty;

use super::check::{Check, Severity::*};
use super::system::{System, names_in, real};

/// A real libcuda has tens of megabytes, and the stub has tens of kilobytes.
const STUB_SIZE: u64 = 1 << 20;
/// Folders that drivers are installed in, but that the loader may not be set up to search.
const UNSEARCHED_FOLDERS: [&str; 5] = [
    "/usr/lib/x86_64-linux-gnu/nvidia/current",
    "/usr/lib/aarch64-linux-gnu/nvidia/current",
    "/usr/local/nvidia/lib64",
    "/run/opengl-driver/lib",
    "/usr/lib/wsl/lib",
];

pub fn module(system: &System) -> Check {
    let check = Check::new("kernel module");
    if let Some(version) = system.module() {
        return check.found(version);
    }
    // A container that got no driver may not see the module of its host either.
    let is_hidden = system.gpus.missing_passthrough.is_some();
    if system.gpus.present == 0 || is_hidden || system.is_wsl() || system.is_tegra() {
        return check;
    }
    let evidence = "There is an NVIDIA GPU, but no /proc/driver/nvidia/version.";
    check.found("not loaded").problem(UnlessStopWorks, system.finding(Cause::GpuUnusable, evidence))
}

pub fn libcuda(system: &System) -> Check {
    let check = Check::new("libcuda");
    let Some(path) = &system.libcuda else {
        return if system.has_gpu() {
            check.found("not found").problem(Blocking, no_libcuda(system))
        } else {
            check
        };
    };
    let check = check.found(describe(path, system.driver.as_ref()));
    if is_stub(system, path) {
        let evidence = format!("{LIBCUDA} is {}", real(path));
        return check.problem(Blocking, system.finding(Cause::StubLibcuda, evidence));
    }
    check
        .problems(UnlessStopWorks, with_damage(system, path, None))
        .problems(UnlessStopWorks, mismatch(system, path))
        .notes(stubs_on_path(system))
}

/// Lays a library's `failure` to load on its package, if patchelf broke the file. A broken file
/// that loads is a finding too.
fn with_damage(system: &System, library: &Utf8Path, failure: Option<Finding>) -> Option<Finding> {
    let is_explained = failure.as_ref().is_none_or(|it| it.cause == Cause::BackendCrash);
    let Some(damaged) = DamagedFile::at(library).filter(|_| is_explained) else { return failure };
    let mut finding =
        failure.unwrap_or_else(|| Finding::new(Cause::PackageBroken, system.distro()));
    finding.blame_package(damaged);
    Some(finding)
}

fn no_libcuda(system: &System) -> Finding {
    let evidence = format!("There is a GPU, but the loader finds no {LIBCUDA}.");
    if let Some(folder) =
        UNSEARCHED_FOLDERS.iter().find(|folder| system.has(format!("{folder}/{LIBCUDA}")))
    {
        let fix =
            format!("It is in {folder}. Add that folder to LD_LIBRARY_PATH or /etc/ld.so.conf.d.");
        return system.finding(Cause::PackageBroken, evidence).fixed_by(fix);
    }
    let finding = match &system.gpus.missing_passthrough {
        Some(missing) => missing.finding(),
        None if system.is_container() => system.finding(Cause::GpuInjection, evidence),
        None => return system.finding(Cause::PackageBroken, evidence),
    };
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
    let has_no_version = system.driver.is_none() && !system.is_wsl();
    is_small && (has_no_version || real(libcuda).iter().any(|part| part == "stubs"))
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
    let Some(accepted) = accepted_modules(libcuda) else { return Some(finding) };
    releases::forward_conflict(driver, &module, Some(&accepted)).map(|why| finding.because(why))
}

/// `load` is the result of loading the back end by itself.
pub fn backend(system: &System, load: Option<&Load>) -> Check {
    let check = Check::new("back end");
    let Some(libcuda) = system.libcuda.as_ref().filter(|path| !is_stub(system, path)) else {
        return check;
    };
    if !system.needs_backend() {
        return check.found("part of libcuda in a driver this old");
    }
    let mut evidence = system.driver_evidence();
    evidence.backend.load = load.cloned();
    // These systems may use another back end, or keep theirs in a folder that only libcuda knows.
    let may_have_another = evidence.legacy_request().is_some_and(|it| it.0 < Certainty::Certain)
        || system.variable("CUDBG_INJECTION_PATH").is_some()
        || system.is_wsl()
        || system.is_tegra();
    let severity = if may_have_another { UnlessStopWorks } else { Blocking };
    let Some(path) = &system.backend else {
        let old_tegra = system.is_tegra() && system.driver.is_none();
        let severity = if old_tegra { IfStopFails } else { severity };
        return check.found("not found").problems(severity, missing(system, libcuda));
    };
    let version = evidence.backend.version.as_ref();
    let failure = evidence.backend_load_failure();
    let severity = if failure.is_some() { severity } else { UnlessStopWorks };
    let check =
        check.found(describe(path, version)).problems(severity, with_damage(system, path, failure));
    let has_versions = version.is_some() && system.driver.is_some();
    if has_versions || real(path).parent() == real(libcuda).parent() {
        return check.rule(evidence.version_skew());
    }
    let folders = format!("{libcuda} and {path} come from different folders.");
    check.problem(IfStopFails, system.finding(Cause::BackendVersionSkew, folders))
}

fn missing(system: &System, libcuda: &Utf8Path) -> Option<Finding> {
    let overlooked = overlooked_backend(system, libcuda);
    let from_debian =
        system.distro() == Distro::Debian && libcuda.starts_with(system.path("/usr/lib"));
    let mut evidence = system.driver_evidence();
    evidence.backend.load = Some(Load::NotFound);
    evidence.absence = Some(match overlooked {
        Some(_) => Detail::NotOnLoaderPath,
        None if system.is_container() && is_mounted(system, &real(libcuda)) => Detail::NotInjected,
        None if from_debian => Detail::NotPulledIn,
        None => Detail::NotShipped,
    });
    let finding = evidence.backend_load_failure()?.because(format!("libcuda is {libcuda}"));
    Some(finding.because_of_all(overlooked.map(|file| format!("{file} exists"))))
}

/// A back end for this libcuda that lacks its link, or is in a folder that the loader skips.
fn overlooked_backend(system: &System, libcuda: &Utf8Path) -> Option<Utf8PathBuf> {
    let beside = real(libcuda).parent().map(Utf8Path::to_owned);
    let folders = beside.into_iter().chain(UNSEARCHED_FOLDERS.map(|folder| system.path(folder)));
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

/// Whether `library` or its folder was mounted in, and so is not part of the image.
fn is_mounted(system: &System, library: &Utf8Path) -> bool {
    let mounts = system.read("/proc/self/mountinfo");
    let mut points = mounts.lines().filter_map(|line| line.split(' ').nth(4));
    points.any(|point| {
        library.ancestors().take(3).any(|path| point != "/" && path == system.path(point))
    })
}

fn describe(path: &Utf8Path, version: Option<&Version>) -> String {
    version.map_or_else(|| path.to_string(), |version| format!("{version}, {path}"))
}
