//! The ways in which a container gets its GPU.

use bollard::models::{DeviceMapping, DeviceRequest, HostConfig};
use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::config::Way;
use warpcheck_core::probe::{Gpu, device_nodes, find_tool, make_uvm_node};
use warpcheck_core::support::Version;
use warpcheck_session::agent::Change;

use super::SandboxSpec;
use super::engine::Engine;

/// Where the nodes go when they are to be closed to the user.
pub const CLOSED: &str = "/dev/closed";

/// The way that `wanted` comes to. The error says why that way cannot be tried, through no fault
/// of the driver's or the container toolkit's.
pub fn choose(engine: &Engine, gpu: &Gpu, wanted: Way) -> Result<Way, &'static str> {
    let way = if wanted == Way::Auto { first_set_up(engine) } else { wanted };
    let out_of_reach = gpu.needs_container_toolkit().filter(|_| way == Way::Devices);
    out_of_reach.or(dropped(engine.podman.as_ref(), way)).map_or(Ok(way), Err)
}

/// If this way then fails, that is a finding, and no reason to try the next.
fn first_set_up(engine: &Engine) -> Way {
    let has_runtime = engine.info.runtimes.as_ref().is_some_and(|all| all.contains_key("nvidia"));
    let set_up = [
        (Way::Cdi, !engine.cdi.is_empty()),
        (Way::Runtime, has_runtime),
        (Way::Gpus, find_tool("nvidia-container-runtime-hook").is_some()),
    ];
    let usable = |(way, is_set_up)| {
        (is_set_up && dropped(engine.podman.as_ref(), way).is_none()).then_some(way)
    };
    set_up.into_iter().find_map(usable).unwrap_or(Way::Devices)
}

/// Podman accepts every request for a GPU, and drops most of them in silence.
fn dropped(podman: Option<&Version>, way: Way) -> Option<&'static str> {
    match (podman?.parts(), way) {
        (_, Way::Runtime | Way::Gpus) => Some("Podman's API gives a GPU only by cdi or devices"),
        (release, Way::Cdi) if release < &[5, 4][..] => Some("Podman's API has CDI from 5.4 on"),
        _ => None,
    }
}

/// Asks for the spec's GPU in `host`, and gives the variables that go with the request.
pub fn grant(engine: &Engine, host: &mut HostConfig, spec: &SandboxSpec) -> Vec<String> {
    // Where `nvidia` is the default runtime, an official image would get the host's libraries unasked.
    let no_injection = vec!["NVIDIA_VISIBLE_DEVICES=void".to_owned()];
    let Some((gpu, way)) = spec.gpu else { return no_injection };
    let name = gpu.container_name();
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
            host.device_requests = Some(vec![request("cdi", engine.cdi.of(gpu), None)]);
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
        Way::Devices | Way::Auto | Way::Nv => {
            make_uvm_node("/dev".into(), "nvidia-modprobe");
            let is_closed = spec.faults.closes_nodes;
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

/// Puts the nodes behind a closed folder of the container's own. Their modes must not change,
/// because some engines share the nodes with the host.
pub fn close_nodes(gpu: &Gpu) -> Vec<Change> {
    let nodes = device_nodes(gpu).into_iter();
    let links = nodes.map(|path| Change::Link { target: closed(&path), path });
    links.chain([Change::Close(CLOSED.into())]).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(None, Way::Gpus, false)]
    #[case(Some("4.9.3"), Way::Cdi, true)]
    #[case(Some("4.9.3"), Way::Devices, false)]
    #[case(Some("5.4.0"), Way::Cdi, false)]
    #[case(Some("5.10.1"), Way::Cdi, false)]
    #[case(Some("5.8.2"), Way::Runtime, true)]
    #[case(Some("5.8.2"), Way::Gpus, true)]
    fn podman_is_asked_only_for_what_it_obeys(
        #[case] podman: Option<&str>,
        #[case] way: Way,
        #[case] is_dropped: bool,
    ) {
        let podman: Option<Version> = podman.map(|release| release.parse().unwrap());
        assert_eq!(dropped(podman.as_ref(), way).is_some(), is_dropped);
    }
}
