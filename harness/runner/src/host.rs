//! Where a run happens: the machine with the GPUs, and the provider of its sandboxes.

use std::fs::File;
use std::thread;

use warpcheck_core::config::{Config, ImageSpec, SandboxKind};
use warpcheck_core::model::Node;
use warpcheck_core::probe::{Gpu, Machine};
use warpcheck_core::support::redact::Redactor;
use warpcheck_core::support::{Error, Result, variable};
use warpcheck_provision::provision::cache_folder;
use warpcheck_provision::sandbox::{Capabilities, Provider};
use warpcheck_session::agent::Agent;

pub struct RunHost {
    pub machine: Machine,
    kind: SandboxKind,
    pub capabilities: Capabilities,
    pub provider: Provider,
    /// Whether the host sandbox is used only because there is no engine.
    pub fell_back: bool,
    /// Knows the names of the machines, and the credentials in the config.
    pub redactor: Redactor,
    /// The machine's name in results, if they are to have it.
    pub node_name: Option<String>,
    /// Without persistence mode, the kernel driver shuts a GPU down when its node's last file closes,
    /// and each session would have to start it again.
    _open_nodes: Vec<File>,
}

impl RunHost {
    pub fn connect(config: &Config) -> Result<Self> {
        let kind = Provider::choose(config)?;
        // Connecting and probing each take tens of milliseconds, so they run side by side.
        let (provider, local) = thread::scope(|scope| {
            let probe = scope.spawn(probe);
            (Provider::connect(kind, config), probe.join().expect("probing does not panic"))
        });
        let (provider, (local, open_nodes)) = (provider?, local?);
        let remote = provider.remote_machine()?;
        // In a pod, the host name is that of the pod.
        let given_name = variable("WARPCHECK_NODE");
        let name = given_name.unwrap_or(remote.as_ref().unwrap_or(&local).host_name.clone());
        Ok(Self {
            node_name: config.records_node.then_some(name),
            capabilities: Capabilities::of(kind),
            redactor: redactor([&local].into_iter().chain(&remote), config),
            machine: remote.unwrap_or(local),
            fell_back: kind == SandboxKind::Host && config.sandbox.is_none(),
            kind,
            provider,
            _open_nodes: open_nodes,
        })
    }

    /// The machine and the kind of sandbox that a plan is made for.
    pub fn planning_target(&self) -> (&Machine, SandboxKind) {
        (&self.machine, self.kind)
    }

    /// What a cell on `gpu` records of where it ran.
    pub fn node(&self, gpu: Option<&Gpu>) -> Option<Node> {
        Some(Node { name: self.node_name.clone()?, gpu: gpu.map(Gpu::name) })
    }
}

/// Describes this machine, and opens its GPUs' nodes. NVML and the libcuda that it loads never give
/// their memory back, so they stay in a process that ends.
fn probe() -> Result<(Machine, Vec<File>)> {
    let mut agent = Agent::local()?;
    let machine = agent.probe().map_err(|error| match error {
        Error::Interrupted => error,
        _ => Error::trouble(
            "the process that lists this machine's GPUs crashed or hung",
            "Check that nvidia-smi works.",
        ),
    })?;
    let nodes = machine.gpus.granted.iter().filter_map(Gpu::node);
    let open_nodes = nodes.filter_map(|node| File::open(node).ok()).collect();
    Ok((machine, open_nodes))
}

fn redactor<'a>(machines: impl Iterator<Item = &'a Machine>, config: &Config) -> Redactor {
    let mut redactor = Redactor::of_this_process();
    if let Ok(cache) = cache_folder() {
        redactor.add_cache(cache.as_str());
    }
    for machine in machines {
        redactor.add_home(&machine.home);
        redactor.add_host(&machine.host_name);
        redactor.add_user(&machine.user_name);
    }
    if let Some(target) = &config.ssh.host {
        redactor.add_command(target);
        redactor.add_command(&config.ssh.options.join(" "));
        redactor.add_host(target);
        redactor.add_host(target.rsplit('@').next().unwrap_or(target));
    }
    for image in &config.matrix.images {
        if let ImageSpec::Reference(address) | ImageSpec::Address(address) = &image.spec {
            redactor.add_command(address);
        }
    }
    for (name, value) in &config.build_args {
        redactor.add_variable(name, value);
    }
    redactor
}
