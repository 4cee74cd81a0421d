//! The installed `apptainer` or SingularityCE's `singularity`, and the variables that are kept from it.

use std::ffi::OsString;

use camino::Utf8PathBuf;
use itertools::Itertools;
use nix::unistd::{AccessFlags, access, geteuid};
use warpcheck_core::probe::find_tool;
use warpcheck_core::progress;
use warpcheck_core::support::tool::{self, QUESTION_TIME};
use warpcheck_core::support::{Error, Result, Version};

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

const ADVICE: &str = "Load your site's Apptainer module, or install it without root by \
                      `conda install -c conda-forge apptainer`.";

pub struct Program {
    pub path: Utf8PathBuf,
    /// Such as `apptainer 1.4.5`.
    pub name: String,
    /// The file that lists the libraries for `--nv`.
    pub library_list: Utf8PathBuf,
    /// The variable that says where it unpacks images.
    pub tmpdir_variable: String,
    /// The flags that this build needs for `exec`, and for `pull`.
    pub exec_flags: Vec<&'static str>,
    pub pull_flags: Vec<&'static str>,
}

impl Program {
    pub fn find() -> Result<Self> {
        let path =
            find_tool("apptainer").or_else(|| find_tool("singularity")).ok_or_else(|| {
                Error::trouble("there is no apptainer on PATH, and no singularity", ADVICE)
            })?;
        let question = duct::cmd!(path.as_std_path(), "buildcfg").full_env(environment());
        let program = Self::read(path, &tool::run(&question, QUESTION_TIME)?.output)?;

        let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        let ignored = names.filter(|name| could_change_a_cell(name)).sorted().join(", ");
        if !ignored.is_empty() {
            progress::notice(format_args!("Ignoring these Apptainer variables: {ignored}"));
        }
        Ok(program)
    }

    /// `settings` is what `buildcfg` prints. It tells the two programs apart, as a file's name cannot.
    fn read(path: Utf8PathBuf, settings: &str) -> Result<Self> {
        let setting = |name: &str| {
            let value =
                settings.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            let what = format!("`{path} buildcfg` gives no {name}: {}", last_line(settings));
            value.ok_or_else(|| Error::trouble(what, ADVICE))
        };
        let is_singularity = setting("SINGULARITY_CONFDIR").is_ok();
        let prefix = if is_singularity { "SINGULARITY" } else { "APPTAINER" };
        let version = setting("PACKAGE_VERSION")?;
        let name = format!("{} {version}", prefix.to_lowercase());
        let library_list =
            Utf8PathBuf::from(setting(&format!("{prefix}_CONFDIR"))?).join("nvliblist.conf");

        let (mut exec_flags, mut pull_flags) = (Vec::new(), Vec::new());
        if is_singularity {
            let numbers = version.split(|c: char| c != '.' && !c.is_ascii_digit()).next();
            let release = numbers.and_then(|numbers| numbers.parse::<Version>().ok());
            let is_before = |first: &[u32]| release.as_ref().is_some_and(|it| it.parts() < first);
            if is_before(&[3, 11]) {
                let what =
                    format!("{name} cannot leave out the site's bind paths, as 3.11 and later can");
                return Err(Error::trouble(what, ADVICE));
            }
            // From 4.0 on, a site can make OCI mode the default, which takes other flags and images.
            pull_flags.extend((!is_before(&[4])).then_some("--no-oci"));
            exec_flags.clone_from(&pull_flags);
        } else {
            // Without root, mounting a SIF file needs FUSE. Apptainer gives up where /dev/fuse is
            // closed, while SingularityCE unpacks the file by itself.
            let can_mount_sif = geteuid().is_root()
                || setting("APPTAINER_SUID_INSTALL")? == "1"
                || access("/dev/fuse", AccessFlags::W_OK).is_ok();
            exec_flags.extend((!can_mount_sif).then_some("--unsquash"));
        }
        let tmpdir_variable = format!("{prefix}_TMPDIR");
        Ok(Self { path, name, library_list, tmpdir_variable, exec_flags, pull_flags })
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
    #[case("4.1.5-noble", Some(&["--no-oci"][..]))]
    #[case("3.11.4", Some(&[][..]))]
    #[case("3.9.5", None)]
    fn singularity_gets_the_flags_of_its_release(
        #[case] version: &str,
        #[case] flags: Option<&[&str]>,
    ) {
        let settings = format!("PACKAGE_VERSION={version}\nSINGULARITY_CONFDIR=/etc/singularity\n");
        let program = Program::read("/usr/bin/apptainer".into(), &settings).ok();
        assert_eq!(program.as_ref().map(|it| &it.exec_flags[..]), flags);
        if let Some(program) = program {
            assert_eq!(program.library_list, "/etc/singularity/nvliblist.conf");
            assert_eq!(program.tmpdir_variable, "SINGULARITY_TMPDIR");
        }
    }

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
