//! The installed `apptainer`, and the variables that are kept from it.

use std::ffi::OsString;

use camino::Utf8PathBuf;
use itertools::Itertools;
use nix::unistd::{AccessFlags, access, geteuid};
use warpcheck_core::probe::find_tool;
use warpcheck_core::progress;
use warpcheck_core::support::tool::{self, QUESTION_TIME};
use warpcheck_core::support::{Error, Result};

/// Apptainer takes nearly every flag from a variable too. These are the ones that say only where
/// its own files are, and how an image is fetched, decrypted and mounted.
const HARMLESS: [&str; 13] = [
    "CACHEDIR",
    "CONFIGDIR",
    "TMPDIR",
    "AUTH_FILE",
    "DOCKER_USERNAME",
    "DOCKER_PASSWORD",
    "LIBRARY",
    "NOHTTPS",
    "NO_HTTPS",
    "ENCRYPTION_PASSPHRASE",
    "ENCRYPTION_PEM_PATH",
    "UNSQUASH",
    "USERNS",
];

pub struct Program {
    pub path: Utf8PathBuf,
    /// Such as `apptainer 1.4.5`.
    pub name: String,
    /// The file that lists the libraries for `--nv`.
    pub library_list: Utf8PathBuf,
    /// With no privilege that takes FUSE, and Apptainer gives up where /dev/fuse is closed.
    pub can_mount_sif: bool,
}

impl Program {
    pub fn find() -> Result<Self> {
        let advice = "Load your site's Apptainer module, or install it without root by \
                      `conda install -c conda-forge apptainer`.";
        let path = find_tool("apptainer")
            .ok_or_else(|| Error::trouble("there is no apptainer on PATH", advice))?;
        let question = duct::cmd!(path.as_std_path(), "buildcfg").full_env(environment());
        let answer = tool::run(&question, QUESTION_TIME)?.output;
        let setting = |name: &str| {
            let value = answer.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            let what = format!("`{path} buildcfg` gives no {name}: {}", last_line(&answer));
            value.ok_or_else(|| Error::trouble(what, advice))
        };
        let name = format!("apptainer {}", setting("PACKAGE_VERSION")?);
        let library_list = Utf8PathBuf::from(setting("APPTAINER_CONFDIR")?).join("nvliblist.conf");
        let can_mount_sif = geteuid().is_root()
            || setting("APPTAINER_SUID_INSTALL")? == "1"
            || access("/dev/fuse", AccessFlags::W_OK).is_ok();

        let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        let ignored = names.filter(|name| could_change_a_cell(name)).sorted().join(", ");
        if !ignored.is_empty() {
            progress::notice(format_args!("Kept from Apptainer, to leave cells alike: {ignored}"));
        }
        Ok(Self { path, name, library_list, can_mount_sif })
    }
}

/// The variables with which Apptainer is started.
pub fn environment() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| !could_change_a_cell(&name.to_string_lossy()))
}

/// Whether the user has set one of Apptainer's variables, under either of its names.
pub fn is_set(setting: &str) -> bool {
    let names = ["APPTAINER_", "SINGULARITY_"].map(|prefix| format!("{prefix}{setting}"));
    names.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn could_change_a_cell(variable: &str) -> bool {
    let rest = variable.strip_prefix("APPTAINER").or(variable.strip_prefix("SINGULARITY"));
    rest.is_some_and(|rest| !rest.strip_prefix('_').is_some_and(|name| HARMLESS.contains(&name)))
}

/// Apptainer ends with the reason for a failure.
pub fn last_line(output: &str) -> &str {
    output.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("no output")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("APPTAINER_BIND", true)]
    #[case("SINGULARITY_BINDPATH", true)]
    #[case("APPTAINER_CONFIG_FILE", true)]
    #[case("APPTAINERENV_TMPDIR", true)]
    #[case("SINGULARITYENV_LD_PRELOAD", true)]
    // Where Apptainer has to unpack a SIF file, this one makes it delete the file.
    #[case("APPTAINER_DISABLE_CACHE", true)]
    #[case("APPTAINER_TMPDIR", false)]
    #[case("SINGULARITY_DOCKER_PASSWORD", false)]
    #[case("PATH", false)]
    fn only_variables_that_are_known_to_be_harmless_reach_apptainer(
        #[case] variable: &str,
        #[case] is_kept_back: bool,
    ) {
        assert_eq!(could_change_a_cell(variable), is_kept_back);
    }
}
