//! Checks the GPU: whether it is visible, who may open its device nodes, and who else uses it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::catalogue::{Cause, Finding};

use super::check::{Check, Severity::*};
use super::system::System;

/// From Pascal on, a GPU can be halted while it drives a display.
const FIRST_WITH_PREEMPTION: Arch = Arch(60);

const TEGRA_NODES: [&str; 8] = [
    "/dev/nvhost-dbg-gpu",
    "/dev/nvgpu/igpu0/dbg",
    "/dev/nvhost-prof-gpu",
    "/dev/nvgpu/igpu0/prof",
    "/dev/nvhost-gpu",
    "/dev/nvhost-ctrl-gpu",
    "/dev/nvgpu/igpu0/ctrl",
    "/dev/nvmap",
];

pub fn gpu(system: &System) -> Check {
    let check = Check::new("GPU");
    if !system.has_gpu() {
        return check.notes(system.is_container().then_some(
            "This is a container with no GPU. If the host has one, start it with `--gpus all`.",
        ));
    }
    let Some(gpu) = system.gpus.granted.first() else {
        return match system.variable("CUDA_VISIBLE_DEVICES") {
            _ if system.gpus.lacks_mig_instance => {
                let finding = system.finding(Cause::NoDevice, "MIG mode is on, with no instance.");
                let fix = "Make an instance with `sudo nvidia-smi mig -cgi PROFILE -C`, or turn \
                           MIG mode off with `sudo nvidia-smi -mig 0`.";
                check.found("in MIG mode").problem(UnlessStopWorks, finding.fixed_by(fix))
            }
            Some(grant) if system.gpus.present > 0 => {
                let present = system.gpus.present;
                let evidence =
                    format!("CUDA_VISIBLE_DEVICES={grant:?} selects none of the {present} GPUs.");
                check
                    .found("hidden")
                    .problem(UnlessStopWorks, system.finding(Cause::NoDevice, evidence))
            }
            _ => check.found("present, but the driver does not report its model"),
        };
    };
    let mut check = check.found(match gpu.arch {
        Some(arch) => format!("{}, {arch}", gpu.model),
        None => gpu.model.clone(),
    });
    if !system.tenants.is_empty() {
        let tenants = system.tenants.iter().map(|t| format!("{} ({})", t.name, t.pid)).join(", ");
        let (severity, mode) =
            if gpu.exclusive { (UnlessStopWorks, " in exclusive mode") } else { (IfStopFails, "") };
        let evidence = format!("The GPU is in use{mode} by {tenants}.");
        check = check.problem(severity, system.finding(Cause::GpuBusy, evidence));
    }
    let pipes = system.variable("CUDA_MPS_PIPE_DIRECTORY").unwrap_or("/tmp/nvidia-mps");
    let mps = system.has(format!("{pipes}/control")).then(|| {
        let evidence =
            format!("MPS is set up in {pipes}: a debugged program waits for all its clients.");
        system.finding(Cause::GpuBusy, evidence)
    });
    check.problems(IfStopFails, mps)
}

pub fn nodes(system: &System) -> Check {
    let check = Check::new("device nodes");
    if !system.has_gpu() {
        return check;
    }
    let present = wanted_nodes(system).into_iter().filter_map(|node| {
        let file = system.path(&node).metadata().ok()?;
        Some((node, file))
    });
    let present: Vec<_> = present.collect();
    if !system.has_gpu_node() {
        let evidence = "There is a GPU, but no device node for it in /dev.";
        // Outside a container, the first program that needs the nodes may make them.
        let (severity, cause) = match system.is_container() {
            true => (UnlessStopWorks, Cause::GpuInjection),
            false => (IfStopFails, Cause::GpuUnusable),
        };
        return check.found("none").problem(severity, system.finding(cause, evidence));
    }
    let closed = present.iter().filter(|(_, file)| !system.user.may_use(file));
    let findings: Vec<_> = closed.map(|(node, file)| denied_node(system, node, file)).collect();
    let state = if findings.is_empty() { "open" } else { "closed" };
    // An access control list can grant access that the mode denies, so this is not certain.
    let check =
        check.found(format!("{state} to {}", system.user.name)).problems(UnlessStopWorks, findings);
    let lacks_debug_node =
        system.is_tegra() && !present.iter().any(|(node, _)| node.contains("dbg"));
    check.problems(UnlessStopWorks, lacks_debug_node.then(|| no_debug_node(system)))
}

