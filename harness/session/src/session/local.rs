//! A session on this machine, without a plan or a sandbox.

use std::time::Duration;

use warpcheck_core::probe::Gpu;
use warpcheck_core::support::Result;

use super::{Launch, Limits, Observation};
use crate::agent::Agent;
use crate::scenario::Step;

/// How long to wait for the GPU's lock. It is short because a person is waiting at a terminal.
pub const LOCK_LIMIT: Duration = Duration::from_secs(60);

/// Runs `steps` while holding the lock of `gpu`.
pub fn local(
    gpu: Option<&Gpu>,
    launch: &Launch,
    steps: &[Step],
    limits: Limits,
) -> Result<Observation> {
    super::run(&mut local_agent(gpu)?, launch, steps, limits)
}

/// An agent on this machine, which holds the lock of `gpu` for as long as it lives.
pub fn local_agent(gpu: Option<&Gpu>) -> Result<Agent> {
    let mut agent = Agent::local()?;
    if let Some(gpu) = gpu {
        agent.lock(&Agent::lock_folder(gpu), LOCK_LIMIT)?;
    }
    Ok(agent)
}
