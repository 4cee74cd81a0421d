//! Runs the async clients from threads.

use std::sync::LazyLock;

use tokio::runtime::Runtime;
use warpcheck_core::support::interrupt::{POLL, check};
use warpcheck_core::support::{Error, Result};

/// The runtime for the container engine's client and the conda client. No other code is async.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(2).enable_all().build().expect("threads can be started")
    });
    &RUNTIME
}

/// Waits for `work` to finish, or cancels it when a stop is requested.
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
