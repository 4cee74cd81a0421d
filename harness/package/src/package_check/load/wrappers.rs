//! Runs a wrapper script. A build that was seen to work by itself stands in for each of the
//! script's choices, so a failure is the script's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use warpcheck_core::binary::Elf;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::support::Result;

use super::programs::Trial;
use super::runner::Runner;
use super::stage::{ScriptFiles, Stage, host_program, place};
use crate::package::programs::{Program, Tool};
use crate::package::set::{Format, PackageSet};
use crate::package::tree::split;
use crate::package::wrapper::Wrapper;
use crate::package_check::rules::interpreter::is_declared;
use crate::package_check::rules::programs::Examined;

/// The commands that every system has, and that work in a stage.
const COMMANDS: &str = "[ arch awk basename bash cat chmod cp cut date dirname echo egrep env expr \
    false find getconf grep head id ln ls mkdir mktemp mv nice nohup printenv printf pwd readlink \
    realpath rm sed seq sleep sort stat tail tee test timeout touch tr true uname uniq wc which \
    whoami xargs";
/// The commands that every system has, and that need more of it than a stage holds.
const SYSTEM_COMMANDS: [&str; 6] = ["getent", "ldconfig", "ldd", "locale", "perl", "tput"];
/// Where the shell that reads the script is staged.
const SHELL: &str = "/warpcheck/sh";

pub fn check(
    trial: &mut Trial,
    wrapper: &Wrapper,
    binaries: &[Examined],
    working: &[(Tool, &Program)],
) -> Result<()> {
    let set = trial.set;
    let language = wrapper.shebang().language();
    let Some(shell) = shell(set, wrapper) else {
        trial.skip(&format!("it is written for {language}, and only shell scripts are run"));
        return Ok(());
    };
    let is_named = |program: &Program| wrapper.files.values().any(|it| it.path == program.path());
    let builds = binaries.iter().filter(|it| it.tool == wrapper.tool && is_named(&it.program));
    let builds: BTreeSet<_> = builds.map(|it| it.program.path()).collect();
    let build = working.iter().map(|(_, it)| *it).find(|it| builds.contains(it.path()));

    let (files, left_out) = script_files(set, wrapper, &shell, &builds, build);
    let stage = Stage::new(set, build.as_slice(), Some(&files))?;
    let Some(mut runner) = trial.runner(stage)? else { return Ok(()) };
    let names_its_place = || wrapper.words().iter().any(|word| wrapper.files.contains_key(word));
    let doubt = if build.is_none() && !builds.is_empty() {
        Some("none of the builds that it starts works here".to_owned())
    } else if wrapper.has_placeholder() {
        Some("conda fills in its paths on installation".to_owned())
    } else if !runner.is_isolated && names_its_place() {
        Some("with no sandbox, its absolute paths would lead to this machine's files".to_owned())
    } else {
        None
    };
    let mut failure = None;
    if doubt.is_none() {
        let seen = match wrapper.tool {
            Tool::Debugger => trial.stop_a_program(&mut runner, &wrapper.node, None)?,
            tool => trial.print_version(&mut runner, tool)?,
        };
        let Some(why) = seen.failure else { return Ok(()) };
        failure = Some(why);
    }
    let has_other_shell = !runner.is_isolated
        && language == "sh"
        && Path::new("/bin/sh").canonicalize().ok() != shell.canonicalize().ok();
    let doubt = doubt
        .or_else(|| Some(format!("it may need {}", left_out.or_else(|| unstaged(set, wrapper))?)))
        .or_else(|| has_other_shell.then(|| "with no sandbox, another shell has read it".into()));
    let cause = if wrapper.tool == Tool::Sanitizer {
        Cause::SanitizerBroken
    } else {
        Cause::DebuggerNotFound
    };
    match (syntax_error(trial, &mut runner, wrapper, &shell)?, doubt) {
        (Some(error), _) => trial.fault(cause, &format!("cannot be read by its shell: {error}")),
        (None, Some(doubt)) => trial.skip(&doubt),
        (None, None) => trial.fault(cause, &failure.unwrap_or_default()),
    };
    Ok(())
}

/// This machine's shell for the script. `sh` is dash on Debian, and may be bash anywhere else.
fn shell(set: &PackageSet, wrapper: &Wrapper) -> Option<PathBuf> {
    let is_dash = set.owner(&wrapper.node.entry).format == Format::Deb
        || set.tree.file("/bin/sh").is_some_and(|shell| shell.name() == "dash");
    match wrapper.shebang().language() {
        "sh" => host_program(if is_dash { "dash" } else { "bash" }).or_else(|| host_program("sh")),
        name @ ("bash" | "dash") => host_program(name),
        _ => None,
    }
}

