//! Runs a project's own build command, in a copy of the project and with the stack's toolkit.

use std::collections::BTreeMap;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::probe::find_tool;
use warpcheck_core::progress;
use warpcheck_core::project::{Listing, Omitted, full_paths};
use warpcheck_core::support::{Error, Result, files, shell_line, variable};
use warpcheck_session::scenario::{ProjectBuild, Source};

use super::inputs::{Account, paths_in};
use super::watch::{self, Pass, WATCH_COMMAND};
use super::{Command, Executor, Inputs, Local, excerpt, opened};

/// In the executor's folder: the copy that is built in.
pub const BUILT: &str = "project";

/// In a copy of the sources: present if their build is for a bundle.
pub const FOR_BUNDLE: &str = ".warpcheck-for-bundle";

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
    /// Whether the compilers are reached through a link, whose target they must not write down.
    pub is_behind_link: bool,
    /// Whether the build is to be kept, so that all that it reads must be known.
    pub is_cached: bool,
}

/// A build that failed, with the lines in which its tools say why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedBuild {
    pub output: String,
    pub builds_without_device_debug: bool,
    /// A project's whole log, on the machine that warpcheck runs on.
    #[serde(skip)]
    pub log: Option<Utf8PathBuf>,
}

pub struct ProjectJob<'a> {
    pub build: &'a ProjectBuild,
    pub toolchain: Toolchain,
    pub targets: &'a [Arch],
    /// The project's files on this machine, and as the executor sees them.
    pub sources: (&'a Utf8Path, &'a Utf8Path),
    /// The folder that the sources are a copy of, if this machine has it.
    pub original: Option<&'a Utf8Path>,
    /// The command that starts warpcheck where the executor runs.
    pub warpcheck: Vec<String>,
    /// Where to keep the log if the build fails.
    pub log: Utf8PathBuf,
}

impl ProjectJob<'_> {
    /// Builds into [`BUILT`], and returns whether the toolkit compiled anything.
    pub fn run(&self, executor: &mut impl Executor) -> Result<Result<bool, FailedBuild>> {
        let products = earlier_products(self.sources.0)?;
        let files = [
            ("project.sh", include_str!("project.sh")),
            ("wrapper.sh", include_str!("wrapper.sh")),
            ("git.sh", include_str!("git.sh")),
            ("opened.c", include_str!("opened.c")),
            ("products", &products),
        ];
        for (name, text) in files {
            executor.write(&Source { name: name.into(), text: text.into() })?;
        }
        let Pass { result, report } =
            watch::build_watched(Omitted::listed_in(self.sources.0)?, |placeholders| {
                self.attempt(executor, self.build.device_debug, placeholders)
            })?;
        let refusal = (!report.read.is_empty())
            .then(|| Omitted::refusal("the build", &report.read, "build.sources"));
        if result.is_ok() {
            if let Some(refusal) = refusal {
                return Err(Error::input(refusal));
            }
            return Ok(Ok(executor.read("toolkit-was-used")?.is_some()));
        }
        let log = executor.read("log")?.unwrap_or_default();
        files::replace(&self.log, &log)?;
        progress::notice(format_args!("A build failed. Its whole log is {}", self.log));
        let built_in = executor.read("built-in")?.unwrap_or_default();
        let output = excerpt::of_log(&log).replace(built_in.trim_end(), "");
        let output = refusal.into_iter().chain([output]).join("\n");
        let builds_without_device_debug =
            self.build.device_debug && self.attempt(executor, false, &[])?.result.is_ok();
        Ok(Err(FailedBuild { output, builds_without_device_debug, log: Some(self.log.clone()) }))
    }

    /// What a build in this machine's `folder` read outside that folder and outside the `cache`.
    pub fn inputs(folder: &Utf8Path, cache: &Utf8Path) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for entry in folder.join("read").read_dir_utf8()? {
            let path = entry?.into_path();
            if path.extension().is_some() {
                continue;
            }
            let read = |part: &str| Local(folder).read(path.with_extension(part).as_str());
            let [call, rules, trace] = [read("")?, read("rules")?, read("trace")?];
            let [call, rules, trace] = &[call, rules, trace].map(Option::unwrap_or_default);
            let mut lines = call.lines().map(str::to_owned);
            let start = Utf8PathBuf::from(lines.next().unwrap_or_default());
            inputs.add(&Account { folder: &start, arguments: &lines.collect_vec(), rules, trace });
        }
        let cache = cache.canonicalize_utf8()?;
        Ok(inputs.keep(|path| lasting_name(path, [folder, &cache])))
    }

    /// The same for the build's other processes, such as scripts and generators.
    pub fn inputs_of_scripts(folder: &Utf8Path, cache: &Utf8Path) -> Result<Inputs> {
        let own = [folder, &cache.canonicalize_utf8()?];
        let notes = fs_err::read(folder.join("opened"))?;
        let inputs = opened::inputs(&notes, |path| lasting_name(path.to_owned(), own).is_some());
        Ok(inputs.keep(|path| lasting_name(path, own)))
    }

    fn attempt(
        &self,
        executor: &mut impl Executor,
        device_debug: bool,
        placeholders: &[Omitted],
    ) -> Result<Pass<String, String>> {
        let request = watch::Request {
            command: self.build.command.get_ref().clone(),
            placeholders: placeholders.to_vec(),
            originals: self.original.map(full_paths).unwrap_or_default(),
        };
        let text = serde_json::to_string(&request).expect("a request is plain data");
        executor.write(&Source { name: watch::REQUEST.into(), text })?;
        let Toolchain { nvcc, host_compiler, runtime, packages, .. } = &self.toolchain;
        let text = |path: &Option<Utf8PathBuf>| path.iter().join("");
        let c_compiler = host_compiler.file_name().unwrap_or_default().replace("g++", "gcc");
        let is_for_bundle = self.sources.0.join(FOR_BUNDLE).exists();
        let settings = [
            ("nvcc", nvcc.to_string()),
            ("cxx", host_compiler.to_string()),
            ("cc", host_compiler.with_file_name(c_compiler).into()),
            ("runtime", text(runtime)),
            ("packages", text(packages)),
            ("sources", self.sources.1.to_string()),
            ("watch", format!("{} {WATCH_COMMAND}", shell_line(&self.warpcheck))),
            ("original", text(&self.original.and_then(|it| it.canonicalize_utf8().ok()))),
            ("is_behind_link", if self.toolchain.is_behind_link { "yes" } else { "" }.into()),
            ("is_for_bundle", if is_for_bundle { "yes" } else { "" }.into()),
            ("is_cached", if self.toolchain.is_cached { "yes" } else { "" }.into()),
            ("flags", shell_line(&self.build.flags)),
            ("architectures", self.targets.iter().map(|arch| arch.0).join(" ")),
            ("device_debug", if device_debug { "yes" } else { "" }.into()),
            ("jobs", std::thread::available_parallelism().map_or(1, usize::from).to_string()),
        ];
        let lines = settings.map(|(name, value)| format!("{name}={}\n", shell_line([value])));
        executor.write(&Source { name: "settings.sh".into(), text: lines.concat() })?;
        let argv = ["/bin/sh", "./project.sh"].map(String::from).into();
        let result = executor.execute(&[Command { argv, env: self.toolchain.env.clone() }])?;
        let report =
            executor.read(watch::REPORT)?.and_then(|json| serde_json::from_str(&json).ok());
        let Some(report) = report else {
            let what =
                format!("cannot prepare a project's build\n{}", result.unwrap_or_else(|it| it));
            return Err(Error::trouble(
                what,
                "Check that nvcc, g++ and the usual tools run there.",
            ));
        };
        Ok(Pass { result, report })
    }
}

