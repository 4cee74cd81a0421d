//! cuda-gdb and nvcc: whether they start, and whether they fit the driver.

use camino::Utf8Path;
use warpcheck_core::catalogue::releases::{is_debugger_too_old, unmet_minimum_driver};
use warpcheck_core::catalogue::{Cause, Diagnosis, Finding};
use warpcheck_core::logs;
use warpcheck_core::support::Version;
use warpcheck_session::agent::{Ran, Status};

use super::check::{Check, Severity::*};
use super::system::System;
use super::test_runs::ToolRun;

/// Where sudo looks for programs unless `/etc/sudoers` says otherwise.
const SECURE_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub fn debugger(system: &System, tool: Option<&ToolRun>) -> Check {
    let check = Check::new("cuda-gdb");
    let Some(ToolRun { path, ran }) = tool else {
        let evidence = "No cuda-gdb is on PATH, or in CUDA_HOME, /usr/local/cuda or /opt/cuda.";
        return check
            .found("not found")
            .problem(Blocking, system.finding(Cause::DebuggerNotFound, evidence));
    };
    let findings = known_messages(system, ran).findings;
    if !ran.succeeded() {
        let findings =
            if findings.is_empty() { vec![start_failure(system, path, ran)] } else { findings };
        return check.found(format!("{path} does not start")).problems(Blocking, findings);
    }
    let version = tool.and_then(ToolRun::version);
    let has_python = ran.output.iter().any(|line| line.contains("python") && line.contains("42"));
    let shown = version.as_ref().map_or("of unknown version", Version::as_str);
    let mut check = check.found(format!("{shown}, {path}")).problems(UnlessStopWorks, findings);
    if !has_python {
        check = check.note("cuda-gdb has no Python, which only scripts and pretty-printers need.");
    }
    if let (Some(version), Some(driver)) = (&version, &system.driver) {
        let versions = format!("cuda-gdb is {version}, and the driver is {driver}.");
        if is_debugger_too_old(version, driver) {
            check = check.problem(UnlessStopWorks, system.finding(Cause::DebuggerTooOld, versions));
        } else if unmet_minimum_driver(version, driver).is_some() {
            check = check.problem(IfStopFails, system.finding(Cause::DriverTooOld, versions));
        }
    }
    check
}

fn start_failure(system: &System, path: &Utf8Path, ran: &Ran) -> Finding {
    let (cause, end) = match ran.status {
        Some(status @ Status::Signal(_)) => (Cause::DebuggerCrash, format!("ends with {status}")),
        Some(status) => (Cause::Unknown, format!("ends with {status}")),
        None if ran.output.iter().any(|line| line.starts_with(path.as_str())) => {
            (Cause::DebuggerNotFound, "cannot be run".to_owned())
        }
        None => (Cause::Unknown, "does not answer".to_owned()),
    };
    let last_output = &ran.output[ran.output.len().saturating_sub(3)..];
    system.finding(cause, format!("{path} {end}.")).because_of_all(last_output)
}

/// A note if a shell, or sudo, would not find the debugger by its name.
pub fn path_note(system: &System, debugger: &Utf8Path) -> Option<String> {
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

pub fn compiler(system: &System, tool: Option<&ToolRun>) -> Check {
    let check = Check::new("nvcc");
    let Some(ToolRun { path, ran }) = tool else { return check };
    let version = tool.and_then(ToolRun::version);
    let shown = version.as_ref().map_or("of unknown version", Version::as_str);
    let mut check = check.found(format!("{shown}, {path}"));
    if let (Some(version), Some(driver)) = (&version, &system.driver)
        && unmet_minimum_driver(version, driver).is_some()
    {
        let evidence = format!("Programs built by nvcc {version} do not run on driver {driver}.");
        check = check.problem(Always, system.finding(Cause::DriverTooOld, evidence));
    }
    let findings = known_messages(system, ran).findings;
    if !ran.succeeded() && findings.is_empty() {
        let last_output = ran.output.last().map_or("it does not answer", String::as_str);
        return check.note(format!("nvcc cannot compile here: {last_output}"));
    }
    check.problems(Always, findings)
}

fn known_messages(system: &System, ran: &Ran) -> Diagnosis {
    logs::messages(ran.output.iter().map(String::as_str), system.distro())
}
