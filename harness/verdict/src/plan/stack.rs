//! The rows of the matrix.

use std::sync::Arc;

use itertools::{Itertools, iproduct};
use warpcheck_core::config::{Condition, Config, DebuggerSpec, DriverSpec, ImageSpec, Labelled};
use warpcheck_core::config::{ReleaseName, Repository, Wanted};
use warpcheck_core::config::{SandboxKind, ToolkitSpec, Way};
use warpcheck_core::model::{CellKey, StackKey};
use warpcheck_core::probe::{Gpu, Machine};
use warpcheck_core::support::{Result, redact};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::stops::StopSet;

use super::rules::{DriverKind, Versions};
use super::stored;

#[derive(Clone, Debug)]
pub struct Stack {
    pub key: StackKey,
    pub driver: Labelled<DriverSpec>,
    pub toolkit: Labelled<ToolkitSpec>,
    /// The value `toolkit` is already replaced by that toolkit's debugger.
    pub debugger: Labelled<DebuggerSpec>,
    pub is_toolkits_debugger: bool,
    /// Whether its toolkit was added because no default one fits this machine.
    pub is_spare: bool,
    pub image: Labelled<ImageSpec>,
    pub way: Way,
    pub condition: Condition,
    /// The granted GPUs that have the stack's architecture.
    pub gpus: Vec<Gpu>,
    /// What a stored stack has in the place of a GPU, a driver and a compiler.
    pub stops: Option<Arc<StopSet>>,
}

fn arch_label(gpu: &Gpu) -> String {
    gpu.arch.map_or("unknown".into(), |arch| arch.to_string())
}

/// Every combination of the axes, for each architecture among the machine's GPUs. The stacks of
/// `stored_drivers` come last.
pub fn all(
    config: &Config,
    machine: &Machine,
    sandbox: SandboxKind,
    stored_drivers: &[Labelled<DriverSpec>],
) -> Result<Vec<Stack>> {
    let matrix = &config.matrix;
    let mut toolkits = matrix.toolkits.clone();
    if matrix.has_default_toolkits && machine.nvcc.is_some() {
        toolkits.push(Labelled { label: "host".into(), spec: ToolkitSpec::Host });
    }
    let mut archs: Vec<_> = machine.gpus.granted.iter().map(arch_label).unique().collect();
    if archs.is_empty() {
        archs.push(StackKey::NONE.into());
    }
    let live_drivers = matrix.drivers.iter().filter(|driver| !driver.spec.is_stored());
    let mut stacks = Vec::new();
    for arch in &archs {
        let gpus = machine.gpus.granted.iter().filter(|gpu| arch_label(gpu) == *arch);
        let live = |driver, toolkit: &Labelled<ToolkitSpec>, is_spare| {
            let on_gpus =
                |stack| Stack { gpus: gpus.clone().cloned().collect(), is_spare, ..stack };
            of_toolkit(config, sandbox, arch, driver, toolkit).map(on_gpus).collect_vec()
        };
        let mut spares = Vec::new();
        for driver in live_drivers.clone() {
            let own =
                toolkits.iter().flat_map(|toolkit| live(driver, toolkit, false)).collect_vec();
            let needs_spare = own.first().filter(|_| matrix.may_add_spare_toolkit);
            if let Some(spare) = needs_spare.and_then(|it| it.versions(machine).spare_toolkit()) {
                let spec =
                    ToolkitSpec::Release(ReleaseName::on_conda(Wanted::Series(spare.clone())));
                spares.extend(live(driver, &Labelled { label: spare.to_string(), spec }, true));
            }
            stacks.extend(own);
        }
        // These come last, so that the other stacks fall into the same shards on every machine.
        stacks.extend(spares);
    }
    let mut stored_stacks = Vec::new();
    for driver in stored_drivers {
        for set in stored::sets_of(driver, matrix)? {
            let (arch, toolkit) = (set.target().arch.to_string(), stored::toolkit_of(&set));
            let own = of_toolkit(config, sandbox, &arch, driver, &toolkit);
            stored_stacks.extend(own.filter_map(|stack| stack.with_stops(&set)));
        }
    }
    stacks.extend(stored_stacks.into_iter().sorted_by_key(|stack| stack.key.arch.clone()));
    Ok(stacks.into_iter().unique_by(|stack| stack.key.clone()).collect())
}

/// Every combination of the other axes, with no GPU yet.
fn of_toolkit<'a>(
    config: &'a Config,
    sandbox: SandboxKind,
    arch: &'a str,
    driver: &'a Labelled<DriverSpec>,
    toolkit: &'a Labelled<ToolkitSpec>,
) -> impl Iterator<Item = Stack> + 'a {
    let (matrix, in_container) = (&config.matrix, sandbox.runs_images());
    let product = iproduct!(&matrix.debuggers, &matrix.images, &matrix.ways, &matrix.conditions);
    product.map(move |(debugger, image, way, condition)| Stack {
        key: StackKey {
            runner: redact::label(&config.runner),
            arch: arch.to_owned(),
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
        is_toolkits_debugger: debugger.spec == DebuggerSpec::Toolkit,
        gpus: Vec::new(),
        is_spare: false,
        stops: None,
        driver: driver.clone(),
        toolkit: toolkit.clone(),
        image: image.clone(),
        way: *way,
        condition: *condition,
    })
}

impl Stack {
    /// Stored stops need no way to a GPU, and no condition can be put into them.
    fn with_stops(self, set: &Arc<StopSet>) -> Option<Self> {
        let stand_in = stored::stand_in_debugger(set).filter(|_| self.is_toolkits_debugger);
        (self.condition == Condition::None).then(|| Self {
            key: StackKey { gpu: Way::Auto.to_string(), ..self.key },
            debugger: stand_in.unwrap_or(self.debugger),
            way: Way::Auto,
            stops: Some(Arc::clone(set)),
            ..self
        })
    }

    /// Says which debugger the label `toolkit` stands for, where that is not the toolkit's own.
    pub fn note_on_debugger(&self) -> Option<String> {
        let stand_in = stored::stand_in_debugger(self.stops.as_ref()?)?;
        self.is_toolkits_debugger.then(|| {
            let (toolkit, debugger) = (&self.toolkit.label, stand_in.label);
            format!("the stops of toolkit {toolkit} come with no debugger, so `{debugger}` is used")
        })
    }

    /// How many sessions run at once unless the user says. Those on stored stops share nothing.
    pub fn usual_jobs(&self) -> usize {
        let processors = || std::thread::available_parallelism().map_or(1, usize::from);
        if self.stops.is_some() { processors() } else { 1 }
    }

    /// Stacks that agree in this take their turns on the same GPUs, or on none.
    pub fn hardware(&self) -> (&str, bool) {
        (&self.key.arch, self.stops.is_some())
    }

    pub fn cell(&self, scenario: &Scenario) -> CellKey {
        CellKey { stack: self.key.clone(), scenario: scenario.name.clone() }
    }

    /// The versions that the labels and the machine reveal, without any download.
    pub fn versions(&self, machine: &Machine) -> Versions {
        let series = |name: &ReleaseName| name.wanted.series().cloned();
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
            // Wheels hold no debugger, so their number says nothing of the one that is used.
            DebuggerSpec::Release(name) if name.repository != Repository::Pypi => series(name),
            _ => None,
        };
        let gpu = self.gpus.first();
        Versions {
            debugger,
            cuda: machine.cuda_version.clone().filter(|_| self.driver.spec == DriverSpec::Host),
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