fn syntax_error(
    trial: &Trial,
    runner: &mut Runner,
    wrapper: &Wrapper,
    shell: &Path,
) -> Result<Option<String>> {
    let script = runner.path(&place(trial.set, &wrapper.node, &wrapper.node.path));
    // A script can turn on bash's extended patterns and its own syntax, but not while it is only read.
    let options: &[&str] =
        if shell.ends_with("bash") { &["-O", "extglob", "+o", "posix"] } else { &[] };
    let ran = runner.run(SHELL, &[options, &["-n", &script]].concat(), trial.deadline)?;
    Ok((!ran.succeeded()).then(|| ran.output.join(" / ")))
}

/// What the script needs in its stage, and a file of the set that it names and cannot be given.
fn script_files(
    set: &PackageSet,
    wrapper: &Wrapper,
    shell: &Path,
    builds: &BTreeSet<&str>,
    build: Option<&Program>,
) -> (ScriptFiles, Option<String>) {
    let (mut files, mut left_out) = (ScriptFiles::default(), None);
    let is_command = |name: &&str| COMMANDS.split(' ').any(|command| command == *name);
    let (shebang, words) = (wrapper.shebang(), wrapper.words());
    let named = words.iter().map(String::as_str).chain([shebang.path, shebang.language()]);
    let names = named.map(|word| split(word).1).filter(is_command);
    let commands = names.filter_map(|name| Some((name, host_program(name)?)));
    for (name, program) in commands.chain([(shebang.language(), shell.to_owned())]) {
        for folder in ["/bin", "/usr/bin"] {
            files.of_host.push((format!("{folder}/{name}"), program.clone()));
        }
    }
    files.of_host.push((SHELL.into(), shell.to_owned()));
    if split(shebang.path).1 == shebang.language() && !shebang.path.contains("..") {
        files.of_host.push((shebang.path.to_owned(), shell.to_owned()));
    }
    for (path, file) in wrapper.files.iter().filter(|(path, _)| !is_command(&split(path).1)) {
        let content = match file.entry.content() {
            _ if builds.contains(file.path.as_str()) => build.map(|it| it.binary.content.as_path()),
            content => content.filter(|content| Elf::read(content).is_err()),
        };
        match content {
            Some(content) => {
                files.of_set.push((place(set, &wrapper.node, path), content.to_owned()))
            }
            None => left_out = Some(format!("{path}, which is not run or copied")),
        }
    }
    let prefix = format!("{}/", split(wrapper.node.folder()).0);
    let folders = set.tree.names_in(&prefix).into_iter().map(|name| format!("{prefix}{name}"));
    let folders = folders.filter(|path| !set.tree.names_in(path).is_empty());
    files.folders = folders.map(|path| place(set, &wrapper.node, &path)).collect();
    (files, left_out)
}

/// Something that the script names, that the stage lacks, and that its users can be expected to have.
fn unstaged(set: &PackageSet, wrapper: &Wrapper) -> Option<String> {
    let can_declare = set.owner(&wrapper.node.entry).format.has_metadata();
    let is_expected = |command: &String| {
        let name = split(command).1;
        let is_here = host_program(name).is_some();
        let is_own = wrapper.files.keys().any(|path| split(path).1 == name);
        match name {
            _ if is_own || name == wrapper.shebang().language() => false,
            _ if COMMANDS.split(' ').any(|staged| staged == name) => !is_here,
            _ if can_declare => {
                SYSTEM_COMMANDS.contains(&name) || is_declared(set, &wrapper.node, name)
            }
            _ => is_here || SYSTEM_COMMANDS.contains(&name),
        }
    };
    let is_of_the_system = |word: &String| {
        let is_setting = ["/etc/", "/sys/", "/proc/"].iter().any(|it| word.starts_with(it));
        let is_outside = !can_declare && word.starts_with('/') && Path::new(word).is_file();
        !wrapper.files.contains_key(word)
            && host_program(split(word).1).is_none()
            && (is_setting && Path::new(word).exists() || is_outside)
    };
    let commands = wrapper.commands().into_iter().filter(is_expected);
    let unstaged = commands.chain(wrapper.words().into_iter().filter(is_of_the_system)).next();
    unstaged.map(|name| format!("{name}, which is not in the set"))
}
