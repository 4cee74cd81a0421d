//! A scenario's program, resolved once for its stack. The launch, the facts and the fingerprint read
//! it, and none of them asks whether it was a kernel, a prebuilt program or a project.

use camino::Utf8PathBuf;
use itertools::chain;
use warpcheck_core::model::{Facts, StackKey};
use warpcheck_core::support::digest;
use warpcheck_provision::provision::{Origin, OwnLibraries, Program, Tree};
use warpcheck_session::scenario::{OwnCode, ProjectBuild, Recipe};
use warpcheck_session::stops::StopSet;

#[derive(Clone)]
pub struct PreparedProgram {
    pub files: Files,
    /// The program or the script, relative to its files.
    pub entry: Utf8PathBuf,
    /// Its own libraries, relative to its files.
    pub libraries: OwnLibraries,
    /// Whether the loader searches the top of its files, before the scenario's own folders.
    pub searches_top: bool,
    /// Absent if it starts in an empty folder.
    pub working_copy: Option<WorkingCopy>,
    /// The toolkit that built it. It is absent until the sandbox has built it.
    pub origin: Option<Origin>,
    pub host_compiler: Option<String>,
    /// The folder, gone by now, in which its debug information places the sources.
    pub built_in: Option<Utf8PathBuf>,
    /// A digest of all that it is made from and is given to read.
    pub digest: String,
    /// The same for the user's files alone, beside the scenario's. It is equal for every toolkit.
    pub users_digest: Option<String>,
}

#[derive(Clone)]
pub enum Files {
    Ready(Tree),
    /// The sandbox's own toolkit has to build them.
    Unbuilt(Box<SandboxBuild>),
    /// It has none, since all that a session needs is in its stored stops.
    Stored,
}

#[derive(Clone)]
pub enum SandboxBuild {
    Recipe(Recipe),
    Project { sources: Tree, build: ProjectBuild, own: Box<OwnCode> },
}

/// What a program needs that starts in a copy of its files.
#[derive(Clone)]
pub struct WorkingCopy {
    pub own: OwnCode,
    /// The files that the scenario names for the program to read.
    pub inputs: Tree,
    /// The environment of a script, unless it runs on the sandbox's Python.
    pub python: Option<Tree>,
}

impl PreparedProgram {
    pub fn built(program: Program, entry: impl Into<Utf8PathBuf>) -> Self {
        let Program { tree, origin, host_compiler, inputs, own_files, built_in } = program;
        // nvcc's output differs from build to build, so its inputs count where they are known.
        let digest = inputs.unwrap_or(tree.digest.clone());
        Self {
            origin: Some(origin),
            host_compiler: Some(host_compiler),
            built_in,
            users_digest: own_files,
            ..Self::new(Files::Ready(tree), entry.into(), digest)
        }
    }

    /// Files that no toolkit builds.
    pub fn copied(tree: Tree, entry: impl Into<Utf8PathBuf>) -> Self {
        let digest = tree.digest.clone();
        Self {
            origin: Some(Origin { version: None, source: Facts::PREBUILT.into() }),
            users_digest: Some(tree.revision().to_owned()),
            ..Self::new(Files::Ready(tree), entry.into(), digest)
        }
    }

    pub fn unbuilt(build: SandboxBuild, entry: impl Into<Utf8PathBuf>) -> Self {
        let (digest, users_digest) = match &build {
            SandboxBuild::Recipe(recipe) => (digest::of_value(recipe), None),
            SandboxBuild::Project { sources, build, .. } => {
                (digest::of_value(&(&sources.digest, build)), Some(sources.revision().to_owned()))
            }
        };
        Self { users_digest, ..Self::new(Files::Unbuilt(build.into()), entry.into(), digest) }
    }

    /// The program as the stops of `scenario` in `set` hold it.
    pub fn stored(set: &StopSet, scenario: &str) -> Self {
        let saved_with = set.origin_of(scenario).and_then(|it| it.toolkit_version.as_ref());
        let version = saved_with.and_then(|version| version.parse().ok());
        Self {
            origin: Some(Origin { version, source: "stored stops".into() }),
            users_digest: Some(StackKey::STORED.into()),
            ..Self::new(Files::Stored, Utf8PathBuf::new(), set.digest.clone())
        }
    }

    fn new(files: Files, entry: Utf8PathBuf, digest: String) -> Self {
        Self {
            files,
            entry,
            libraries: OwnLibraries::default(),
            searches_top: false,
            working_copy: None,
            origin: None,
            host_compiler: None,
            built_in: None,
            digest,
            users_digest: None,
        }
    }

    /// Adds the libraries that the entry's run path leads to.
    pub fn with_linked_libraries(self) -> Self {
        let libraries = self.tree().map(|tree| OwnLibraries::of(&tree.root, &self.entry));
        Self { libraries: libraries.unwrap_or_default(), ..self }
    }

    pub fn starting_in(self, copy: WorkingCopy) -> Self {
        let python = copy.python.as_ref().map(|python| &python.digest);
        Self {
            digest: digest::of_value(&(&self.digest, &copy.inputs.digest, python)),
            users_digest: Some(digest::of_value(&(
                &self.users_digest,
                copy.inputs.revision(),
                python,
            ))),
            working_copy: Some(copy),
            ..self
        }
    }

    /// The tree of the program, or of the sources that the sandbox builds it from.
    pub fn tree(&self) -> Option<&Tree> {
        match &self.files {
            Files::Ready(tree) => Some(tree),
            Files::Stored => None,
            Files::Unbuilt(build) => match &**build {
                SandboxBuild::Recipe(_) => None,
                SandboxBuild::Project { sources, .. } => Some(sources),
            },
        }
    }

    /// The tree, if it is a copy of a folder of the user's. A recipe's holds only loose files.
    pub fn users_tree(&self) -> Option<&Tree> {
        self.tree().filter(|_| self.searches_top || self.working_copy.is_some())
    }

    /// All that a sandbox must mount for it.
    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        let given = self.working_copy.iter().flat_map(|copy| chain([&copy.inputs], &copy.python));
        chain(self.tree(), given)
    }

    pub fn is_built_in_sandbox(&self) -> bool {
        matches!(self.files, Files::Unbuilt(_))
    }
}
