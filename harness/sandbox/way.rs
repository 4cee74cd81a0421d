//! The ways in which a container gets its GPU.

use bollard::models::{DeviceMapping, DeviceRequest, HostConfig};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Engine, Order};
use crate::agent::Change;
use crate::config::{Condition, Way};
use crate::probe::{Gpu, device_nodes, find_tool};

const CDI_KIND: &str = "nvidia.com/gpu";
/// Where the nodes go when they are to be closed to the user.
const CLOSED: &str = "/dev/closed";

impl Engine {
    /// The first way that the host has set up. If it then fails, that is a finding, and no reason
    /// to try the next.
    pub fn usual_way(&self) -> Way {
        let has_runtime = self.info.runtimes.as_ref().is_some_and(|all| all.contains_key("nvidia"));
        if self.has_cdi() {
            Way::Cdi
        } else if self.is_podman {
            // It accepts the other two requests, and drops them in silence.
            Way::Devices
        } else if has_runtime {
            Way::Runtime
        } else if find_tool("nvidia-container-runtime-hook").is_some() {
            Way::Gpus
        } else {
            Way::Devices
        }
    }

    /// Older engines name only their folders of specs, and Podman not even those.
    fn has_cdi(&self) -> bool {
        let discovered = self.info.discovered_devices.iter().flatten();
        let mut folders = self.info.cdi_spec_dirs.clone().unwrap_or_default();
        if self.is_podman {
            folders.extend(["/etc/cdi", "/var/run/cdi"].map(String::from));
        }
        let specs = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let texts = specs.flat_map(|spec| std::fs::read_to_string(spec.path()));
        discovered
            .filter_map(|device| device.id.clone())
            .chain(texts)
            .any(|text| text.contains(CDI_KIND))
    }
}

/// Asks for the order's GPU in `host`, and gives the variables that go with the request.
pub fn grant(host: &mut HostConfig, order: &Order) -> Vec<String> {
    // Where `nvidia` is the default runtime, an official image would get the host's libraries unasked.
    let no_injection = vec!["NVIDIA_VISIBLE_DEVICES=void".to_owned()];
    let Some((gpu, way)) = order.gpu else { return no_injection };
    let name = gpu.uuid.clone().unwrap_or_else(|| gpu.index.to_string());
    let request = |driver: &str, id: String, capabilities| DeviceRequest {
        driver: Some(driver.into()),
        device_ids: Some(vec![id]),
        capabilities,
        ..DeviceRequest::default()
    };
    // The back end comes with `compute`.
    let capabilities = "NVIDIA_DRIVER_CAPABILITIES=compute,utility".to_owned();
    match way {
        Way::Cdi => {
            let id = if name.starts_with("MIG-") { name } else { gpu.index.to_string() };
            host.device_requests = Some(vec![request("cdi", format!("{CDI_KIND}={id}"), None)]);
            no_injection
        }
        Way::Runtime => {
            host.runtime = Some("nvidia".into());
            vec![format!("NVIDIA_VISIBLE_DEVICES={name}"), capabilities]
        }
        Way::Gpus => {
            host.device_requests = Some(vec![request("", name, Some(vec![vec!["gpu".into()]]))]);
            vec![capabilities]
        }
        Way::Devices | Way::Auto => {
            let is_closed = order.condition == Condition::ClosedNodes;
            let map = |node: Utf8PathBuf| DeviceMapping {
                path_in_container: Some(
                    if is_closed { closed(&node) } else { node.clone() }.into(),
                ),
                path_on_host: Some(node.into()),
                cgroup_permissions: Some("rw".into()),
            };
            host.devices = Some(device_nodes(gpu).into_iter().map(map).collect());
            no_injection
        }
    }
}

fn closed(node: &Utf8Path) -> Utf8PathBuf {
    Utf8Path::new(CLOSED).join(node.file_name().unwrap_or_default())
}

/// Closes a folder of the container's own. The nodes' modes stay: some engines share them with
/// the host.
pub fn close_nodes(gpu: Option<&Gpu>) -> Vec<Change> {
    let nodes = gpu.into_iter().flat_map(device_nodes);
    let links = nodes.map(|path| Change::Link { target: closed(&path), path });
    links.chain(gpu.map(|_| Change::Close(CLOSED.into()))).collect()
}