/// The name by which a later run finds `path`, unless it lies in one of warpcheck's `own` folders.
fn lasting_name(path: Utf8PathBuf, own: [&Utf8Path; 2]) -> Option<Utf8PathBuf> {
    let is_own = |path: &Utf8Path| own.iter().any(|folder| path.starts_with(folder));
    match path.canonicalize_utf8() {
        Ok(real) if is_own(&real) => None,
        // The build's folder goes, with its links to an installed toolkit.
        Ok(real) if is_own(&path) => Some(real),
        _ => (!is_own(&path)).then_some(path),
    }
}

/// The files of this machine that a build command names: by a full path, or as programs on `PATH`.
/// No compiler lists these, though they shape the build.
pub fn named_by_command(command: &str) -> Vec<Utf8PathBuf> {
    /// These are started by other tools, so a command seldom names them.
    const USUAL_TOOLS: [&str; 4] = ["make", "ninja", "pkg-config", "python3"];
    let words = shlex::Shlex::new(command).collect_vec();
    let with_previous = [String::new()].into_iter().chain(words.clone()).zip(words);
    let is_output = |(previous, word): &(String, String)| {
        previous.ends_with('>') || previous == "tee" || word.contains('>')
    };
    let read = with_previous.filter(|pair| !is_output(pair)).map(|(_, word)| word);
    let names = read.flat_map(|word| paths_in(word.trim_matches(['(', ')', ';', '<'])));
    let find = |name: String| match name.split_once('/') {
        None => find_tool(&name),
        Some(("", _)) => Some(Utf8PathBuf::from(name)),
        Some(("~" | "$HOME" | "${HOME}", rest)) => {
            Some(Utf8PathBuf::from(variable("HOME")?).join(rest))
        }
        Some(_) => None,
    };
    let files = names.chain(USUAL_TOOLS.map(String::from)).filter_map(find);
    files.filter(|file| file.is_file()).unique().collect()
}

/// The files among the sources that a compiler made, one on each line.
fn earlier_products(sources: &Utf8Path) -> Result<String> {
    let mut lines = String::new();
    for (file, source) in Listing::of_all(sources)?.files() {
        let mut start = Vec::new();
        fs_err::File::open(source)?.take(7).read_to_end(&mut start)?;
        let is_device_code = matches!(file.extension(), Some("ptx" | "fatbin"));
        if is_device_code || start.starts_with(b"\x7fELF") || start == b"!<arch>" {
            lines += &format!("{file}\n");
        }
    }
    Ok(lines)
}
