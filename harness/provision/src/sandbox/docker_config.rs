//! The Docker CLI's own configuration: its contexts, and its logins to registries.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::LazyLock;

use bollard::Docker;
use bollard::auth::DockerCredentials;
use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use serde_json::{Value, json};
use warpcheck_core::progress;
use warpcheck_core::support::digest;
use warpcheck_core::support::files;

/// The name under which a login to Docker Hub is stored.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

/// It holds passwords, so it is not `Debug`, and no message quotes it.
pub struct DockerConfig {
    folder: PathBuf,
    /// `config.json`.
    file: Value,
    /// `DOCKER_AUTH_CONFIG`, which CI systems set. Its logins come first.
    variable: Value,
}

impl DockerConfig {
    pub fn of_user() -> &'static Self {
        static USERS: LazyLock<DockerConfig> = LazyLock::new(DockerConfig::read);
        &USERS
    }

    /// As for the CLI, a config that cannot be read is worth a warning and no more.
    fn read() -> Self {
        let named = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
        let usual = || dirs::home_dir().unwrap_or_default().join(".docker");
        let folder = named.map_or_else(usual, PathBuf::from);
        let path = folder.join("config.json");
        let parse = |name: &str, input: io::Result<Vec<u8>>| {
            let text = input.and_then(|input| io::read_to_string(files::decoded(&input[..])));
            let why = match text.as_ref().map(|text| text.trim()) {
                Ok("") => return Value::Null,
                Ok(text) => match serde_json::from_str(text) {
                    Ok(object @ Value::Object(_)) => return object,
                    _ => "it is not a JSON object".to_owned(),
                },
                Err(error) if error.kind() == ErrorKind::NotFound => return Value::Null,
                Err(error) => error.to_string(),
            };
            progress::notice(format_args!("Ignoring {name}: {why}"));
            Value::Null
        };
        let variable = std::env::var("DOCKER_AUTH_CONFIG").unwrap_or_default();
        Self {
            file: parse(&path.to_string_lossy(), std::fs::read(&path)),
            variable: parse("DOCKER_AUTH_CONFIG", Ok(variable.into())),
            folder,
        }
    }

    /// What `docker context use` has chosen.
    pub fn current_context(&self) -> Option<&str> {
        self.file["currentContext"].as_str().filter(|name| !name.is_empty())
    }

    /// The address of the engine of `context`, if there is such a context.
    pub fn address_of(&self, context: &str) -> Option<String> {
        let folder = self.folder.join("contexts/meta").join(digest::of_bytes(context));
        let meta: Value =
            serde_json::from_slice(&std::fs::read(folder.join("meta.json")).ok()?).ok()?;
        meta["Endpoints"]["docker"]["Host"].as_str().map(str::to_owned)
    }

    /// The login to `registry`, or why there is none.
    pub fn login(&self, registry: &str) -> Result<DockerCredentials, &'static str> {
        let find =
            |config: Value| get_credential_from_reader(config.to_string().as_bytes(), registry);
        let helper = self.file["credHelpers"].get(registry).unwrap_or(&self.file["credsStore"]);
        // Where a helper is named, the CLI takes no password from the file.
        let stored = match helper.as_str() {
            None | Some("") => json!({ "auths": self.file["auths"] }),
            Some(helper) => json!({ "credsStore": helper }),
        };
        let found = find(json!({ "auths": self.variable["auths"] })).or_else(|_| find(stored));
        // The library's own messages quote what a helper printed.
        let found = found.map_err(|error| match error {
            CredentialRetrievalError::NoCredentialConfigured => {
                "Docker's config has no login for it"
            }
            CredentialRetrievalError::HelperCommunicationError => {
                "its credential helper cannot be run"
            }
            CredentialRetrievalError::HelperFailure { .. } => "its credential helper has no login",
            _ => "its login in Docker's config cannot be read",
        })?;
        let login =
            DockerCredentials { serveraddress: Some(registry.into()), ..Default::default() };
        Ok(match found {
            DockerCredential::IdentityToken(token) => {
                DockerCredentials { identitytoken: Some(token), ..login }
            }
            DockerCredential::UsernamePassword(user, password) => {
                DockerCredentials { username: Some(user), password: Some(password), ..login }
            }
        })
    }

    /// Every login, by registry. Only the engine knows which of them a Dockerfile needs.
    pub fn logins(&self) -> HashMap<String, DockerCredentials> {
        let tables = [&self.variable["auths"], &self.file["auths"], &self.file["credHelpers"]];
        let registries = tables.into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        registries.filter_map(|name| Some((name.clone(), self.login(name).ok()?))).collect()
    }
}

/// The registry that has the image `reference`, as logins name it.
pub fn registry_of(reference: &str) -> &str {
    match reference.split_once('/') {
        Some(("docker.io" | "index.docker.io", _)) => DOCKER_HUB,
        Some((host, _)) if host == "localhost" || host.contains(['.', ':']) => host,
        _ => DOCKER_HUB,
    }
}

/// bollard encodes logins in the standard base64 alphabet, and engines decode the URL-safe one.
/// Without this, a password with a character such as `~` or `?` can be dropped in silence.
pub fn with_url_safe_logins(docker: Docker) -> Docker {
    docker.with_request_modifier(|mut request| {
        for name in ["x-registry-auth", "x-registry-config"] {
            let Some(value) = request.headers_mut().get_mut(name) else { continue };
            let text = value.to_str().unwrap_or_default().replace('+', "-").replace('/', "_");
            *value = text.parse().expect("base64 is a valid header");
        }
        request
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("ubuntu:24.04", DOCKER_HUB)]
    #[case("nvidia/cuda:12.8.0-devel-ubuntu24.04", DOCKER_HUB)]
    #[case("docker.io/nvidia/cuda", DOCKER_HUB)]
    #[case("registry.example/team/app@sha256:00", "registry.example")]
    #[case("localhost/app", "localhost")]
    #[case("builder:5000/app:1", "builder:5000")]
    fn a_login_goes_only_to_the_images_own_registry(#[case] image: &str, #[case] registry: &str) {
        assert_eq!(registry_of(image), registry);
    }
}
