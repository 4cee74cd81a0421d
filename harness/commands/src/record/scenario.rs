//! Writes a recorded scenario's text, with paths that lead from its file to the program.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use toml_edit::{Array, InlineTable, Value};
use warpcheck_core::support::{self, Document, project_files};
use warpcheck_provision::provision::OwnLibraries;
use warpcheck_session::scenario::{Scenario, Step};
use warpcheck_session::session::Launch;

use super::script::Script;

const HEADING: &str = "# Recorded from a gdb script. Review the values: they are only what one \
                       debugger showed.\n";

/// The error says why a pass of these steps would prove nothing.
pub fn text(
    path: &Utf8Path,
    (launch, libraries): (&Launch, &[String]),
    script: &Script,
    needs_gpu: bool,
    steps: &[InlineTable],
) -> Result<String, String> {
    let here = launch.folder.clone().unwrap_or_default();
    let from = here.join(path);
    let in_steps = script.words_in_steps().cloned().collect_vec();
    let mut keys =
        program_keys(&here, from.parent().unwrap_or(&here), launch, (libraries, &in_steps));
    keys.extend(
        (!script.env.is_empty()).then(|| ("env", InlineTable::from_iter(&script.env).into())),
    );
    keys.extend((!needs_gpu).then(|| ("needs.gpu", false.into())));
    let keys = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).join("");
    let steps = listed(steps);
    let with = |proof: &str| {
        let text = format!("{HEADING}{keys}{proof}{steps}");
        let document = Document { name: path.to_string(), text: text.clone() };
        Scenario::check_steps(document).map(|()| text)
    };
    with("").or_else(|error| with("proof = \"lines\"\n").map_err(|_| error.to_string()))
}

/// `steps` as `run` will take them, but with no proof of device code.
pub fn loaded(steps: &[InlineTable]) -> support::Result<Vec<Step>> {
    let text = format!("kernel = \"none.cu\"\nneeds.gpu = false\n{}", listed(steps));
    let document = Document { name: "recorded.toml".into(), text };
    Ok(Scenario::parse(document, &|_| Ok(String::new()))?.steps)
}

fn listed(steps: &[InlineTable]) -> String {
    format!("steps = [\n{}]\n", steps.iter().map(|step| format!("  {step},\n")).join(""))
}

/// Whether the scenario can start in a copy of the working folder.
pub fn can_have_project(launch: &Launch) -> bool {
    let here = launch.folder.as_deref().unwrap_or("".into());
    launch.program.starts_with(here) || python_at(here, launch).is_some()
}

fn is_in(folder: &Utf8Path, word: &str) -> bool {
    project_files::inside(word).is_some_and(|path| path != "" && folder.join(path).exists())
}

/// Where a script of the folder `here` stands among the arguments, if Python runs one.
fn python_at(here: &Utf8Path, launch: &Launch) -> Option<usize> {
    let is_python =
        |word: &str| Utf8Path::new(word).file_name().is_some_and(|it| it.starts_with("python"));
    let words = chain([launch.program.as_str()], launch.args.iter().map(String::as_str));
    // `env`, or a launcher such as pyenv's, may stand before the interpreter.
    words.tuple_windows().take(3).position(|(first, next)| is_python(first) && is_in(here, next))
}

