//! Gets a user's project ready for a stack, and says how its program is launched there.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use warpcheck_core::binary::Arch;
use warpcheck_core::config::{Labelled, ToolkitSpec};
use warpcheck_core::model::Outcome;
use warpcheck_core::project::Omitted;
use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_core::support::{Error, Result, digest, shell_line, variable};
use warpcheck_provision::provision::{
    CONDA_META, INTERPRETER, OwnLibraries, Program, ProvisionError, ProvisionResult, Provisioner,
    Unavailable,
};
use warpcheck_provision::sandbox::{Mount, Sandbox};
use warpcheck_session::agent::{Change, PROJECT, Spawn};
use warpcheck_session::scenario::{Interpreter, OwnCode, ProjectBuild, Scenario, Target};
use warpcheck_session::session::Launch;
use warpcheck_verdict::plan::Excluded;

use crate::stack::launch::add_libraries;
use crate::stack::not_run::NotRun;
use crate::stack::program::{Files, PreparedProgram, SandboxBuild, WorkingCopy};

const PYTHON_TIME: Duration = Duration::from_secs(300);

/// The python3 that a sandbox has.
#[derive(Clone)]
pub struct SandboxPython {
    pub digest: String,
    pub path: Utf8PathBuf,
}

/// With no `toolkit`, the project is left for the sandbox to build.
pub fn prepare(
    provisioner: &Provisioner,
    scenario: &Scenario,
    own: &OwnCode,
    toolkit: Option<(&Labelled<ToolkitSpec>, &[Arch])>,
) -> Result<PreparedProgram, NotRun> {
    let entry = own.entry.get_ref();
    let sources = || NotRun::unless_provided(provisioner.project(own), false);
    let mut program = match (&own.build, toolkit) {
        (None, _) => PreparedProgram::copied(sources()?, entry),
        (Some(build), None) => {
            let (sources, build, own) = (sources()?, build.clone(), own.clone().into());
            PreparedProgram::unbuilt(SandboxBuild::Project { sources, build, own }, entry)
        }
        (Some(build), Some((toolkit, archs))) => {
            let built = provisioner.built_project(toolkit, own, build, archs);
            let built = NotRun::unless_provided(built, toolkit.spec == ToolkitSpec::Host)?;
            check_build(scenario, own, &built)?;
            PreparedProgram::built(built, entry)
        }
    };
    if let (Some(start), Files::Ready(tree)) = (&own.working_folder, &program.files)
        && !tree.root.join(start.get_ref()).is_dir()
    {
        let why = format!("the project's copy has no folder {start}");
        return Err(scenario.files.document.error(start.span(), why).into());
    }
    if let Files::Ready(tree) = &mut program.files {
        tree.copies = provisioner.cache().copies_folder(tree);
    }
    let python = match &own.interpreter {
        Some(Interpreter::Own(python)) => {
            let environment = provisioner.python(python.get_ref(), &own.folder);
            Some(at_line(scenario, python.span(), environment)?)
        }
        _ => None,
    };
    let inputs = NotRun::unless_provided(provisioner.inputs(&scenario.name, own), false)?;
    let copy = WorkingCopy { own: own.clone(), inputs, python };
    Ok(program.with_linked_libraries().starting_in(copy))
}

