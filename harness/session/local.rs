//! A session on this machine, with no plan and no sandbox around it.

use std::time::Duration;

use super::{Launch, Limits, Observation};
use crate::agent::Agent;
use crate::probe::Gpu;
use crate::scenario::Step;
use crate::support::Result;

/// Someone is waiting at a terminal.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// Runs `steps` under the lock of `gpu`.
pub fn local(
    gpu: Option<&Gpu>,
    launch: &Launch,
    steps: &[Step],
    limits: Limits,
) -> Result<Observation> {
    let mut agent = Agent::local()?;
    if let Some(gpu) = gpu {
        agent.lock(&Agent::lock_folder(gpu), LOCK_PATIENCE)?;
    }
    super::run(&mut agent, launch, steps, limits)
}
