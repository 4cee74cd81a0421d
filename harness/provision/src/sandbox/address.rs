//! Where the container engine listens.

use std::os::unix::net::UnixStream;
use std::sync::LazyLock;

use camino::Utf8Path;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, variable};

use super::docker_config::DockerConfig;

/// `DOCKER_HOST`, the Docker CLI's context, or one of the usual sockets. `None` if there is no engine.
pub fn find() -> Result<Option<String>> {
    static FOUND: LazyLock<Result<Option<String>>> = LazyLock::new(|| {
        let named = variable("DOCKER_HOST").map_or_else(of_context, |address| Ok(Some(address)))?;
        Ok(named.or_else(usual_socket))
    });
    FOUND.clone()
}

fn of_context() -> Result<Option<String>> {
    let (config, named) = (DockerConfig::of_user(), variable("DOCKER_CONTEXT"));
    let context = named.as_deref().or(config.current_context()).filter(|name| *name != "default");
    let Some(context) = context else { return Ok(None) };
    let address = config.address_of(context).ok_or_else(|| {
        let advice = "Choose one that `docker context ls` lists, or set DOCKER_HOST.";
        Error::trouble(format!("there is no Docker context `{context}`"), advice)
    })?;
    // An engine on another machine would be asked for this machine's GPUs, and blamed.
    let is_local = address.starts_with("unix://");
    if !is_local {
        progress::notice(format_args!(
            "Ignoring the Docker context `{context}`: it is no local socket"
        ));
    }
    Ok(is_local.then_some(address))
}

/// The system's socket often stays beside a rootless engine, closed to the user. If no socket
/// answers, the first is given all the same, so that its refusal is reported.
fn usual_socket() -> Option<String> {
    let mut sockets = vec!["/var/run/docker.sock".to_owned()];
    if let Some(folder) = variable("XDG_RUNTIME_DIR") {
        sockets.extend(["docker.sock", "podman/podman.sock"].map(|s| format!("{folder}/{s}")));
    }
    sockets.push("/run/podman/podman.sock".into());
    sockets.retain(|socket| Utf8Path::new(socket).exists());
    let open = sockets.iter().find(|socket| UnixStream::connect(socket).is_ok());
    open.or(sockets.first()).map(|socket| format!("unix://{socket}"))
}
