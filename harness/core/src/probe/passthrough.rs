//! A container or pod that did not get the driver. The kernel's files still list all of its host's
//! GPUs, whichever were meant for it.

use serde::{Deserialize, Serialize};

use super::device::Gpu;
use crate::binary::driver::LIBCUDA;
use crate::catalogue::{Cause, Distro, Finding, Place, Setting};

/// The list by which NVIDIA's runtime is asked for GPUs. Kubernetes' device plugin sets it too.
const REQUEST: &str = "NVIDIA_VISIBLE_DEVICES";

/// What the environment says of a container in which the loader finds no libcuda.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingPassthrough {
    /// The names of the GPUs that were asked for, or `all`.
    requested: Vec<String>,
    is_pod: bool,
}

impl MissingPassthrough {
    /// For a process that has no libcuda. `None` if its variables show no request and no pod.
    pub fn recognise(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let list = variable(REQUEST).unwrap_or_default();
        // The plugin's other strategies leave `void` or the path of a mount there.
        let names_gpu =
            |name: &&str| !["", "void", "none"].contains(name) && !name.starts_with('/');
        let requested: Vec<_> =
            list.split(',').map(str::trim).filter(names_gpu).map(String::from).collect();
        let is_pod = variable("KUBERNETES_SERVICE_HOST").is_some();
        (is_pod || !requested.is_empty()).then_some(Self { requested, is_pod })
    }

    /// The GPUs that were meant for the container, given those `of_host`. One that is not among
    /// them still counts, so that its cells fail and are not skipped.
    pub(super) fn gpus(&self, of_host: Vec<Gpu>) -> Vec<Gpu> {
        let unknown = || Gpu { model: "NVIDIA GPU with no driver".into(), ..Gpu::default() };
        let find = |name: &String| {
            let is_it =
                |gpu: &&Gpu| gpu.uuid.as_ref() == Some(name) || name.parse() == Ok(gpu.index);
            let uuid = ["GPU-", "MIG-"].iter().any(|it| name.starts_with(it)).then(|| name.clone());
            of_host.iter().find(is_it).cloned().unwrap_or(Gpu { uuid, ..unknown() })
        };
        match &self.requested[..] {
            // NVIDIA's images set `all` themselves, also on a machine with no GPU.
            [only] if only == "all" && (!self.is_pod || of_host.len() < 2) => of_host,
            [only] if only == "all" => vec![unknown()],
            [] => Vec::from_iter((!of_host.is_empty()).then(unknown)),
            names => names.iter().map(find).collect(),
        }
    }

    pub fn finding(&self) -> Finding {
        let place = if self.is_pod { "pod" } else { "container" };
        let sign = match self.requested.is_empty() {
            true => "this pod's node has a GPU".to_owned(),
            false => format!("{REQUEST} grants this {place} a GPU"),
        };
        let mut finding = Finding::new(Cause::GpuInjection, Distro::Other)
            .because(format_args!("{sign}, but the loader finds no {LIBCUDA}"));
        let places = Vec::from_iter(self.is_pod.then_some(Place::Pod));
        Setting { places, ..Setting::default() }.fit(&mut finding);
        finding
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rstest::rstest;

    use super::*;

    fn recognise(request: Option<&str>, is_pod: bool) -> Option<MissingPassthrough> {
        MissingPassthrough::recognise(|name| match name {
            REQUEST => request.map(String::from),
            _ => is_pod.then(String::new),
        })
    }

    #[rstest]
    #[case::by_uuid(Some("GPU-1"), true, 2, "model 1")]
    #[case::by_index(Some("1, 0"), false, 2, "model 1, model 0")]
    #[case::an_instance(Some("MIG-a"), true, 2, "NVIDIA GPU with no driver")]
    #[case::no_list_of_the_host(Some("GPU-1"), true, 0, "NVIDIA GPU with no driver")]
    #[case::an_images_default_on_a_laptop(Some("all"), false, 0, "")]
    #[case::an_images_default_in_a_pod(Some("all"), true, 2, "NVIDIA GPU with no driver")]
    #[case::all(Some("all"), false, 2, "model 0, model 1")]
    #[case::granted_by_a_mount(Some("/var/run/devices"), true, 2, "NVIDIA GPU with no driver")]
    #[case::a_pod_on_a_node_with_no_gpu(None, true, 0, "")]
    fn only_a_granted_gpu_is_named(
        #[case] request: Option<&str>,
        #[case] is_pod: bool,
        #[case] on_host: u32,
        #[case] models: &str,
    ) {
        let gpu = |index| {
            let (uuid, model) = (Some(format!("GPU-{index}")), format!("model {index}"));
            Gpu { uuid, index, model, ..Gpu::default() }
        };
        let gpus = recognise(request, is_pod).unwrap().gpus((0..on_host).map(gpu).collect());
        assert_eq!(gpus.iter().map(|gpu| &gpu.model).join(", "), models);
    }

    #[test]
    fn only_a_pod_is_told_of_the_runtime_class() {
        let advises = |is_pod| {
            recognise(Some("0"), is_pod).unwrap().finding().fix.contains("runtimeClassName")
        };
        assert_eq!((advises(true), advises(false)), (true, false));
        assert_eq!((recognise(None, false), recognise(Some("void"), false)), (None, None));
    }
}
