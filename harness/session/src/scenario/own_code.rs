//! A scenario about a user's project: the folder, its build, and the program or script to debug.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::{Arc, Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use regex::Regex;
use serde::Serialize;
use toml::Spanned;
use warpcheck_core::project::{Listing, Scope, full_paths};
use warpcheck_core::support::{Document, Error, Result, files, project_files};

use super::file::ScenarioFile;
use super::load::Scrutiny;
use super::markers;
use super::{Recipe, Source};

/// The files in which markers are looked for.
const SOURCE_EXTENSIONS: &str = "c cc cpp cu cuh cxx c++ h hh hpp hxx inc inl ipp py tcc tpp";

#[derive(Clone, Debug)]
pub struct OwnCode {
    /// The folder that is built in and run in. Only copies of it are written to.
    pub folder: Utf8PathBuf,
    /// The full paths by which this machine knows the folder.
    pub full_paths: Vec<String>,
    pub build: Option<ProjectBuild>,
    /// The program or the script, relative to the folder.
    pub entry: Spanned<Utf8PathBuf>,
    /// Where the program starts, relative to the folder.
    pub working_folder: Option<Spanned<Utf8PathBuf>>,
    /// Absent for a program.
    pub interpreter: Option<Interpreter>,
    /// Files and folders that the program needs, and that must exist.
    pub inputs: Vec<Spanned<Utf8PathBuf>>,
    /// The scenario is unsupported where the sandbox's python3 lacks one of these.
    pub modules: Vec<String>,
    /// The files of a built-in scenario, which take the place of the folder.
    pub embedded: Vec<Source>,
    /// Each word of the arguments and variables, since it may name a file.
    words: Vec<Word>,
}

#[derive(Clone, Debug)]
struct Word {
    /// What it names if it is a path, relative to the project.
    path: Spanned<Utf8PathBuf>,
    has_slash: bool,
    is_argument: bool,
}

#[derive(Clone, Debug)]
pub enum Interpreter {
    /// The sandbox's python3.
    Sandbox,
    /// The Python of an environment, which goes into the sandbox.
    Own(Spanned<Utf8PathBuf>),
}

/// All that a scenario says about its project's build. Scenarios that agree on it share the build.
#[derive(Clone, Debug, Serialize)]
pub struct ProjectBuild {
    pub command: Spanned<String>,
    /// Names of conda packages, each perhaps with a version.
    pub packages: Vec<Spanned<String>>,
    /// Files and folders that the build needs although they are ignored.
    pub sources: Vec<Spanned<Utf8PathBuf>>,
    /// Arguments that every run of nvcc gets.
    pub flags: Vec<String>,
    pub device_debug: bool,
}

