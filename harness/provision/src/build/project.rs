//! Runs a project's own build command, in a copy of the project and with the stack's toolkit.

use std::collections::BTreeMap;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_core::support::{Result, project_files, shell_line};
use warpcheck_session::scenario::{ProjectBuild, Source};

use super::{Command, Executor};

/// In the executor's folder: the copy that is built in.
pub const BUILT: &str = "project";

/// The tools of a project's build. Paths are those that the executor sees.
#[derive(Default)]
pub struct Toolchain {
    pub nvcc: Utf8PathBuf,
    pub host_compiler: Utf8PathBuf,
    /// The folder of libstdc++, if the host compiler is not the system's.
    pub runtime: Option<Utf8PathBuf>,
    /// Where the scenario's packages are unpacked.
    pub packages: Option<Utf8PathBuf>,
    pub env: BTreeMap<String, String>,
}

/// A build that failed, with the lines in which its tools say why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedBuild {
    pub output: String,
    pub builds_without_device_debug: bool,
}

pub struct ProjectJob<'a> {
    pub build: &'a ProjectBuild,
    pub toolchain: Toolchain,
    pub targets: &'a [Arch],
    /// The project's files on this machine, and as the executor sees them.
    pub sources: (&'a Utf8Path, &'a Utf8Path),
}

impl ProjectJob<'_> {
    /// Builds into [`BUILT`], and returns whether the toolkit compiled anything.
    pub fn run(&self, executor: &mut impl Executor) -> Result<Result<bool, FailedBuild>> {
        let products = earlier_products(self.sources.0)?;
        let files = [
            ("project.sh", include_str!("project.sh")),
            ("wrapper.sh", include_str!("wrapper.sh")),
            ("products", &products),
        ];
        for (name, text) in files {
            executor.write(&Source { name: name.into(), text: text.into() })?;
        }
        let Err(output) = self.attempt(executor, self.build.device_debug)? else {
            let asked = executor.run(&self.shell("[ -e toolkit-was-used ]"), QUESTION_TIME)?;
            return Ok(Ok(asked.exit_code == Some(0)));
        };
        let builds_without_device_debug =
            self.build.device_debug && self.attempt(executor, false)?.is_ok();
        Ok(Err(FailedBuild { output, builds_without_device_debug }))
    }

    fn attempt(
        &self,
        executor: &mut impl Executor,
        device_debug: bool,
    ) -> Result<Result<String, String>> {
        let Toolchain { nvcc, host_compiler, runtime, packages, .. } = &self.toolchain;
        let text = |path: &Option<Utf8PathBuf>| path.iter().join("");
        let c_compiler = host_compiler.file_name().unwrap_or_default().replace("g++", "gcc");
        let settings = [
            ("nvcc", nvcc.to_string()),
            ("cxx", host_compiler.to_string()),
            ("cc", host_compiler.with_file_name(c_compiler).into()),
            ("runtime", text(runtime)),
            ("packages", text(packages)),
            ("sources", self.sources.1.to_string()),
            ("command", self.build.command.get_ref().clone()),
            ("flags", shell_line(&self.build.flags)),
            ("architectures", self.targets.iter().map(|arch| arch.0).join(" ")),
            ("device_debug", if device_debug { "yes" } else { "" }.into()),
            ("jobs", std::thread::available_parallelism().map_or(1, usize::from).to_string()),
        ];
        let lines = settings.map(|(name, value)| format!("{name}={}\n", shell_line([value])));
        executor.write(&Source { name: "settings.sh".into(), text: lines.concat() })?;
        executor.execute(&[self.shell("rm -rf cuda project tmp && . ./project.sh")])
    }

    fn shell(&self, script: &str) -> Command {
        let argv = ["/bin/sh", "-c", script].map(String::from).into();
        Command { argv, env: self.toolchain.env.clone() }
    }
}

/// The files among the sources that a compiler made, one on each line.
fn earlier_products(sources: &Utf8Path) -> Result<String> {
    let mut lines = String::new();
    for file in project_files::all_under(sources, "".into())? {
        let mut start = Vec::new();
        fs_err::File::open(sources.join(&file))?.take(7).read_to_end(&mut start)?;
        let is_device_code = matches!(file.extension(), Some("ptx" | "fatbin"));
        if is_device_code || start.starts_with(b"\x7fELF") || start == b"!<arch>" {
            lines += &format!("{file}\n");
        }
    }
    Ok(lines)
}
