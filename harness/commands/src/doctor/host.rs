//! The settings around the GPU: the temporary folder, ptrace, variables and WSL2.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::catalogue::releases::LEGACY_VARIABLE;
use warpcheck_session::agent::{Ran, Status};

use super::check::{Check, Severity::*};
use super::system::System;

const CAP_SYS_PTRACE: u64 = 1 << 19;

/// `problem` says why the folder could not be used, if it could not.
pub fn tmpdir(system: &System, problem: Option<&str>) -> Check {
    let folder = system.variable("TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or("/tmp");
    let check = Check::new("TMPDIR").found(folder);
    if let Some(problem) = problem {
        return check.problem(Blocking, system.finding(Cause::TmpdirUnusable, problem));
    }
    // All users' sessions share this folder. The live stop uses its own, so it would not notice.
    let shared = format!("{}/cuda-dbg", folder.trim_end_matches('/'));
    match system.path(&shared).metadata() {
        Ok(file) if !file.is_dir() || !system.user.may_use(&file) => {
            let evidence =
                format!("{shared} is not a folder that {} can write to.", system.user.name);
            let fix =
                format!("Have its owner remove {shared}, or set TMPDIR to a folder of yours.");
            check.problem(Always, system.finding(Cause::TmpdirUnusable, evidence).fixed_by(fix))
        }
        _ => check,
    }
}

pub fn ptrace(system: &System) -> Check {
    let check = Check::new("ptrace");
    let Ok(scope) = system.read("/proc/sys/kernel/yama/ptrace_scope").trim().parse::<u8>() else {
        return check.found("not limited by Yama");
    };
    let check = check.found(format!("ptrace_scope is {scope}"));
    let denied =
        || system.finding(Cause::PtraceDenied, format!("kernel.yama.ptrace_scope is {scope}."));
    match scope {
        3.. => check.problem(Blocking, denied().fixed_by(
            "Set kernel.yama.ptrace_scope to 0 or 1 in /etc/sysctl.d and reboot: a running kernel \
             does not allow it to be lowered from 3.",
        )),
        _ if may_trace_anything(system) => check,
        2 => check.problem(UnlessStopWorks, denied()),
        1 => check.note(
            "cuda-gdb can start a program, but attaching to one needs root or `sudo sysctl \
             kernel.yama.ptrace_scope=0`.",
        ),
        0 => check,
    }
}

fn may_trace_anything(system: &System) -> bool {
    let status = system.read("/proc/self/status");
    let mask = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & CAP_SYS_PTRACE != 0)
}

pub fn variables(system: &System) -> Check {
    let affects_debugging = |name: &&String| {
        let starts =
            ["CUDBG_", "CUDA_DEBUGGER_", "CUDA_INJECTION", "CUDA_VISIBLE_", "CUDA_ENABLE_"];
        starts.iter().any(|start| name.starts_with(start))
    };
    let set = system.env.keys().filter(affects_debugging).join(", ");
    let mut check =
        Check::new("variables").found(if set.is_empty() { "none that matter" } else { &set });
    let setting =
        |name| Some(format!("{name}={}", system.variable(name).filter(|v| !v.is_empty())?));

    let driver = system.driver_evidence();
    check = match driver.legacy_request() {
        None if driver.asks_for_legacy => {
            check.note(format!("This driver ignores {LEGACY_VARIABLE}."))
        }
        result => check.rule(result),
    };
    if let Some(path) = system.variable("CUDBG_INJECTION_PATH").filter(|path| !system.has(path)) {
        let evidence = format!("CUDBG_INJECTION_PATH names {path}, which does not exist.");
        let finding = system.finding(Cause::BackendMissing, evidence);
        check =
            check.problem(UnlessStopWorks, finding.fixed_by("Run `unset CUDBG_INJECTION_PATH`."));
    }
    if let Some(tool) = setting("CUDA_INJECTION64_PATH") {
        let finding =
            system.finding(Cause::ToolConflict, format!("{tool} loads another developer tool."));
        check = check.problem(IfStopFails, finding.fixed_by("Run `unset CUDA_INJECTION64_PATH`."));
    }
    let effects = [
        ("CUDA_DEBUGGER_SOFTWARE_PREEMPTION", "prevents attaching to a running program"),
        ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "has no effect under a debugger"),
    ];
    let on = effects.iter().filter(|(name, _)| system.variable(name) == Some("1"));
    check.notes(on.map(|(name, effect)| format!("{name}=1 {effect}.")))
}

/// `answer` is the output of the query for Windows' registry value.
pub fn wsl(system: &System, answer: Option<&Ran>) -> Check {
    let check = Check::new("WSL2");
    if !system.is_wsl() {
        return check;
    }
    let lines = answer.map_or(&[][..], |answer| &answer.output);
    let value = lines.iter().find_map(|line| Some(line.split_once("REG_DWORD")?.1.trim()));
    // reg.exe exits with 1 when there is no such value; its message depends on the language.
    let is_absent = answer.is_some_and(|answer| answer.status == Some(Status::Code(1)));
    let (severity, state) = match value {
        Some("0x1") => return check.found("the debugger interface is on"),
        Some(value) => (UnlessStopWorks, format!("is {value}")),
        None if is_absent => (UnlessStopWorks, "is not set".to_owned()),
        None => (IfStopFails, "cannot be read from here".to_owned()),
    };
    let evidence = format!("Windows' registry value EnableInterface {state}.");
    check
        .found(format!("EnableInterface {state}"))
        .problem(severity, system.finding(Cause::WslDebugDisabled, evidence))
}
