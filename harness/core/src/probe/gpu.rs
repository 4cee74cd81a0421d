//! This machine's NVIDIA GPUs, and which of them this process was granted.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use nvml_wrapper::enum_wrappers::device::ComputeMode;
use nvml_wrapper::{Device, Nvml};
use serde::{Deserialize, Serialize};

use super::device::{Gpu, SOME_TEGRA};
use super::driver::WSL_STORES;
use super::grant::{Card, Grant};
use super::{Loader, MissingPassthrough, cuda_order};
use crate::binary::driver::LIBCUDA;
use crate::binary::{Arch, Elf};
use crate::support::Version;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gpus {
    /// How many GPUs the machine has.
    pub present: usize,
    /// The GPUs that `CUDA_VISIBLE_DEVICES` lets this process use, in CUDA's order.
    pub granted: Vec<Gpu>,
    /// Whether every GPU is in MIG mode and has no instance, so that CUDA can use none.
    #[serde(default)]
    pub lacks_mig_instance: bool,
    /// Present if this is a container whose GPUs came with no driver.
    #[serde(default)]
    pub missing_passthrough: Option<MissingPassthrough>,
}

/// A process that computes on a GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tenant {
    pub pid: u32,
    pub name: String,
}

fn nvml() -> Option<&'static Nvml> {
    static NVML: LazyLock<Option<Nvml>> =
        LazyLock::new(|| Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init().ok());
    NVML.as_ref()
}

/// The newest release of CUDA that this machine's driver is for, by its own account.
pub fn cuda_version() -> Option<Version> {
    // NVML loads libcuda to find out, and a file that is cut short would crash this process.
    Elf::read(Loader::of_host().find(LIBCUDA)?).ok()?;
    let number = nvml()?.sys_cuda_driver_version().ok().filter(|number| *number > 0)?;
    format!("{}.{}", number / 1000, number % 1000 / 10).parse().ok()
}

impl Gpus {
    pub fn find() -> Self {
        // A GPU that the management library cannot reach still counts, so that its cells fail and
        // are not skipped.
        let mut cards = nvml().map(from_nvml).unwrap_or_default();
        let missing_passthrough = MissingPassthrough::recognise(|name| std::env::var(name).ok())
            .filter(|_| Loader::of_host().find(LIBCUDA).is_none());
        if cards.is_empty() {
            let mut gpus = from_kernel_files(Utf8Path::new("/"));
            if let Some(missing) = &missing_passthrough {
                gpus = missing.gpus(gpus);
            }
            cards.extend(gpus.into_iter().map(|gpu| Card { gpu, instances: None }));
        }
        Self {
            present: cards.len(),
            granted: Grant::of_this_process().select(&cards, cuda_order::ask_child),
            lacks_mig_instance: !cards.is_empty() && cards.iter().all(Card::has_no_device),
            missing_passthrough: missing_passthrough.filter(|_| !cards.is_empty()),
        }
    }

    /// A `CUDA_VISIBLE_DEVICES` that gives a program the granted GPUs in their order, where there
    /// is more than one that it could take for device 0.
    pub fn pinned(&self) -> Option<String> {
        let has_choice = self.present > 1 || self.granted.len() > 1;
        let uuids =
            self.granted.iter().map(|gpu| gpu.uuid.as_deref()).collect::<Option<Vec<_>>>()?;
        (has_choice && !uuids.is_empty()).then(|| uuids.iter().join(","))
    }
}

fn from_nvml(nvml: &Nvml) -> Vec<Card> {
    let is_under_wsl = Utf8Path::new(WSL_STORES).is_dir();
    let describe = |index| {
        let device = nvml.device_by_index(index).ok()?;
        let capability = device.cuda_compute_capability().ok();
        let gpu = Gpu {
            // Orin's has no prefix, and is thus in no form that CUDA is documented to accept.
            uuid: device.uuid().ok().filter(|uuid| uuid.starts_with("GPU-")),
            index,
            minor: device.minor_number().ok(),
            model: device.name().unwrap_or_default(),
            arch: capability.map(|cc| Arch((cc.major * 10 + cc.minor).unsigned_abs())),
            drives_display: device.is_display_active().unwrap_or(false),
            exclusive: device.compute_mode().is_ok_and(|mode| mode != ComputeMode::Default),
            is_under_wsl,
        };
        let is_split = device.mig_mode().is_ok_and(|mode| mode.current != 0);
        Some(Card { instances: is_split.then(|| mig_instances(&device, &gpu)), gpu })
    };
    (0..nvml.device_count().unwrap_or(0)).filter_map(describe).collect()
}

fn mig_instances(card: &Device, parent: &Gpu) -> Vec<Gpu> {
    // The count is that of the slots, any of which may be empty.
    let describe = |slot| {
        let instance = card.mig_device_by_index(slot).ok()?;
        let model = instance.name().unwrap_or_else(|_| parent.model.clone());
        Some(Gpu { uuid: Some(instance.uuid().ok()?), model, ..parent.clone() })
    };
    (0..card.mig_device_count().unwrap_or(0)).filter_map(describe).collect()
}