impl OwnCode {
    /// `None` if the scenario has no project.
    pub(super) fn read(
        file: &ScenarioFile,
        document: &Document,
        scrutiny: Scrutiny,
    ) -> Result<Option<Self>> {
        let refuse = |span, why: &str| Err(document.error(span, why));
        let build = &file.build;
        if let (Some(python), None) = (&file.python, &file.script) {
            return refuse(python.span(), "`python` needs `script`");
        }
        if !file.needs.modules.is_empty() && (file.script.is_none() || file.python.is_some()) {
            return refuse(0..0, "`needs.modules` goes with a `script` that names no `python`");
        }
        if let (Some(package), None) = (build.packages.first(), &build.command) {
            return refuse(package.span(), "`build.packages` needs `build.command`");
        }
        let mut keys =
            chain!(&file.project, &file.script, &build.command, &file.inputs, &file.working_folder);
        let Some(first) = keys.next().map(Spanned::span) else { return Ok(None) };
        let compiles = build.optimised || !build.flags.is_empty() || !build.sources.is_empty();
        if file.kernel.is_some() || file.folder.is_some() || build.library.is_some() {
            return refuse(
                first,
                "`kernel`, `folder` and `build.library` do not go with a project",
            );
        } else if build.ptx_only || compiles && build.command.is_none() {
            let why = "a project's `build` has `command`, and may have `packages`, `sources`, \
                       `flags` and `optimised`";
            return refuse(first, why);
        }
        let Ok(entry) = chain(&file.program, &file.script).exactly_one() else {
            return refuse(first, "a project needs either `program` or `script`");
        };
        if scrutiny == Scrutiny::Full
            && let Some(bad) = build.packages.iter().find(|it| !is_package(it.get_ref()))
        {
            return refuse(bad.span(), "a package is a name such as `cmake` or `cmake >=3.28`");
        }

        let within = |written: &Spanned<String>| {
            let path = project_files::inside(written.get_ref());
            let path = path.ok_or_else(|| leads_out(document, written.span(), written.get_ref()));
            path.map(|path| Spanned::new(written.span(), path))
        };
        let all_within = |list: &[Spanned<String>]| list.iter().map(within).collect::<Result<_>>();
        let base = Utf8Path::new(&document.name).parent().filter(|it| *it != "");
        let project = file.project.as_ref().map_or("", |it| it.get_ref());
        let folder: Utf8PathBuf = base.unwrap_or(".".into()).join(project).components().collect();
        let python =
            file.python.as_ref().map(|it| Spanned::new(it.span(), folder.join(it.get_ref())));
        let optimising = Recipe::optimising_flags(build.optimised);
        let sources = all_within(&build.sources)?;
        let working_folder = file.working_folder.as_ref().map(within).transpose()?;
        let start = working_folder.as_ref().map(|it| it.get_ref().clone()).unwrap_or_default();
        let full_paths = full_paths(&folder);
        Ok(Some(Self {
            working_folder,
            build: build.command.clone().map(|command| ProjectBuild {
                command,
                packages: build.packages.iter().cloned().sorted().dedup().collect(),
                sources,
                flags: optimising.chain(build.flags.clone()).collect(),
                device_debug: !build.optimised,
            }),
            entry: within(entry)?,
            interpreter: file
                .script
                .as_ref()
                .map(|_| python.map_or(Interpreter::Sandbox, Interpreter::Own)),
            inputs: all_within(&file.inputs)?,
            words: chain(
                file.args.iter().flat_map(|it| words_of(it, &start, &full_paths, true)),
                file.env.values().flat_map(|it| words_of(it, &start, &full_paths, false)),
            )
            .collect(),
            modules: file.needs.modules.clone(),
            embedded: Vec::new(),
            full_paths,
            folder,
        }))
    }

    pub(super) fn embed(&mut self, files: Vec<Source>) {
        (self.embedded, self.words, self.full_paths) = (files, Vec::new(), Vec::new());
    }

    /// Reads every source of the project, one at a time.
    pub fn visit_sources(&self, mut visit: impl FnMut(&Source)) -> Result<()> {
        if !self.embedded.is_empty() {
            self.embedded.iter().for_each(visit);
            return Ok(());
        }
        for (path, file) in source_files(&self.folder)? {
            visit(&Source { name: path.into(), text: files::read_text(&file)? });
        }
        Ok(())
    }

    /// Refuses paths that do not exist here. A scenario from a bundle needs none of them.
    pub fn check_paths(&self, document: &Document) -> Result<()> {
        if !self.embedded.is_empty() {
            return Ok(());
        }
        let built_from = self.build.iter().flat_map(|build| &build.sources);
        let entry = self.build.is_none().then_some(&self.entry);
        let mut needed = chain!(entry, &self.inputs, built_from);
        if !self.folder.is_dir() {
            let key = document.text.to_lowercase().find("\nproject").map_or(0, |at| at + 1);
            return Err(document.error(key..key, format_args!("{} is no folder", self.folder)));
        }
        if let Some(path) = needed.find(|path| !self.folder.join(path.get_ref()).exists()) {
            let why = format!("there is no {} in the project {}", path.get_ref(), self.folder);
            return Err(document.error(path.span(), why));
        }
        let escapes = |word: &&Spanned<Utf8PathBuf>| {
            project_files::inside(word.get_ref().as_str()).is_none()
                && self.folder.join(word.get_ref()).exists()
        };
        if let Some(word) = self.words.iter().map(|word| &word.path).find(escapes) {
            return Err(leads_out(document, word.span(), word.get_ref().as_str()));
        }
        match &self.interpreter {
            Some(Interpreter::Own(python)) if !python.get_ref().is_file() => {
                let why = format!("there is no interpreter {}", python.get_ref());
                Err(document.error(python.span(), why))
            }
            _ => Ok(()),
        }
    }

