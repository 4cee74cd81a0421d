//! Whether a kind of sandbox can start the matrix's images, and has its ways to the GPU.

use warpcheck_core::config::{Config, ImageSpec, Labelled, SandboxKind, Way};
use warpcheck_core::support::{Error, Result};

const USE_APPTAINER: &str = "add `--sandbox apptainer`, or `sandbox = \"apptainer\"` in the config";

/// The error says what to change.
pub fn check(kind: SandboxKind, config: &Config) -> Result<()> {
    let mut images = config.matrix.images.iter();
    let misfit = images.find_map(|image| of_image(kind, image));
    let misfit = misfit.or_else(|| config.matrix.ways.iter().find_map(|way| of_way(kind, *way)));
    misfit.map_or(Ok(()), |why| Err(Error::input(why)))
}

fn of_image(kind: SandboxKind, Labelled { label, spec }: &Labelled<ImageSpec>) -> Option<String> {
    match kind {
        SandboxKind::Container if spec.needs_apptainer() => {
            let plain = label.strip_prefix("docker://");
            let or = plain.map(|name| format!("; for Docker or Podman, name it `{name}`"));
            let or = or.unwrap_or_default();
            Some(format!("the image `{label}` is one for Apptainer: {USE_APPTAINER}{or}"))
        }
        SandboxKind::Apptainer if matches!(spec, ImageSpec::Dockerfile(_)) => Some(format!(
            "the image `{label}` is no .sif file and no folder, and Apptainer cannot build a \
             Dockerfile: use `--sandbox container`, or convert the built image with `apptainer \
             build NAME.sif docker-daemon:IMAGE:TAG`"
        )),
        _ => None,
    }
}

fn of_way(kind: SandboxKind, way: Way) -> Option<String> {
    match (kind, way) {
        (SandboxKind::Container, Way::Nv) => {
            Some(format!("the GPU passthrough `nv` is Apptainer's: {USE_APPTAINER}"))
        }
        (SandboxKind::Apptainer, Way::Cdi | Way::Runtime | Way::Gpus) => Some(format!(
            "the GPU passthrough `{way}` needs `--sandbox container`; under Apptainer the choices \
             are auto, nv and devices"
        )),
        _ => None,
    }
}