impl WorkingCopy {
    /// Completes the launch of a `program` that lies in the sandbox's `folder`.
    pub fn complete(
        &self,
        launch: &mut Launch,
        program: &PreparedProgram,
        folder: &Utf8Path,
        sandbox: &mut Sandbox,
    ) -> Result<()> {
        let own = &self.own;
        launch.working_files =
            vec![folder.to_owned(), sandbox.path_of(&Mount::tree(&self.inputs))?];
        launch.folder = own.working_folder.as_ref().map(|start| start.get_ref().clone());
        launch.copies_folder = program.tree().and_then(|tree| sandbox.copies_folder(tree));
        // The shell would split a cache's path that needs quotes.
        if launch.setup.as_ref().is_some_and(|setup| setup.contains(PROJECT)) {
            launch.copies_folder.take_if(|folder| shell_line([folder.as_str()]) != folder.as_str());
        }
        sandbox.agent.copy_ahead(launch.program())?;
        if own.interpreter.is_none() {
            return Ok(());
        }
        let up: Utf8PathBuf =
            launch.folder.iter().flat_map(|start| start.iter()).map(|_| "..").collect();
        launch.args.insert(0, up.join(own.entry.get_ref()).into());
        // A debugger that has Python gets a PYTHONHOME of its own, which is not the script's.
        let env = [("PYTHONDONTWRITEBYTECODE", "1".to_owned()), ("PYTHONHOME", String::new())];
        let mut env = BTreeMap::from(env);
        if let Some(python) = &self.python {
            let root = sandbox.path_of(&Mount::tree(python))?;
            launch.program = root.join(INTERPRETER);
            env.extend(["PYTHONHOME", "PYTHONUSERBASE"].map(|name| (name, root.to_string())));
            add_libraries(launch, &OwnLibraries::of(&python.root, INTERPRETER.into()), &root);
            launch.libraries.clear();
            if python.root.join(CONDA_META).is_dir() {
                env.insert("CONDA_PREFIX", root.into());
            }
        } else if own.embedded.is_empty() && program.tree().is_some_and(|tree| tree.root == folder)
        {
            import_the_copy(launch, own, sandbox)?;
        }
        for (name, value) in env {
            launch.program_env.entry(name.into()).or_insert(value);
        }
        Ok(())
    }
}

/// Outside an image, the sandbox's own Python may know the way to the original project.
fn import_the_copy(launch: &mut Launch, own: &OwnCode, sandbox: &mut Sandbox) -> Result<()> {
    let Ok(original) = own.folder.canonicalize_utf8() else { return Ok(()) };
    let folder = sandbox.inside.home.join(digest::short(&digest::of_bytes(original.as_str())));
    let files =
        [("sitecustomize.py", include_str!("sitecustomize.py")), ("original", original.as_str())];
    let write =
        |(name, text): (&str, &str)| Change::Write { path: folder.join(name), text: text.into() };
    sandbox.agent.arrange(files.map(write).into())?;
    let given = launch.program_env.remove("PYTHONPATH").or_else(|| variable("PYTHONPATH"));
    launch.program_env.insert("PYTHONPATH".into(), chain([folder.into_string()], given).join(":"));
    Ok(())
}

/// Refuses a scenario whose program has read a placeholder, since it then ran on less than it has in
/// the user's folder.
pub fn check_reads(scenario: &Scenario, read: &[Omitted]) -> Result<()> {
    match &scenario.target {
        Target::Project(own) if !read.is_empty() => {
            let why = Omitted::refusal(own.entry.get_ref().as_str(), read, "inputs");
            Err(scenario.files.document.error(own.entry.span(), why))
        }
        _ => Ok(()),
    }
}

fn check_build(scenario: &Scenario, own: &OwnCode, built: &Program) -> Result<()> {
    let path = built.tree.root.join(own.entry.get_ref());
    let file = path.metadata().ok().filter(std::fs::Metadata::is_file);
    let can_run = |file: &std::fs::Metadata| file.permissions().mode() & 0o111 != 0;
    if !file.is_some_and(|file| own.interpreter.is_some() || can_run(&file)) {
        return Err(not_made(scenario, own));
    }
    let used = built.origin.version.is_some();
    own.build.iter().try_for_each(|build| check_use_of_toolkit(scenario, build, used))
}