    /// The files and folders of the project that the scenario names for its program to read. A word
    /// such as `private` may equal a folder's name by chance, so it is no reason to send that away.
    pub fn named_inputs(&self, is_for_bundle: bool) -> Vec<Utf8PathBuf> {
        let named = |word: &Word| {
            let path = project_files::inside(word.path.get_ref().as_str())?;
            let found = self.folder.join(&path).metadata().ok().filter(|_| path != "")?;
            let has_dot = path.file_name().is_some_and(|name| name.contains('.'));
            let is_meant = word.has_slash || found.is_file() && (word.is_argument || has_dot);
            (is_meant || !is_for_bundle).then_some(path)
        };
        let inputs = self.inputs.iter().map(|path| path.get_ref().clone());
        inputs.chain(self.words.iter().filter_map(named)).collect()
    }
}

fn leads_out(document: &Document, span: Range<usize>, path: &str) -> Error {
    let why = format!("`{path}` leads out of the project; set `project` to a folder that holds it");
    document.error(span, why)
}

/// Whether `text` is a conda package's name, perhaps with a version and a build. A channel or an
/// address is refused, because the lock file could not pin it.
fn is_package(text: &str) -> bool {
    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
        let version = r"(?:(?:[<>]=?|[=!~]?=)\s*)?[\w*][\w.*+!]*";
        let versions = format!(r"{version}(?:\s*[,|]\s*{version})*");
        Regex::new(&format!(r"^\w[\w.-]*(?:\s*{versions}(?:(?:\s+|=)[\w.*+]+)?)?\s*$"))
            .expect("the pattern is constant")
    });
    PACKAGE.is_match(text)
}

/// An argument such as `--mesh=data/a.obj` names a file too.
fn words_of(
    text: &Spanned<String>,
    start: &Utf8Path,
    full_paths: &[String],
    is_argument: bool,
) -> Vec<Word> {
    let words = text.get_ref().split([':', '=', ',']).chain([text.get_ref().as_str()]);
    let in_project = |word: &Utf8Path| {
        if word.is_relative() {
            return Some(start.join(word));
        }
        let inner = full_paths.iter().find_map(|project| word.strip_prefix(project).ok())?;
        project_files::inside(inner.as_str())
    };
    let word = |word: &str| {
        let path = Spanned::new(text.span(), in_project(word.into())?);
        Some(Word { path, has_slash: word.contains('/'), is_argument })
    };
    words.filter(|word| !word.is_empty()).unique().filter_map(word).collect()
}

/// Each source of a project: its path in the project, and where it is read from.
fn source_files(folder: &Utf8Path) -> Result<Vec<(Utf8PathBuf, Utf8PathBuf)>> {
    let extensions = SOURCE_EXTENSIONS.split(' ').collect_vec();
    let is_source = |path: &Utf8Path| {
        let extension = path.extension().unwrap_or_default();
        extensions.iter().any(|it| it.eq_ignore_ascii_case(extension))
    };
    let mut sources = Vec::new();
    let listing = Listing::of(folder, &Scope { is_for_build: true, ..Scope::default() })?;
    for (path, file) in listing.files().filter(|(path, _)| is_source(path)) {
        // A file past the limit for a text is generated, and is not the user's own code.
        if fs_err::metadata(file).map_err(Error::input_from)?.len() <= files::TEXT_LIMIT {
            sources.push((path.to_owned(), file.to_owned()));
        }
    }
    Ok(sources)
}

/// The sources of a project, named by their paths in it. Those that hold no marker have no text. A
/// project is read once, however many scenarios it has.
pub(super) fn marked_sources(folder: &Utf8Path) -> Result<Arc<Vec<Source>>> {
    static READ: Mutex<BTreeMap<Utf8PathBuf, Arc<Vec<Source>>>> = Mutex::new(BTreeMap::new());
    let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = read.get(folder) {
        return Ok(Arc::clone(known));
    }
    let mut marked = Vec::new();
    for (path, file) in &source_files(folder)? {
        let bytes = fs_err::read(file).map_err(Error::input_from)?;
        let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let is_marked = is_utf16 || markers::starts(&bytes).next().is_some();
        let text = if is_marked { files::read_text(file)? } else { String::new() };
        marked.push(Source { name: path.to_string(), text });
    }
    Ok(Arc::clone(read.entry(folder.to_owned()).or_insert(marked.into())))
}
