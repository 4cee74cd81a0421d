//! The rows of the matrix.

use itertools::{Itertools, iproduct};
use warpcheck_core::config::{Condition, Config, DebuggerSpec, DriverSpec, ImageSpec, Labelled};
use warpcheck_core::config::{SandboxKind, ToolkitSpec, Wanted, Way};
use warpcheck_core::model::{CellKey, StackKey};
use warpcheck_core::probe::{Gpu, Machine};
use warpcheck_core::support::redact;
use warpcheck_session::scenario::Scenario;

use super::rules::{DriverKind, Versions};

#[derive(Clone, Debug)]
pub struct Stack {
    pub key: StackKey,
    pub driver: Labelled<DriverSpec>,
    pub toolkit: Labelled<ToolkitSpec>,
    /// The value `toolkit` is already replaced by that toolkit's debugger.
    pub debugger: Labelled<DebuggerSpec>,
    pub image: Labelled<ImageSpec>,
    pub way: Way,
    pub condition: Condition,
    /// The granted GPUs that have the stack's architecture.
    pub gpus: Vec<Gpu>,
}

fn arch_label(gpu: &Gpu) -> String {
    gpu.arch.map_or("unknown".into(), |arch| arch.to_string())
}

/// Every combination of the axes, for each architecture among the machine's GPUs.
pub fn all(config: &Config, machine: &Machine, sandbox: SandboxKind) -> Vec<Stack> {
    let matrix = &config.matrix;
    let mut toolkits = matrix.toolkits.clone();
    if matrix.adds_host_toolkit && machine.nvcc.is_some() {
        toolkits.push(Labelled { label: "host".into(), spec: ToolkitSpec::Host });
    }
    let mut archs: Vec<_> = machine.gpus.granted.iter().map(arch_label).unique().collect();
    if archs.is_empty() {
        archs.push(StackKey::NONE.into());
    }
    let in_container = sandbox.runs_images();
    let product = iproduct!(
        &archs,
        &matrix.drivers,
        &toolkits,
        &matrix.debuggers,
        &matrix.images,
        &matrix.ways,
        &matrix.conditions
    );
    let stacks = product.map(|(arch, driver, toolkit, debugger, image, way, condition)| Stack {
        key: StackKey {
            runner: redact::label(&config.runner),
            arch: arch.clone(),
            driver: driver.label.clone(),
            toolkit: toolkit.label.clone(),
            debugger: debugger.label.clone(),
            image: if in_container { image.label.clone() } else { StackKey::NONE.into() },
            sandbox: sandbox.to_string(),
            gpu: if in_container { *way } else { Way::Auto }.to_string(),
            condition: condition.label(),
        },
        debugger: match debugger.spec {
            DebuggerSpec::Toolkit => {
                Labelled { label: toolkit.label.clone(), spec: debugger.spec.beside(&toolkit.spec) }
            }
            _ => debugger.clone(),
        },
        gpus: machine.gpus.granted.iter().filter(|gpu| arch_label(gpu) == *arch).cloned().collect(),
        driver: driver.clone(),
        toolkit: toolkit.clone(),
        image: image.clone(),
        way: *way,
        condition: *condition,
    });
    stacks.unique_by(|stack| stack.key.clone()).collect()
}

impl Stack {
    pub fn cell(&self, scenario: &Scenario) -> CellKey {
        CellKey { stack: self.key.clone(), scenario: scenario.name.clone() }
    }

    /// The versions that the labels and the machine reveal, without any download.
    pub fn versions(&self, machine: &Machine) -> Versions {
        let series = |wanted: &Wanted| match wanted {
            Wanted::Series(series) => Some(series.clone()),
            Wanted::Latest => None,
        };
        let (driver, driver_kind) = match &self.driver.spec {
            DriverSpec::Host => {
                let installed = machine.driver.as_ref().and_then(|driver| driver.version.clone());
                (installed, DriverKind::AsInstalled)
            }
            DriverSpec::Compat(wanted) => (series(wanted), DriverKind::Forward(None)),
            _ => (None, DriverKind::Ordinary),
        };
        let toolkit = match &self.toolkit.spec {
            ToolkitSpec::Release(wanted) => series(wanted),
            _ => None,
        };
        let debugger = match &self.debugger.spec {
            DebuggerSpec::Release(wanted) => series(wanted),
            _ => None,
        };
        let gpu = self.gpus.first();
        Versions {
            debugger,
            module: machine.module.clone(),
            arch: gpu.and_then(|gpu| gpu.arch),
            gpu_model: gpu.map(|gpu| gpu.model.clone()).unwrap_or_default(),
            toolkit,
            driver,
            driver_kind,
        }
    }

    /// Whether the stack takes a part from a container's image, or has a condition to inject.
    pub fn needs_container(&self) -> bool {
        self.driver.spec == DriverSpec::Image
            || self.toolkit.spec == ToolkitSpec::Image
            || self.debugger.spec == DebuggerSpec::Image
            || self.condition != Condition::None
    }
}