/// As [`check_build`] does for the program, where the sandbox has built it in its `folder`.
pub fn check_made(
    sandbox: &mut Sandbox,
    scenario: &Scenario,
    own: &OwnCode,
    folder: &Utf8Path,
) -> Result<()> {
    if own.interpreter.is_some() {
        return Ok(());
    }
    let program = folder.join(own.entry.get_ref());
    let argv = ["/bin/sh", "-c", r#"[ -x "$0" ]"#, program.as_str()].map(String::from).into();
    let is_made = sandbox.agent.run(Spawn { argv, ..Spawn::default() }, QUESTION_TIME)?.succeeded();
    if is_made { Ok(()) } else { Err(not_made(scenario, own)) }
}

fn not_made(scenario: &Scenario, own: &OwnCode) -> Error {
    scenario.files.document.error(own.entry.span(), format_args!("the build made no {}", own.entry))
}

/// A cell must not pass for a toolkit if another one compiled its kernels.
pub fn check_use_of_toolkit(scenario: &Scenario, build: &ProjectBuild, used: bool) -> Result<()> {
    if used || !scenario.needs_gpu {
        return Ok(());
    }
    let why = "this command compiled nothing with the stack's toolkit; let it take nvcc from PATH, \
               $CUDACXX or $CUDA_HOME";
    Err(scenario.files.document.error(build.command.span(), why))
}

fn at_line<T>(
    scenario: &Scenario,
    span: std::ops::Range<usize>,
    got: ProvisionResult<T>,
) -> Result<T> {
    match got {
        Err(ProvisionError::Unavailable(Unavailable::Absent(why))) => {
            Err(scenario.files.document.error(span, why))
        }
        other => NotRun::unless_provided(other, false).map_err(NotRun::into_error),
    }
}

/// Refuses a package that does not exist for a toolkit, before any cell runs.
pub fn check_packages(
    provisioner: &Provisioner,
    toolkit: &Labelled<ToolkitSpec>,
    scenario: &Scenario,
) -> Result<()> {
    let Target::Project(own) = &scenario.target else { return Ok(()) };
    let Some(build) = &own.build else { return Ok(()) };
    // A toolkit or a channel that cannot be had is reported by the cells that need it.
    let Ok(Some(why)) = provisioner.lacking_packages(toolkit, build) else { return Ok(()) };
    let name = |package: &str| package.split([' ', '=', '<', '>']).next().map(str::to_owned);
    let is_named = |package: &&toml::Spanned<String>| {
        why.split_whitespace().any(|word| Some(word) == name(package.get_ref()).as_deref())
    };
    let blamed = build.packages.iter().find_or_first(is_named);
    Err(scenario.files.document.error(blamed.map(|it| it.span()).unwrap_or_default(), why))
}

/// Makes the cell unsupported unless the sandbox's python3 finds each of `modules`.
pub fn require_modules(sandbox: &mut Sandbox, modules: &[String]) -> Result<(), NotRun> {
    const FIND: &str = "import sys, importlib.util as it; sys.exit(not it.find_spec(sys.argv[1]))";
    for module in modules {
        let argv = ["python3", "-Bc", FIND, module].map(String::from).into();
        if !sandbox.agent.run(Spawn { argv, ..Spawn::default() }, PYTHON_TIME)?.succeeded() {
            let reason =
                format!("feature: it needs a python3 with {module}, which this sandbox lacks");
            return Err(NotRun::Excluded(Excluded { outcome: Outcome::Unsupported, reason }));
        }
    }
    Ok(())
}

impl SandboxPython {
    pub fn find(sandbox: &mut Sandbox) -> Result<Option<Self>> {
        let question = ["python3", "-Bc", include_str!("sandbox_python.py")];
        let in_image = sandbox.image_digest().map(|_| "in-image");
        let argv = chain(question, in_image).map_into().collect();
        let ran = sandbox.agent.run(Spawn { argv, ..Spawn::default() }, PYTHON_TIME)?;
        let answer =
            ran.output.last().filter(|_| ran.succeeded()).and_then(|it| it.split_once(' '));
        Ok(answer.map(|(digest, path)| Self { digest: digest.into(), path: path.into() }))
    }
}
