//! One nvcc on this machine, and the host compiler that it drives.

use std::collections::BTreeMap;
use std::os::fd::AsRawFd;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::Arch;
use warpcheck_core::probe::{Loader, find_tool};
use warpcheck_core::support::{Error, Result, Version};
use warpcheck_session::scenario::{Recipe, Source};

use super::SourceFolder;
use super::compiler::{Compiler, HERE};
use super::executor::{Executor, Local};
use super::inputs::{Account, Inputs, LINKER_TRACE, RULES_VARIABLE};
use super::project::Toolchain;

/// In a build's folder: links to the compilers, nvcc's temporary files, and the list of what it read.
const COMPILER_LINKS: [&str; 2] = [".toolkit", ".host-compiler"];
const TEMPORARY: &str = ".tmp";
const RULES: &str = ".dependencies";

#[derive(Clone, Debug)]
pub struct Nvcc {
    pub path: Utf8PathBuf,
    /// The folders of the cache that hold nvcc and the host compiler. Builds reach them through
    /// links, so that their paths get into no program.
    pub cached_in: Vec<Utf8PathBuf>,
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
    /// The nvcc in the cache's folder `toolkit`. A fetched g++ may lie in a folder of its own.
    pub fn in_cache(toolkit: Utf8PathBuf, host_compiler: Option<Utf8PathBuf>) -> Self {
        let path = toolkit.join("bin/nvcc");
        Self { path, cached_in: [toolkit].into_iter().chain(host_compiler).collect() }
    }

    pub fn version(&self) -> Result<Option<Version>> {
        bare(&self.path).version(&mut Local("/".into()))
    }

    pub fn architectures(&self) -> Result<Vec<Arch>> {
        bare(&self.path).architectures(&mut Local("/".into()))
    }

    /// The programs that this nvcc and each of the host `compilers` really run.
    pub fn programs(&self, compilers: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>> {
        let executor = &mut Local("/".into());
        let mut programs = vec![self.path.clone()];
        for compiler in compilers {
            programs.push(compiler.clone());
            programs.extend(bare(compiler).programs_of_host_compiler(executor)?);
        }
        let mut nvcc = bare(&self.path);
        nvcc.argv.extend(compilers.first().map(|compiler| format!("-ccbin={compiler}")));
        programs.extend(nvcc.programs_of_nvcc(executor)?);
        let find = |program: Utf8PathBuf| match program.is_absolute() {
            true => program.is_file().then_some(program),
            false => find_tool(program.as_str()),
        };
        Ok(programs.into_iter().filter_map(find).unique().collect())
    }

    /// The first candidate that nvcc's headers accept. If they accept none, it is the first of all,
    /// so that a build fails with nvcc's own words. `folder` is for temporary files.
    pub fn host_compiler(
        &self,
        candidates: &[Utf8PathBuf],
        folder: &Utf8Path,
    ) -> Result<Option<HostCompiler>> {
        let mut chosen = candidates.first();
        if candidates.len() > 1 {
            let mut executor = self.prepare(folder)?;
            executor.write(&Source { name: "empty.cu".into(), text: String::new() })?;
            for candidate in candidates {
                let trial = self.compiler(candidate, HERE.into()).command(&["-c", "empty.cu"]);
                if executor.execute(&[trial])?.is_ok() {
                    chosen = Some(candidate);
                    break;
                }
            }
        }
        chosen.map(|path| HostCompiler::at(path)).transpose()
    }

    /// Builds into the empty folder `out`, and returns the files that were read. The inner error is
    /// what nvcc said when it refused.
    pub fn build(
        &self,
        host: &HostCompiler,
        recipe: &Recipe,
        sources: Option<&SourceFolder>,
        targets: &[Arch],
        out: &Utf8Path,
    ) -> Result<Result<Inputs, String>> {
        let mut executor = self.prepare(out)?;
        // nvcc passes paths through a shell, so `out` goes by a name that needs no quoting.
        let handle = fs_err::File::open(out)?;
        let by_handle = format!("/proc/{}/fd/{}", std::process::id(), handle.as_raw_fd());
        let here = Utf8Path::new(if sources.is_some() { by_handle.as_str() } else { HERE });

        let mut located = recipe.clone();
        let mut written = sources.iter().flat_map(|sources| &sources.written);
        for source in located.sources.iter_mut().chain(&mut located.library) {
            match written.next() {
                Some(Some(path)) => source.name.clone_from(path),
                Some(None) => {
                    executor.write(source).map(|()| source.name = here.join(&source.name).into())?
                }
                None => executor.write(source)?,
            }
        }
        // warpcheck's own headers come last, so that they hide none of the user's.
        located.flags.extend(sources.map(|_| format!("-I{here}")));
        let mut compiler = self.compiler(&host.path, here);
        if host.has_static_runtime {
            compiler.argv.push("-Xcompiler=-static-libstdc++,-static-libgcc".into());
        }
        compiler.argv.push(LINKER_TRACE.into());
        compiler.env.insert(RULES_VARIABLE.into(), here.join(RULES).into());

        let folder = sources.map_or(out, |sources| &sources.path);
        let trace = match Local(folder).execute(&compiler.commands(&located, targets, here))? {
            Ok(trace) => trace,
            Err(refusal) => {
                let is_traced = |line: &&str| line.starts_with('/') && !line.contains(": ");
                return Ok(Err(refusal.lines().filter(|line| !is_traced(line)).join("\n")));
            }
        };
        let Ok(rules) = fs_err::read(out.join(RULES)) else {
            return Err(Error::input(
                "the host compiler does not list the files that it reads; use g++",
            ));
        };
        let names = located.files().map(|source| source.name.clone()).chain(located.flags.clone());
        let (arguments, rules) = (&names.collect_vec(), &String::from_utf8_lossy(&rules));
        let mut inputs = Inputs::default();
        inputs.add(&Account { folder, arguments, rules, trace: &trace });
        // The recipe and the toolkit's own key stand for all that is in `out` or reached through it.
        let known = [here, out].into_iter().chain(self.cached_in.iter().map(AsRef::as_ref));
        let known = known.collect_vec();
        let is_known = |path: &Utf8Path| known.iter().any(|root| path.starts_with(root));
        let mut inputs = inputs.keep(|path| (!is_known(&path)).then_some(path));
        inputs.search_beside_sources(folder);
        Ok(Ok(inputs))
    }

    /// The tools for a project's build in `folder`. Those in the cache are reached through links,
    /// because the cache's own path may need quotes.
    pub fn toolchain(
        &self,
        host: &HostCompiler,
        packages: Option<&Utf8Path>,
        folder: &Utf8Path,
    ) -> Result<Toolchain> {
        self.prepare(folder)?;
        let link = folder.join(".packages");
        packages.iter().try_for_each(|packages| fs_err::os::unix::fs::symlink(packages, &link))?;
        let Compiler { argv, mut env } = self.compiler(&host.path, folder);
        // Build tools keep their settings and downloads there.
        env.extend(std::env::var("HOME").ok().map(|home| ("HOME".into(), home)));
        Ok(Toolchain {
            nvcc: (&argv[0]).into(),
            host_compiler: (&argv[2]).into(),
            runtime: host.own_runtime()?,
            packages: packages.map(|_| link),
            is_behind_link: !self.cached_in.is_empty(),
            is_cached: true,
            env,
        })
    }

    fn prepare<'a>(&self, folder: &'a Utf8Path) -> Result<Local<'a>> {
        for (root, link) in self.cached_in.iter().zip(COMPILER_LINKS) {
            fs_err::os::unix::fs::symlink(root, folder.join(link))?;
        }
        fs_err::create_dir(folder.join(TEMPORARY))?;
        Ok(Local(folder))
    }

    /// `here` is a name for the folder that [`Self::prepare`] has made ready.
    fn compiler(&self, host_compiler: &Utf8Path, here: &Utf8Path) -> Compiler {
        let by_link = |path: &Utf8Path| {
            let linked =
                self.cached_in.iter().zip(COMPILER_LINKS).find_map(|(root, link)| {
                    Some(here.join(link).join(path.strip_prefix(root).ok()?))
                });
            linked.unwrap_or_else(|| path.to_owned())
        };
        let Compiler { mut argv, mut env } = bare(&by_link(&self.path));
        argv.extend(["-ccbin".into(), by_link(host_compiler).into()]);
        env.insert("TMPDIR".into(), here.join(TEMPORARY).into());
        if self.cached_in.iter().any(|root| host_compiler.starts_with(root)) {
            argv.push("-Xcompiler=-no-canonical-prefixes,-fno-canonical-system-headers".into());
            env.remove("LD_LIBRARY_PATH");
        }
        Compiler { argv, env }
    }
}

