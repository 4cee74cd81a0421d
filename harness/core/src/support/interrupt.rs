//! Turns Ctrl-C and SIGTERM into a flag that every long wait checks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{Error, Result};

/// The longest time that a wait may go without checking the flag.
pub const POLL: Duration = Duration::from_millis(50);

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static REQUESTED: AtomicBool = AtomicBool::new(false);

/// Makes later signals request an orderly stop. Commands that have something to clean up call it.
pub fn catch() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&SIGNALLED))?;
    }
    Ok(())
}

/// Requests an orderly stop, as a signal does.
pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

/// Lets new work begin after a [`request`] has been met. A signal cannot be withdrawn.
pub fn withdraw() {
    REQUESTED.store(false, Ordering::Relaxed);
}

pub fn check() -> Result<()> {
    let is_asked = SIGNALLED.load(Ordering::Relaxed) || REQUESTED.load(Ordering::Relaxed);
    if is_asked { Err(Error::Interrupted) } else { Ok(()) }
}

/// Sleeps once in a polling loop that began at `start`. The first sleeps are short, so that a short
/// wait ends soon.
pub fn pause(start: Instant) -> Result<()> {
    std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), POLL));
    check()
}