/// The GPUs that the kernel's files show: those in the module's list, or else Tegra's device node,
/// or else PCI cards that have no module.
fn from_kernel_files(root: &Utf8Path) -> Vec<Gpu> {
    let read = |path: Utf8PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let listed = entries(&root.join("proc/driver/nvidia/gpus")).into_iter().map(|folder| {
        let text = read(folder.join("information"));
        let field =
            |name: &str| text.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
        Gpu {
            uuid: field("GPU UUID:").filter(|uuid| !uuid.contains('?')).map(str::to_owned),
            minor: field("Device Minor:").and_then(|minor| minor.parse().ok()),
            model: field("Model:").unwrap_or_default().to_owned(),
            ..Gpu::default()
        }
    });
    let mut gpus: Vec<_> = listed.collect();
    let named = |model: &str| Gpu { model: model.to_owned(), ..Gpu::default() };
    if gpus.is_empty() && is_tegra(root) {
        gpus.push(named(SOME_TEGRA));
    }
    if gpus.is_empty() {
        let cards = entries(&root.join("sys/bus/pci/devices")).into_iter().filter(|card| {
            let is_given_to_a_vm =
                card.join("driver").read_link_utf8().is_ok_and(|d| d.ends_with("vfio-pci"));
            read(card.join("vendor")).trim() == "0x10de"
                && read(card.join("class")).starts_with("0x03")
                && !is_given_to_a_vm
        });
        gpus.extend(cards.map(|_| named("NVIDIA GPU with no kernel module")));
    }
    gpus.into_iter().zip(0..).map(|(gpu, index)| Gpu { index, ..gpu }).collect()
}

/// Whether the system under `root` has the device node of a Tegra's integrated GPU.
pub fn is_tegra(root: &Utf8Path) -> bool {
    ["dev/nvhost-gpu", "dev/nvgpu/igpu0"].iter().any(|node| root.join(node).exists())
}

fn entries(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let listing = folder.read_dir_utf8().into_iter().flatten().flatten();
    let mut paths: Vec<_> = listing.map(|entry| entry.into_path()).collect();
    paths.sort();
    paths
}

/// The version of the loaded kernel module, on the system whose files are under `root`.
pub fn module_version(root: &Utf8Path) -> Option<Version> {
    ["sys/module/nvidia/version", "proc/driver/nvidia/version"].iter().find_map(|file| {
        let text = std::fs::read_to_string(root.join(file)).ok()?;
        text.split_whitespace().filter(|word| word.contains('.')).find_map(|word| word.parse().ok())
    })
}

/// The nodes that CUDA may open for `gpu`.
pub fn node_names(gpu: &Gpu) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let shared = ["/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/dxg"];
    shared.map(Utf8PathBuf::from).into_iter().chain(gpu.node())
}

/// Those of the [`node_names`] that exist on this machine.
pub fn device_nodes(gpu: &Gpu) -> Vec<Utf8PathBuf> {
    node_names(gpu).filter(|node| node.exists()).collect()
}

/// After a boot, the first CUDA program runs the driver's `helper`, which loads nvidia-uvm and
/// makes its device nodes. A program in a container cannot do that, so the nodes must exist before
/// it starts.
pub fn make_uvm_node(dev: &Utf8Path, helper: &str) {
    if dev.join("nvidiactl").exists() && !dev.join("nvidia-uvm").exists() {
        // If this fails, the first cell fails too and shows the driver's own message.
        duct::cmd!(helper, "-u", "-c=0").stdin_null().stdout_null().stderr_null().run().ok();
    }
}

/// The processes that compute on `gpu` now, as far as the driver reports them.
pub fn tenants(gpu: &Gpu) -> Vec<Tenant> {
    let device = |nvml: &'static Nvml| match gpu.is_mig() {
        true => nvml.device_by_uuid(gpu.name()),
        false => nvml.device_by_index(gpu.index),
    };
    let running = || device(nvml()?).ok()?.running_compute_processes().ok();
    let describe = |pid| {
        let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or("unknown".into());
        Tenant { pid, name: name.trim().to_owned() }
    };
    running().unwrap_or_default().iter().map(|process| describe(process.pid)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_helper_is_asked_for_a_missing_uvm_node_only_where_the_driver_runs() {
        let dev = crate::support::files::Scratch::new().unwrap();
        let helper = dev.path.join("helper");
        let script =
            r#"printf '#!/bin/sh\necho "$@" >>"${0%%/*}/nvidia-uvm"' >"$0" && chmod +x "$0""#;
        duct::cmd!("sh", "-c", script, &helper).run().unwrap();
        make_uvm_node(&dev.path, helper.as_str());
        assert!(!dev.path.join("nvidia-uvm").exists());
        std::fs::write(dev.path.join("nvidiactl"), "").unwrap();
        make_uvm_node(&dev.path, helper.as_str());
        make_uvm_node(&dev.path, helper.as_str());
        assert_eq!(std::fs::read_to_string(dev.path.join("nvidia-uvm")).unwrap(), "-u -c=0\n");
    }

    #[test]
    fn a_card_with_no_module_is_still_a_gpu() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        assert_eq!(from_kernel_files(root), []);
        let card = root.join("sys/bus/pci/devices/0000:01:00.0");
        std::fs::create_dir_all(&card).unwrap();
        std::fs::write(card.join("vendor"), "0x10de\n").unwrap();
        std::fs::write(card.join("class"), "0x030200\n").unwrap();
        assert_eq!(from_kernel_files(root).len(), 1);
    }
}
