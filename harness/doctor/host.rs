//! The settings around the GPU: the temporary folder, ptrace, variables and WSL2.

use itertools::Itertools;

use super::check::{Check, Weight::*};
use super::driver::{LEGACY_REMOVED, uses_legacy};
use super::system::System;
use crate::agent::{Ran, Status};
use crate::catalogue::Cause;

/// The first driver branch that no longer reads the legacy variable.
const LEGACY_IGNORED: u32 = 590;
const CAP_SYS_PTRACE: u64 = 1 << 19;

/// `flaw` is what came of trying to use the folder.
pub fn tmpdir(system: &System, flaw: Option<&str>) -> Check {
    let folder = system.variable("TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or("/tmp");
    let check = Check::new("TMPDIR").saw(folder);
    if let Some(flaw) = flaw {
        return check.flaw(Blocks, system.finding(Cause::TmpdirUnusable, flaw));
    }
    // All users' sessions share this folder. The live stop has one of its own, and cannot tell.
    let shared = format!("{}/cuda-dbg", folder.trim_end_matches('/'));
    match system.path(&shared).metadata() {
        Ok(file) if !file.is_dir() || !system.user.may_use(&file) => {
            let evidence = format!("{shared} is no folder that {} can write to.", system.user.name);
            let fix =
                format!("Have its owner remove {shared}, or set TMPDIR to a folder of yours.");
            check.flaw(Stands, system.finding(Cause::TmpdirUnusable, evidence).fixed_by(fix))
        }
        _ => check,
    }
}

pub fn ptrace(system: &System) -> Check {
    let check = Check::new("ptrace");
    let Ok(scope) = system.read("/proc/sys/kernel/yama/ptrace_scope").trim().parse::<u8>() else {
        return check.saw("not limited by Yama");
    };
    let check = check.saw(format!("ptrace_scope is {scope}"));
    let denied =
        || system.finding(Cause::PtraceDenied, format!("kernel.yama.ptrace_scope is {scope}."));
    match scope {
        3.. => check.flaw(Blocks, denied().fixed_by(
            "Set kernel.yama.ptrace_scope to 0 or 1 in /etc/sysctl.d and reboot: the kernel does \
             not lower it from 3.",
        )),
        _ if may_trace_anything(system) => check,
        2 => check.flaw(UnlessProven, denied()),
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
    let bears_on_debugging = |name: &&String| {
        let starts =
            ["CUDBG_", "CUDA_DEBUGGER_", "CUDA_INJECTION", "CUDA_VISIBLE_", "CUDA_ENABLE_"];
        starts.iter().any(|start| name.starts_with(start))
    };
    let set = system.env.keys().filter(bears_on_debugging).join(", ");
    let mut check =
        Check::new("variables").saw(if set.is_empty() { "none that matter" } else { &set });
    let setting =
        |name| Some(format!("{name}={}", system.variable(name).filter(|v| !v.is_empty())?));

    if let Some(legacy) = setting("CUDBG_USE_LEGACY_DEBUGGER").filter(|_| uses_legacy(system)) {
        let weight = match system.branch() {
            Some(..LEGACY_REMOVED) => IfStopFails,
            Some(LEGACY_REMOVED..LEGACY_IGNORED) => Blocks,
            _ => UnlessProven,
        };
        check = check.flaw(weight, system.finding(Cause::LegacyBackendUnsupported, legacy));
    }
    if let Some(path) = system.variable("CUDBG_INJECTION_PATH").filter(|path| !system.has(path)) {
        let evidence = format!("CUDBG_INJECTION_PATH names {path}, which does not exist.");
        let finding = system.finding(Cause::BackendMissing, evidence);
        check = check.flaw(UnlessProven, finding.fixed_by("Run `unset CUDBG_INJECTION_PATH`."));
    }
    if let Some(tool) = setting("CUDA_INJECTION64_PATH") {
        let finding =
            system.finding(Cause::GpuBusy, format!("{tool} loads another developer tool."));
        check = check.flaw(IfStopFails, finding.fixed_by("Run `unset CUDA_INJECTION64_PATH`."));
    }
    let remarks = [
        ("CUDA_DEBUGGER_SOFTWARE_PREEMPTION", "rules out attaching"),
        ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "has no effect under a debugger"),
    ];
    let on = remarks.iter().filter(|(name, _)| system.variable(name) == Some("1"));
    check.notes(on.map(|(name, effect)| format!("{name}=1 {effect}.")))
}

/// `answer` is Windows' to a query of the registry value.
pub fn wsl(system: &System, answer: Option<&Ran>) -> Check {
    let check = Check::new("WSL2");
    if !system.is_wsl() {
        return check;
    }
    let lines = answer.map_or(&[][..], |answer| &answer.output);
    let value = lines.iter().find_map(|line| Some(line.split_once("REG_DWORD")?.1.trim()));
    // reg.exe exits with 1 when there is no such value; its words depend on the language.
    let is_absent = answer.is_some_and(|answer| answer.status == Some(Status::Code(1)));
    let (weight, state) = match value {
        Some("0x1") => return check.saw("the debugger interface is on"),
        Some(value) => (UnlessProven, format!("is {value}")),
        None if is_absent => (UnlessProven, "is not set".to_owned()),
        None => (IfStopFails, "cannot be read from here".to_owned()),
    };
    let evidence = format!("Windows' registry value EnableInterface {state}.");
    check
        .saw(format!("EnableInterface {state}"))
        .flaw(weight, system.finding(Cause::WslDebugDisabled, evidence))
}