impl HostCompiler {
    /// The folder of its libstdc++, unless that is the one that the system's loader finds.
    fn own_runtime(&self) -> Result<Option<Utf8PathBuf>> {
        const RUNTIME: &str = "libstdc++.so.6";
        // A conda environment has a newer one than its compiler's, which its other packages need.
        let of_conda = self.path.with_file_name("../lib").join(RUNTIME);
        let library = if self.path.as_str().contains("-conda-") && of_conda.exists() {
            of_conda
        } else {
            let option = format!("-print-file-name={RUNTIME}");
            bare(&self.path).ask(&mut Local("/".into()), &option)?.trim().into()
        };
        let real = |path: &Utf8Path| path.canonicalize_utf8().ok();
        let usual = Loader::of_host().find(RUNTIME).and_then(|path| real(&path));
        let is_own = library.is_absolute() && real(&library) != usual;
        Ok(library.parent().filter(|_| is_own).and_then(real))
    }

    fn at(path: &Utf8Path) -> Result<Self> {
        let ask = |option| bare(path).ask(&mut Local("/".into()), option);
        Ok(Self {
            path: path.to_owned(),
            name: format!("g++ {}", ask("-dumpfullversion")?.trim()),
            // g++ repeats the bare name of a file that it does not have.
            has_static_runtime: ask("-print-file-name=libstdc++.a")?.starts_with('/'),
        })
    }
}

/// Variables such as `NVCC_APPEND_FLAGS` are dropped, because the cache's key does not know of
/// them. A compiler that a module system provides needs `LD_LIBRARY_PATH` to find its libraries.
fn bare(program: &Utf8Path) -> Compiler {
    let inherited = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
    let mut env = BTreeMap::from([("PATH".to_owned(), "/usr/bin:/bin".to_owned())]);
    env.extend(["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(inherited));
    Compiler { argv: vec![program.to_string()], env }
}
