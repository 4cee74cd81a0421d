//! One nvcc on this machine, and the host compiler that it drives.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{ENVIRONMENT, HERE};
use crate::binary::Arch;
use crate::probe::find_tool;
use crate::scenario::Recipe;
use crate::support::tool::{self, Finished, QUESTION_TIME};
use crate::support::{Error, Result, Version};

const BUILD_TIME: Duration = Duration::from_secs(3600);
/// In a build's folder: a link to the toolkit, and nvcc's temporary files.
const TOOLKIT_LINK: &str = ".toolkit";
const TEMPORARY: &str = ".tmp";

#[derive(Clone, Debug)]
pub struct Nvcc {
    pub path: Utf8PathBuf,
    /// A folder of the cache that holds both compilers. Builds reach it through a link, so that
    /// its path gets into no program.
    pub cached_in: Option<Utf8PathBuf>,
}

#[derive(Clone, Debug)]
pub struct HostCompiler {
    path: Utf8PathBuf,
    /// Such as `g++ 12.4.0`.
    pub name: String,
    has_static_runtime: bool,
}

/// The g++ programs that `nvcc` might drive, best first: its conda environment's, the usual one,
/// then those that a distribution installs beside it.
pub fn installed_host_compilers(nvcc: &Utf8Path) -> Vec<Utf8PathBuf> {
    let own = nvcc.with_file_name(format!("{}-conda-linux-gnu-g++", std::env::consts::ARCH));
    let numbered = (5..=20).rev().map(|major| format!("g++-{major}"));
    let installed = ["g++".to_owned()].into_iter().chain(numbered).filter_map(|n| find_tool(&n));
    let all = own.is_file().then_some(own).into_iter().chain(installed);
    all.unique_by(|path| path.canonicalize().ok()).collect()
}

impl Nvcc {
    /// `None` if it does not answer as nvcc does.
    pub fn version(&self) -> Result<Option<Version>> {
        let answer = ask(&self.path, "--version")?;
        let mut words = answer.split_whitespace();
        Ok(words.find_map(|word| word.strip_prefix('V')?.parse().ok()))
    }

    pub fn architectures(&self) -> Result<Vec<Arch>> {
        let named_in = |text: String| {
            let words = text.split(|c: char| c != '_' && !c.is_ascii_alphanumeric());
            let names = words.filter(|word| word.starts_with("sm_"));
            names.filter_map(|name| name.parse().ok()).sorted().dedup().collect_vec()
        };
        let listed = named_in(ask(&self.path, "--list-gpu-code")?);
        // The first releases of CUDA 11 have no such option.
        Ok(if listed.is_empty() { named_in(ask(&self.path, "--help")?) } else { listed })
    }

    /// The first candidate that nvcc's headers accept. If none is, the first, so that a build
    /// fails with nvcc's own words. `folder` is for temporary files.
    pub fn host_compiler(
        &self,
        candidates: &[Utf8PathBuf],
        folder: &Utf8Path,
    ) -> Result<Option<HostCompiler>> {
        let mut chosen = candidates.first();
        if candidates.len() > 1 {
            self.prepare(folder)?;
            fs_err::write(folder.join("empty.cu"), "")?;
            for candidate in candidates {
                let trial = self.command(candidate, folder, vec!["-c".into(), "empty.cu".into()]);
                if tool::run(&trial, BUILD_TIME)?.succeeded() {
                    chosen = Some(candidate);
                    break;
                }
            }
        }
        chosen.map(|path| HostCompiler::at(path)).transpose()
    }

    /// Builds in the empty `folder`. The inner error is what nvcc said when it refused.
    pub fn build(
        &self,
        host: &HostCompiler,
        recipe: &Recipe,
        targets: &[Arch],
        folder: &Utf8Path,
    ) -> Result<Result<(), String>> {
        self.prepare(folder)?;
        for source in recipe.files() {
            fs_err::write(folder.join(&source.name), &source.text)?;
        }
        for mut arguments in
            recipe.nvcc_arguments(&targets.iter().map(Arch::to_string).collect_vec())
        {
            if host.has_static_runtime {
                arguments.insert(0, "-Xcompiler=-static-libstdc++,-static-libgcc".into());
            }
            let finished = tool::run(&self.command(&host.path, folder, arguments), BUILD_TIME)?;
            if !finished.succeeded() {
                return refusal(finished).map(Err);
            }
        }
        Ok(Ok(()))
    }

    fn prepare(&self, folder: &Utf8Path) -> Result<()> {
        if let Some(toolkit) = &self.cached_in {
            fs_err::os::unix::fs::symlink(toolkit, folder.join(TOOLKIT_LINK))?;
        }
        Ok(fs_err::create_dir(folder.join(TEMPORARY))?)
    }

    /// Variables such as `NVCC_APPEND_FLAGS` are dropped: the cache's key does not know of them.
    fn command(
        &self,
        host_compiler: &Utf8Path,
        folder: &Utf8Path,
        arguments: Vec<String>,
    ) -> duct::Expression {
        let here = Utf8Path::new(HERE);
        let by_link = |path: &Utf8Path| {
            let inside = self.cached_in.as_ref().and_then(|root| path.strip_prefix(root).ok());
            inside.map_or(path.to_owned(), |inside| here.join(TOOLKIT_LINK).join(inside))
        };
        let mut all = vec!["-ccbin".into(), by_link(host_compiler).into_string()];
        let mut env: Vec<(&str, String)> =
            ENVIRONMENT.map(|(name, value)| (name, value.into())).into();
        env.push(("TMPDIR", here.join(TEMPORARY).into()));
        env.push(("PATH", std::env::var("PATH").unwrap_or("/usr/bin:/bin".into())));
        if self.cached_in.is_some() {
            all.push("-Xcompiler=-no-canonical-prefixes,-fno-canonical-system-headers".into());
        } else {
            env.extend(std::env::var("LD_LIBRARY_PATH").map(|v| ("LD_LIBRARY_PATH", v)));
        }
        all.extend(arguments);
        duct::cmd(by_link(&self.path).as_str(), all).dir(folder).full_env(env)
    }
}

impl HostCompiler {
    fn at(path: &Utf8Path) -> Result<Self> {
        // g++ repeats the bare name of a file that it does not have.
        let archive = ask(path, "-print-file-name=libstdc++.a")?;
        Ok(Self {
            path: path.to_owned(),
            name: format!("g++ {}", ask(path, "-dumpfullversion")?.trim()),
            has_static_runtime: archive.starts_with('/'),
        })
    }
}

/// What a program prints for one option; nothing if it fails.
fn ask(program: &Utf8Path, option: &str) -> Result<String> {
    let finished = tool::run(&duct::cmd!(program.as_str(), option), QUESTION_TIME)?;
    Ok(if finished.succeeded() { finished.output } else { String::new() })
}

/// A full disk or a killed compiler says nothing about the toolkit.
fn refusal(finished: Finished) -> Result<String> {
    let output = finished.output.trim();
    let of_the_machine =
        ["No space left on device", "Disk quota exceeded", "died due to signal 9", "Killed"];
    if finished.status.and_then(|status| status.code()).is_none()
        || of_the_machine.iter().any(|sign| output.contains(sign))
    {
        let advice = "Check the free memory, and the free space of the cache (WARPCHECK_CACHE).";
        return Err(Error::trouble(format!("nvcc could not finish\n{output}"), advice));
    }
    Ok(output.to_owned())
}