/// The working folder becomes the scenario's project if the program may need files of it: the
/// `libraries` that it has loaded, and those among the words that steps give it.
pub fn program_keys(
    here: &Utf8Path,
    from: &Utf8Path,
    launch: &Launch,
    (libraries, in_steps): (&[String], &[String]),
) -> Vec<(&'static str, Value)> {
    let project = Value::from(relative(from, here).as_str());
    let is_here = |word: &str| is_in(here, word);
    let mut args = launch.args.clone();
    let names_files = args.iter().flat_map(|argument| argument.split('=')).any(is_here);
    let inner =
        launch.program.strip_prefix(here).ok().and_then(|it| project_files::inside(it.as_str()));
    let linked = inner.iter().flat_map(|it| OwnLibraries::of(here, it).files).collect_vec();
    // A library that is opened by name, such as an extension module, is mostly one that git ignores.
    let is_installed = |path: &Utf8Path| {
        let signs = ["pyvenv.cfg", "conda-meta"];
        path.ancestors().any(|it| signs.iter().any(|sign| here.join(it).join(sign).exists()))
    };
    let in_project =
        |path: &String| project_files::inside(here.join(path).strip_prefix(here).ok()?.as_str());
    let mut opened = libraries.iter().filter_map(in_project).unique().collect_vec();
    opened.retain(|it| here.join(it).is_file() && !linked.contains(it) && !is_installed(it));
    let named = in_steps.iter().flat_map(|word| word.split('=')).filter(|it| is_here(it));
    opened.extend(
        named.filter(|it| !launch.args.iter().any(|arg| arg == it)).unique().map(Utf8PathBuf::from),
    );
    let has_inputs = !linked.is_empty() || !opened.is_empty();
    let mut keys = match (python_at(here, launch), &inner) {
        (Some(at), _) => {
            args.drain(..=at);
            let mut keys = vec![("project", project), ("script", launch.args[at].as_str().into())];
            let signs =
                ["../pyvenv.cfg", "../conda-meta"].map(|it| launch.program.with_file_name(it));
            let python = inner.as_ref().unwrap_or(&launch.program).as_str();
            keys.extend(signs.iter().any(|sign| sign.exists()).then(|| ("python", python.into())));
            keys
        }
        (_, Some(program)) if names_files || here.join(".git").exists() || has_inputs => {
            vec![("project", project), ("program", program.as_str().into())]
        }
        (_, Some(_)) => vec![("program", relative(from, &launch.program).as_str().into())],
        (_, None) => {
            // No project can hold this program, so it starts in an empty folder.
            args.iter_mut().filter(|it| is_here(it)).for_each(|it| *it = here.join(&*it).into());
            vec![("program", launch.program.as_str().into())]
        }
    };
    if keys[0].0 == "project" && !opened.is_empty() {
        keys.push(("inputs", Array::from_iter(opened.iter().map(|it| it.as_str())).into()));
    }
    keys.extend((!args.is_empty()).then(|| ("args", Array::from_iter(args).into())));
    keys
}

/// The path that leads from the folder `from` to `to`. Both are absolute.
fn relative(from: &Utf8Path, to: &Utf8Path) -> Utf8PathBuf {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    from.iter().skip(shared).map(|_| "..").chain(to.iter().skip(shared)).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::support::files::{self, Scratch};

    use super::*;

    #[rstest]
    #[case("app 3", r#"program="../app" args=["3"]"#)]
    #[case("app --in=data", r#"project=".." program="app" args=["--in=data"]"#)]
    #[case("/opt/app data", r#"program="/opt/app" args=["HERE/data"]"#)]
    #[case("/usr/bin/env python3 data 3", r#"project=".." script="data" args=["3"]"#)]
    #[case("v/bin/python data", r#"project=".." script="data" python="v/bin/python""#)]
    fn the_scenario_finds_the_program_and_its_files(#[case] command: &str, #[case] expected: &str) {
        let scratch = Scratch::new().unwrap();
        let here = &scratch.path;
        for name in ["data", "v/pyvenv.cfg", "v/bin/python"] {
            files::replace(&here.join(name), "").unwrap();
        }
        let mut args = command.split(' ').map(String::from).collect_vec();
        let launch = Launch { program: here.join(args.remove(0)), args, ..Launch::default() };
        let keys = program_keys(
            here,
            &here.join("scenarios"),
            &launch,
            (&[here.join("v/bin/python").into()], &[]),
        );
        let written = keys.iter().map(|(key, value)| format!("{key}={value}")).join(" ");
        assert_eq!(written, expected.replace("HERE", here.as_str()));
    }
}
