//! cuda-gdb and nvcc: whether they start, and whether they fit the driver.

use camino::Utf8Path;

use super::check::{Check, Weight::*};
use super::system::System;
use super::trials::Tried;
use crate::agent::{Ran, Status};
use crate::catalogue::{Cause, Diagnosis, Finding};
use crate::logs;
use crate::support::Version;

/// Where sudo looks for programs unless `/etc/sudoers` says otherwise.
const SECURE_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub fn debugger(system: &System, tried: Option<&Tried>) -> Check {
    let check = Check::new("cuda-gdb");
    let Some(Tried { path, ran }) = tried else {
        let evidence = "No cuda-gdb is on PATH, or in CUDA_HOME, /usr/local/cuda or /opt/cuda.";
        return check
            .saw("not found")
            .flaw(Blocks, system.finding(Cause::DebuggerNotFound, evidence));
    };
    let findings = said(system, ran).findings;
    if !ran.succeeded() {
        let findings =
            if findings.is_empty() { vec![no_start(system, path, ran)] } else { findings };
        return check.saw(format!("{path} does not start")).flaws(Blocks, findings);
    }
    let version = version_after(ran, &["cuda-gdb ", "CUDA Toolkit ", ""]);
    let has_python = ran.output.iter().any(|line| line.contains("python") && line.contains("42"));
    let shown = version.as_ref().map_or("of unknown version", Version::as_str);
    let mut check = check.saw(format!("{shown}, {path}")).flaws(UnlessProven, findings);
    if !has_python {
        check = check.note("cuda-gdb has no Python, which only scripts and pretty-printers need.");
    }
    if let (Some(version), Some(driver)) = (&version, &system.driver) {
        let versions = format!("cuda-gdb is {version}, and the driver is {driver}.");
        if driver.major() >= 580 && version.parts() < &[12, 3][..] {
            check = check.flaw(UnlessProven, system.finding(Cause::DebuggerTooOld, versions));
        } else if driver.major() < lowest_driver(version) {
            check = check.flaw(IfStopFails, system.finding(Cause::DriverTooOld, versions));
        }
    }
    check.notes(out_of_reach(system, path))
}

fn no_start(system: &System, path: &Utf8Path, ran: &Ran) -> Finding {
    let (cause, end) = match ran.status {
        Some(status @ Status::Signal(_)) => (Cause::DebuggerCrash, format!("ends with {status}")),
        Some(status) => (Cause::Unknown, format!("ends with {status}")),
        None if ran.output.iter().any(|line| line.starts_with(path.as_str())) => {
            (Cause::DebuggerNotFound, "cannot be run".to_owned())
        }
        None => (Cause::Unknown, "does not answer".to_owned()),
    };
    let last_words = &ran.output[ran.output.len().saturating_sub(3)..];
    last_words.iter().fold(system.finding(cause, format!("{path} {end}.")), Finding::because)
}

/// A remark if a shell, or sudo, would not find the debugger by its name.
fn out_of_reach(system: &System, debugger: &Utf8Path) -> Option<String> {
    let on = |path: &str| path.split(':').any(|folder| system.has(format!("{folder}/cuda-gdb")));
    if !on(system.variable("PATH").unwrap_or_default()) {
        return Some(format!("cuda-gdb is not on PATH: start it as {debugger}."));
    }
    // Only root can read sudo's settings.
    let sudoers = system.read("/etc/sudoers");
    let settings = sudoers.lines().filter(|line| line.starts_with("Defaults"));
    let configured = settings.filter_map(|line| line.split_once("secure_path")).next_back();
    let path = configured.map_or(SECURE_PATH, |(_, value)| value.trim_matches([' ', '=', '"']));
    (system.has("/usr/bin/sudo") && !on(path))
        .then(|| format!("sudo has its own PATH, without cuda-gdb: type `sudo {debugger}`."))
}

pub fn compiler(system: &System, tried: Option<&Tried>) -> Check {
    let check = Check::new("nvcc");
    let Some(Tried { path, ran }) = tried else { return check };
    let version = version_after(ran, &["Cuda compilation tools, release "]);
    let shown = version.as_ref().map_or("of unknown version", Version::as_str);
    let mut check = check.saw(format!("{shown}, {path}"));
    if let (Some(version), Some(driver)) = (&version, &system.driver)
        && driver.major() < lowest_driver(version)
    {
        let evidence = format!("The programs of nvcc {version} do not run on driver {driver}.");
        check = check.flaw(Stands, system.finding(Cause::DriverTooOld, evidence));
    }
    let findings = said(system, ran).findings;
    if !ran.succeeded() && findings.is_empty() {
        let last_words = ran.output.last().map_or("it does not answer", String::as_str);
        return check.note(format!("nvcc cannot compile here: {last_words}"));
    }
    check.flaws(Stands, findings)
}

fn said(system: &System, ran: &Ran) -> Diagnosis {
    logs::messages(ran.output.iter().map(String::as_str), system.distro())
}

/// The lowest driver branch that a toolkit's programs run on.
fn lowest_driver(toolkit: &Version) -> u32 {
    match toolkit.major() {
        ..=10 => 0,
        11 => 450,
        12 => 525,
        13.. => 580,
    }
}

/// The first version that follows one of `leads` at the start of a line.
fn version_after(ran: &Ran, leads: &[&str]) -> Option<Version> {
    ran.output.iter().find_map(|line| {
        let line = line.trim_start_matches("NVIDIA (R) ");
        let rest = leads.iter().find_map(|lead| line.strip_prefix(lead))?;
        rest.split([' ', ',']).next().filter(|word| word.contains('.'))?.parse().ok()
    })
}
