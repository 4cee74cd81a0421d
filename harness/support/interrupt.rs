//! Ctrl-C and SIGTERM as a flag that every long wait looks at, and the one async runtime.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::runtime::Runtime;

use super::{Error, Result};

/// How long a wait may go without a look at the flag.
pub const POLL: Duration = Duration::from_millis(50);

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on a signal asks for an orderly stop. For commands that have something to clean up.
pub fn catch() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&REQUESTED))?;
    }
    Ok(())
}

/// Asks for the same stop as a signal does.
pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub fn check() -> Result<()> {
    if REQUESTED.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}

/// One sleep of a wait that began at `start`: short at first, so that a short wait ends soon.
pub fn pause(start: Instant) -> Result<()> {
    std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), POLL));
    check()
}

/// The harness is threads and channels; only its engine and conda clients are async.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(2).enable_all().build().expect("threads can be started")
    });
    &RUNTIME
}

/// Waits for `work`, and drops it when a stop is asked for.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let stop = async {
        while check().is_ok() {
            tokio::time::sleep(POLL).await;
        }
    };
    runtime().block_on(async {
        tokio::select! {
            result = work => result,
            () = stop => Err(Error::Interrupted),
        }
    })
}
