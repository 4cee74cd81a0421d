//! Stops work in an orderly way. Every long wait checks for Ctrl-C, SIGTERM and a [`Canceller`].

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{Error, Result};

/// The longest time that a wait may go without checking the flag.
pub const POLL: Duration = Duration::from_millis(50);

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static CANCELLED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    Signal,
    TimeLimit,
    /// The disk has refused a result.
    CannotStore,
}

/// The owner of a run's stop. What it cancels stays cancelled until it is dropped, and then new work
/// can begin. A signal holds for the rest of the process.
#[derive(Default)]
pub struct Canceller {
    reason: Option<StopReason>,
}

impl Canceller {
    /// The first reason is the one that is kept.
    pub fn cancel(&mut self, reason: StopReason) {
        self.reason.get_or_insert(reason);
        CANCELLED.store(true, Ordering::Relaxed);
    }

    pub fn reason(&self) -> Option<StopReason> {
        SIGNALLED.load(Ordering::Relaxed).then_some(StopReason::Signal).or(self.reason)
    }
}

impl Drop for Canceller {
    fn drop(&mut self) {
        if self.reason.is_some() {
            CANCELLED.store(false, Ordering::Relaxed);
        }
    }
}

/// Makes later signals request an orderly stop. Commands that have something to clean up call it.
pub fn catch() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&SIGNALLED))?;
    }
    Ok(())
}

pub fn check() -> Result<()> {
    let is_asked = SIGNALLED.load(Ordering::Relaxed) || CANCELLED.load(Ordering::Relaxed);
    if is_asked { Err(Error::Interrupted) } else { Ok(()) }
}

/// Sleeps once in a polling loop that began at `start`. The first sleeps are short, so that a short
/// wait ends soon.
pub fn pause(start: Instant) -> Result<()> {
    std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), POLL));
    check()
}
