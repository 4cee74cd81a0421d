//! The names under which an engine knows GPUs through the Container Device Interface.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use warpcheck_core::probe::{Gpu, is_cdi_spec};

/// Other kinds end in the same words, such as the GPU Operator's `management.nvidia.com/gpu`.
const KIND: &str = "nvidia.com/gpu";

/// The devices of that kind, such as `0`, `GPU-...` and `all`.
#[derive(Debug, Default)]
pub struct Names(BTreeSet<String>);

impl Names {
    /// `listed` are the devices that the engine names, each as `KIND=NAME`. Older engines name only
    /// the `folders` that hold their specs.
    pub fn find<'a>(listed: impl Iterator<Item = &'a str>, folders: &[String]) -> Self {
        let listed = listed.filter_map(|id| id.strip_prefix(KIND)?.strip_prefix('='));
        let files = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let specs = files
            .map(|file| file.path())
            .filter(|path| is_cdi_spec(&path.to_string_lossy()))
            .flat_map(std::fs::read_to_string);
        Self(listed.map(str::to_owned).chain(specs.flat_map(|spec| in_spec(&spec))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A spec numbers all of the host's GPUs, and a job under Slurm only its own. So the UUID comes
    /// first, which specs have from container toolkit 1.15 on. WSL2's has nothing but `all`.
    pub fn of(&self, gpu: &Gpu) -> String {
        let others = match gpu.is_mig() {
            true => Vec::new(),
            false => vec![gpu.index.to_string(), format!("gpu{}", gpu.index)],
        };
        let mut names = gpu.uuid.iter().cloned().chain(others).chain(["all".to_owned()]);
        // The engine's refusal of an unknown name is the evidence that the user needs.
        let name = names.find(|name| self.0.contains(name)).unwrap_or_else(|| gpu.container_name());
        format!("{KIND}={name}")
    }
}

/// The device names in a spec, whether it is YAML or JSON.
fn in_spec(spec: &str) -> Vec<String> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\b(kind|name)"?\s*:\s*["']?([^\s"',}]+)"#).expect("a constant pattern")
    });
    let values = |key: &'static str| {
        PAIR.captures_iter(spec).filter(move |pair| &pair[1] == key).map(|pair| pair[2].to_owned())
    };
    if values("kind").any(|kind| kind == KIND) { values("name").collect() } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn from_file(name: &str, text: &str) -> Names {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        Names::find(std::iter::empty(), &[folder.path().display().to_string()])
    }

    fn yaml(kind: &str, names: &[&str]) -> String {
        let device = |name| format!("- containerEdits:\n    hookName: x\n  name: \"{name}\"\n");
        format!("devices:\n{}kind: {kind}\n", names.iter().map(device).collect::<String>())
    }

    #[rstest]
    #[case("GPU-b", &["0", "1", "GPU-a", "GPU-b", "all"], "GPU-b")]
    #[case("GPU-b", &["0", "all"], "0")]
    #[case("GPU-b", &["gpu0", "all"], "gpu0")]
    #[case("GPU-b", &["all"], "all")]
    #[case("GPU-b", &["0:1"], "GPU-b")]
    #[case("MIG-c", &["0", "all"], "all")]
    fn a_gpu_is_asked_for_by_the_surest_name_in_the_spec(
        #[case] uuid: &str,
        #[case] names: &[&str],
        #[case] asked: &str,
    ) {
        let gpu = Gpu { uuid: Some(uuid.into()), ..Gpu::default() };
        let names = from_file("nvidia.yaml", &yaml(KIND, names));
        assert_eq!(names.of(&gpu), format!("nvidia.com/gpu={asked}"));
    }

    #[test]
    fn only_what_the_engine_would_resolve_counts() {
        let json = r#"{"kind":"nvidia.com/gpu","devices":[{"name":"0"}]}"#;
        assert!(!from_file("nvidia.json", json).is_empty());
        assert!(from_file("nvidia.json.old", json).is_empty());
        assert!(from_file("a.yaml", &yaml("management.nvidia.com/gpu", &["all"])).is_empty());
        let listed = |id| Names::find([id].into_iter(), &[]);
        assert!(listed("k8s.device-plugin.nvidia.com/gpu=0").is_empty());
        assert!(!listed("nvidia.com/gpu=0").is_empty());
    }
}
