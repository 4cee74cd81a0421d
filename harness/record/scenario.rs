//! Writes a recorded scenario's text, with paths that lead from its file to the program.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use toml_edit::{Array, InlineTable, Value};

use super::script::Script;
use crate::provision::OwnLibraries;
use crate::scenario::Scenario;
use crate::session::Launch;
use crate::support::{Document, project_files};

const HEADING: &str = "# Recorded from a gdb script. Review the values: they are only what one \
                       debugger showed.\n";

/// The error says why a pass of these steps would prove nothing.
pub fn text(
    path: &Utf8Path,
    launch: &Launch,
    script: &Script,
    needs_gpu: bool,
    steps: &[InlineTable],
) -> Result<String, String> {
    let here = launch.folder.clone().unwrap_or_default();
    let mut keys = program_keys(&here, here.join(path).parent().unwrap_or(&here), launch);
    keys.extend(
        (!script.env.is_empty()).then(|| ("env", InlineTable::from_iter(&script.env).into())),
    );
    keys.extend((!needs_gpu).then(|| ("needs.gpu", false.into())));
    let keys = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).join("");
    let steps = steps.iter().map(|step| format!("  {step},\n")).join("");
    let with = |proof: &str| {
        let text = format!("{HEADING}{keys}{proof}steps = [\n{steps}]\n");
        let document = Document { name: path.to_string(), text: text.clone() };
        Scenario::check_steps(document).map(|()| text)
    };
    with("").or_else(|error| with("proof = \"lines\"\n").map_err(|_| error.to_string()))
}

/// The working folder becomes the scenario's project if the program may need files of it.
fn program_keys(here: &Utf8Path, from: &Utf8Path, launch: &Launch) -> Vec<(&'static str, Value)> {
    let project = Value::from(relative(from, here).as_str());
    let is_here = |word: &str| {
        project_files::inside(word).is_some_and(|path| path != "" && here.join(path).exists())
    };
    let is_python = launch.program.file_name().is_some_and(|name| name.starts_with("python"));
    let mut args = launch.args.as_slice();
    let names_files = args.iter().flat_map(|argument| argument.split('=')).any(is_here);
    let inner =
        launch.program.strip_prefix(here).ok().and_then(|it| project_files::inside(it.as_str()));
    let has_libraries = |program| !OwnLibraries::of(here, program).files.is_empty();
    let mut keys = match (args.split_first(), &inner) {
        (Some((script, rest)), _) if is_python && is_here(script) => {
            args = rest;
            let mut keys = vec![("project", project), ("script", script.into())];
            let signs =
                ["../pyvenv.cfg", "../conda-meta"].map(|it| launch.program.with_file_name(it));
            let python = inner.as_ref().unwrap_or(&launch.program).as_str();
            keys.extend(signs.iter().any(|sign| sign.exists()).then(|| ("python", python.into())));
            keys
        }
        (_, Some(program))
            if names_files || here.join(".git").exists() || has_libraries(program) =>
        {
            vec![("project", project), ("program", program.as_str().into())]
        }
        (_, Some(_)) => vec![("program", relative(from, &launch.program).as_str().into())],
        (_, None) => vec![("program", launch.program.as_str().into())],
    };
    keys.extend((!args.is_empty()).then(|| ("args", Array::from_iter(args).into())));
    keys
}

/// The path that leads from the folder `from` to `to`. Both are absolute.
fn relative(from: &Utf8Path, to: &Utf8Path) -> Utf8PathBuf {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    from.iter().skip(shared).map(|_| "..").chain(to.iter().skip(shared)).collect()
}
