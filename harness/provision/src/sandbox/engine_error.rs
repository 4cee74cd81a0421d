//! The errors of the container engine, with the advice that fits them all.

use warpcheck_core::support::Error;

pub fn trouble(doing: &str, why: impl std::fmt::Display) -> Error {
    let advice = "Check that the engine runs and has free space (`docker info`), and that you may \
                  use its socket. DOCKER_HOST or a Docker context names another engine, and \
                  `--sandbox host` needs no engine.";
    Error::trouble(format!("cannot {doing}: {why}"), advice)
}

pub fn refused(doing: &str, error: bollard::errors::Error) -> Error {
    trouble(doing, &error).caused_by(error)
}
