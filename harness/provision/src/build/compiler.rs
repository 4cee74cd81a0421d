//! The commands that ask an nvcc about itself, and that build a recipe with it.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::catalogue::version_in_banner;
use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_core::support::{Result, Version};
use warpcheck_session::scenario::Recipe;

use super::{Command, Executor};

/// The folder that a build runs in, under a name that is the same for every build.
pub const HERE: &str = "/proc/self/cwd";

/// What shapes a program, relative to the folder of the real nvcc.
const PARTS: [&str; 10] = [
    "nvcc",
    "nvcc.profile",
    "cudafe++",
    "ptxas",
    "nvlink",
    "fatbinary",
    "crt/link.stub",
    "../nvvm/bin/cicc",
    "../nvvm/libdevice/libdevice.10.bc",
    "../lib64/libcudart_static.a",
];

/// How to start one nvcc.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// The program, and the arguments that every run of it gets.
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Compiler {
    pub fn command<T: ToString>(&self, arguments: &[T]) -> Command {
        let argv = self.argv.iter().cloned().chain(arguments.iter().map(T::to_string)).collect();
        let mut env = self.env.clone();
        // This keeps the name of the build's folder out of the debug information.
        env.insert("PWD".into(), HERE.into());
        // This lets a program open the library beside it. As an argument, each release of nvcc
        // would quote it in its own way.
        env.insert("LD_RUN_PATH".into(), "$ORIGIN".into());
        Command { argv, env }
    }

    /// `None` if the program does not answer as nvcc does.
    pub fn version(&self, executor: &mut impl Executor) -> Result<Option<Version>> {
        Ok(version_in_banner(&self.ask(executor, "--version")?))
    }

    /// The architectures that it can build for.
    pub fn architectures(&self, executor: &mut impl Executor) -> Result<Vec<Arch>> {
        let named_in = |text: String| {
            let words = text.split(|c: char| c != '_' && !c.is_ascii_alphanumeric());
            let names = words.filter(|word| word.starts_with("sm_"));
            names.filter_map(|name| name.parse().ok()).sorted().dedup().collect_vec()
        };
        let listed = named_in(self.ask(executor, "--list-gpu-code")?);
        // The first releases of CUDA 11 have no such option.
        Ok(if listed.is_empty() { named_in(self.ask(executor, "--help")?) } else { listed })
    }

    /// Where the real nvcc and its parts may lie, by its own account. The program that is started
    /// can be a wrapper, as Debian's and ccache are.
    pub fn programs_of_nvcc(&self, executor: &mut impl Executor) -> Result<Vec<Utf8PathBuf>> {
        let command = self.command(&["--dryrun", "-E", "-x", "cu", "/dev/null"]);
        let said = executor.run(&command, QUESTION_TIME)?.output;
        let setting = |name: &str| {
            let value = said.lines().find_map(|line| line.strip_prefix(&format!("#$ {name}=")));
            value.map(|value| Utf8PathBuf::from(value.trim()))
        };
        let beside = Utf8Path::new(&self.argv[0]).parent().map(Utf8Path::to_owned);
        let folders = setting("_HERE_").or(beside).into_iter();
        let parts = folders.flat_map(|folder| PARTS.map(|part| folder.join(part)));
        let cicc = setting("CICC_PATH").map(|folder| folder.join("cicc"));
        let device_library = setting("NVVMIR_LIBRARY_DIR").map(|it| it.join("libdevice.10.bc"));
        Ok(parts.chain(cicc).chain(device_library).collect())
    }

    /// The same for a g++. A name with no folder is one that it looks for on `PATH`.
    pub fn programs_of_host_compiler(
        &self,
        executor: &mut impl Executor,
    ) -> Result<Vec<Utf8PathBuf>> {
        let command = self.command(&["-###", "-x", "c++", "/dev/null"]);
        let said = executor.run(&command, QUESTION_TIME)?.output;
        let program_of = |line: &str| match line.strip_prefix("COLLECT_GCC=") {
            Some(driver) => Some(driver.to_owned()),
            None => shlex::Shlex::new(line.strip_prefix(' ')?).next(),
        };
        let linker = self.ask(executor, "-print-prog-name=ld")?.trim().to_owned();
        Ok(said.lines().filter_map(program_of).chain([linker]).map_into().collect())
    }

    pub fn commands(&self, recipe: &Recipe, targets: &[Arch], out: &Utf8Path) -> Vec<Command> {
        let runs =
            recipe.nvcc_arguments_into(out, &targets.iter().map(Arch::to_string).collect_vec());
        runs.iter().map(|arguments| self.command(arguments)).collect()
    }

    /// What the program prints for one option, or nothing if it fails.
    pub fn ask(&self, executor: &mut impl Executor, option: &str) -> Result<String> {
        let completed = executor.run(&self.command(&[option]), QUESTION_TIME)?;
        Ok(if completed.exit_code == Some(0) { completed.output } else { String::new() })
    }
}