fn wanted_nodes(system: &System) -> Vec<String> {
    let own = system.gpus.granted.first().and_then(|gpu| gpu.minor);
    let usual = ["/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/dxg"];
    let named = TEGRA_NODES.into_iter().chain(usual).map(String::from);
    named.chain(own.map(|minor| format!("/dev/nvidia{minor}"))).collect()
}

fn no_debug_node(system: &System) -> Finding {
    let cause = if system.is_container() { Cause::GpuInjection } else { Cause::DebuggingDisabled };
    system.finding(cause, "There is neither /dev/nvhost-dbg-gpu nor /dev/nvgpu/igpu0/dbg.")
}

fn denied_node(system: &System, node: &str, file: &Metadata) -> Finding {
    let (user, gid) = (&system.user.name, file.gid().to_string());
    let groups = system.read("/etc/group");
    let entry = groups.lines().find_map(|line| {
        let (name, _, id, members) = line.split(':').collect_tuple()?;
        (id == gid).then_some((name, members))
    });
    let (group, members) = entry.unwrap_or((&gid, ""));
    let mode = file.mode() & 0o777;
    let evidence = format!("{node} has the group {group} and the mode {mode:04o}.");
    let finding = system.finding(Cause::DevicePermission, evidence);
    if mode & 0o060 != 0o060 || group == "root" {
        finding.fixed_by(format!(
            "Have a udev rule give {node} to a group of yours, with the mode 0660. Until the \
             next boot, `sudo chmod a+rw {node}` gives everybody access."
        ))
    } else if members.split(',').any(|member| member.trim() == user) {
        finding.fixed_by(format!(
            "{user} is listed in {group}, but this login began before that. Log in again, or run \
             `newgrp {group}`."
        ))
    } else if system.is_container() {
        finding.fixed_by(format!("Start the container with `--group-add {gid}`."))
    } else {
        finding.fixed_by(format!("Run `sudo usermod -aG {group} {user}`, and log in again."))
    }
}

pub fn display(system: &System) -> Check {
    let check = Check::new("display");
    let Some(gpu) = system.gpus.granted.first() else { return check };
    // With several GPUs, the kernel's list does not say which one the connector belongs to.
    let connector = enabled_connector(system).filter(|_| system.gpus.present == 1);
    if !gpu.drives_display && connector.is_none() {
        return check.found("none on this GPU");
    }
    let check = check.found("driven by this GPU");
    let preempts = system.variable("CUDA_DEBUGGER_SOFTWARE_PREEMPTION") == Some("1");
    let old = gpu.arch.is_some_and(|arch| arch < FIRST_WITH_PREEMPTION);
    let place = connector.map(|name| format!(" on {name}")).unwrap_or_default();
    let evidence = format!("{} drives a display{place}.", gpu.model);
    let severity = if old && !preempts { UnlessStopWorks } else { IfStopFails };
    check.problem(severity, system.finding(Cause::DisplayWatchdog, evidence))
}

/// A connector of an NVIDIA card that is switched on, such as `card0-DP-1`.
fn enabled_connector(system: &System) -> Option<String> {
    system.list("/sys/class/drm").into_iter().find_map(|path| {
        let (card, _) = path.split_once('-')?;
        let is_enabled = system.read(format!("{path}/enabled")).trim() == "enabled";
        let nvidia = system.read(format!("{card}/device/vendor")).trim() == "0x10de";
        (is_enabled && nvidia).then(|| path.replace("/sys/class/drm/", ""))
    })
}
