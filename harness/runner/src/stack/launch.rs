//! The paths, variables and user with which a sandbox starts the debugger and a program.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use warpcheck_core::config::Condition;
use warpcheck_core::mi;
use warpcheck_core::probe::Loader;
use warpcheck_core::project::PathPattern;
use warpcheck_core::support::Result;
use warpcheck_provision::provision::OwnLibraries;
use warpcheck_provision::sandbox::{Mount, Sandbox};
use warpcheck_session::agent::{Inside, PROJECT, User};
use warpcheck_session::scenario::{ONE_CONNECTION, Scenario};
use warpcheck_session::session::Launch;

use super::conditions;
use super::driver_identity::{DriverLayout, link_by_soname};
use super::program::PreparedProgram;
use super::subject::Subject;

const NOBODY: u32 = 65534;

/// The stack's debugger and driver, with no program yet.
pub fn of_tools(subject: Subject, driver: &DriverLayout, sandbox: &mut Sandbox) -> Result<Launch> {
    let mut launch = Launch {
        debugger: "cuda-gdb".into(),
        server: "cuda-gdbserver".into(),
        ..Launch::default()
    };
    let (mut programs, mut libraries) = (Vec::new(), Vec::new());
    let debugger = subject.artifacts.debugger.as_ref();
    let installed = debugger.and_then(|debugger| debugger.installed.as_deref());
    if let Some(installed) = installed.filter(|_| subject.host.capabilities.shares_files) {
        // It is started as the user would start it, so that its wrapper script is tested too.
        programs.extend(installed.parent().map(Utf8Path::to_owned));
        launch.debugger = installed.to_string();
    } else if let Some(debugger) = debugger {
        let root = sandbox.path_of(&Mount::tree(&debugger.tree))?;
        launch.debugger = root.join("bin/cuda-gdb").into();
        launch.server = root.join("bin/cuda-gdbserver").into();
        let folders = debugger.folders.iter();
        launch
            .debugger_env
            .extend(folders.map(|(name, path)| (name.clone(), root.join(path).into())));
        programs.push(root.join("bin"));
        libraries.push(root.join("lib"));
    }
    // A library that a condition takes from the program is still the debugger's to use.
    if let Some(soname) = conditions::faults(subject.stack.condition).omitted_library {
        let found = Loader::of_host().find(soname).map(|path| (soname.to_owned(), path));
        libraries.push(link_by_soname(sandbox, "debugger-only", &found.into_iter().collect())?);
    }
    let driver_folders = driver.install(sandbox)?;
    let (name, path) = search_path(&sandbox.inside, "PATH", &programs);
    launch.debugger_env.extend([
        (name, path + ":/usr/local/cuda/bin:/opt/cuda/bin"),
        search_path(&sandbox.inside, "LD_LIBRARY_PATH", &libraries),
    ]);
    launch.program_env.extend([search_path(&sandbox.inside, "LD_LIBRARY_PATH", &driver_folders)]);
    Ok(launch)
}

/// `tools` with the program of `scenario`, which lies in the sandbox's `folder`.
pub fn of_scenario(
    subject: Subject,
    inside: &Inside,
    tools: &Launch,
    scenario: &Scenario,
    program: &PreparedProgram,
    folder: &Utf8Path,
) -> Launch {
    let mut launch = tools.clone();
    launch.program = folder.join(&program.entry);
    // The project's full path in the scenario's own text leads to the session's copy.
    let original =
        program.working_copy.as_ref().and_then(|it| PathPattern::new(&it.own.full_paths));
    let in_copy = |text: &String| match &original {
        Some(original) => original.replace_in_text(text, PROJECT),
        None => text.clone(),
    };
    launch.args = scenario.args.iter().map(in_copy).collect();
    launch.setup = scenario.setup.as_ref().map(in_copy);
    let substitute = |from: &Utf8PathBuf| {
        format!("set substitute-path {} {}", mi::quote(from.as_str()), mi::quote(folder.as_str()))
    };
    launch.settings.extend(program.built_in.iter().map(substitute));
    launch.source_folder = program.built_in.as_ref().map(|_| folder.to_owned());
    launch.has_namesakes = scenario.steps.iter().any(|step| step.namesakes().next().is_some());
    if launch.has_namesakes && launch.source_folder.is_none() {
        // Where the original sources are absent, gdb takes the working folder's file of that name.
        launch.settings.push("set source open off".into());
    }
    let visible_gpu = match subject.gpu_for(scenario) {
        None => Some(String::new()),
        // The host's index of a GPU means nothing in a sandbox that gets only that GPU.
        Some(gpu) if subject.host.capabilities.injects_driver => gpu.uuid.clone(),
        Some(gpu) => Some(gpu.name()),
    };
    launch.program_env.extend(visible_gpu.map(|gpu| ("CUDA_VISIBLE_DEVICES".into(), gpu)));
    if subject.gpu_for(scenario).is_some() && scenario.has_one_connection() {
        launch.program_env.insert(ONE_CONNECTION.0.into(), ONE_CONNECTION.1.into());
    }
    // The scenario's own folders come after the driver's, which they must not hide.
    let mut env = scenario.env.clone();
    env.values_mut().for_each(|value| *value = in_copy(value));
    let top = program.searches_top.then(|| folder.to_string());
    let parts = [launch.program_env.remove("LD_LIBRARY_PATH"), top, env.remove("LD_LIBRARY_PATH")];
    let path = parts.into_iter().flatten().filter(|part| !part.is_empty()).join(":");
    launch.program_env.extend(env.into_iter().chain([("LD_LIBRARY_PATH".into(), path)]));
    if inside.is_root
        && (scenario.unprivileged || subject.stack.condition == Condition::ClosedNodes)
    {
        launch.user = Some(ordinary_user(inside, subject.host.provider.shares_users()));
    }
    conditions::change_launch(subject.stack.condition, &mut launch);
    add_libraries(&mut launch, &program.libraries, folder);
    launch
}

/// Lets the program find its `own` libraries, in a tree that lies in the sandbox's `folder`.
pub fn add_libraries(launch: &mut Launch, own: &OwnLibraries, folder: &Utf8Path) {
    launch.libraries.extend(own.files.iter().map(|file| folder.join(file)));
    let path = launch.program_env.entry("LD_LIBRARY_PATH".into()).or_default();
    let added = own.folders.iter().map(|inner| folder.join(inner).into_string());
    *path = chain([path.clone()], added).filter(|part| !part.is_empty()).join(":");
}

/// The variable with `folders` in front of what the sandbox has in it.
fn search_path(inside: &Inside, variable: &str, folders: &[Utf8PathBuf]) -> (String, String) {
    let inherited = inside.env.get(variable).filter(|path| !path.is_empty());
    let folders = folders.iter().map(|folder| folder.as_str());
    (variable.to_owned(), folders.chain(inherited.map(String::as_str)).join(":"))
}

/// The user who started warpcheck. If that is root, or means nothing in the sandbox, it is `nobody`
/// in the groups of the device nodes.
fn ordinary_user(inside: &Inside, shares_users: bool) -> User {
    use nix::unistd::{getegid, geteuid, getgroups};
    if geteuid().is_root() || !shares_users {
        let groups = inside.nodes.values().copied().filter(|group| *group != 0);
        return User { uid: NOBODY, gid: NOBODY, groups: groups.unique().collect() };
    }
    let groups = getgroups().unwrap_or_default().iter().map(|group| group.as_raw()).collect();
    User { uid: geteuid().as_raw(), gid: getegid().as_raw(), groups }
}
