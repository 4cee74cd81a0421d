//! Copies a Python environment with its interpreter, so that it works in any sandbox.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use warpcheck_core::support::project_files::all_under;
use warpcheck_core::support::tool::{self, QUESTION_TIME};

use super::layout::Layout;
use super::libraries::{self, CARRIED};
use super::{ProvisionResult, absent};

/// In the tree: the interpreter. `PYTHONHOME` and `PYTHONUSERBASE` must both name the tree.
pub const INTERPRETER: &str = "bin/python3";

const QUESTION: &str = "\
import json, os, site, sys
print(json.dumps({
    'program': os.path.realpath(sys.executable),
    'prefix': sys.prefix,
    'standard': os.path.dirname(os.__file__),
    'sites': [it for it in site.getsitepackages() if os.path.isdir(it)],
    'platlibdir': getattr(sys, 'platlibdir', 'lib'),
}))";

#[derive(Deserialize)]
struct Answer {
    program: Utf8PathBuf,
    prefix: Utf8PathBuf,
    /// The standard library.
    standard: Utf8PathBuf,
    /// The folders of installed packages, the one that wins first.
    sites: Vec<Utf8PathBuf>,
    platlibdir: Utf8PathBuf,
}

pub fn layout(python: &Utf8Path) -> ProvisionResult<Layout> {
    let asked = tool::run(&duct::cmd!(python.as_std_path(), "-IBc", QUESTION), QUESTION_TIME)?;
    let said = asked.output.lines().last().unwrap_or_default();
    let answer: Answer = serde_json::from_str(said)
        .map_err(|_| absent(format!("{python} does not answer as Python 3 does: {said}")))?;

    let mut layout = Layout::default();
    let mut add = |place: &Utf8Path, folder: &Utf8Path, left_out: &[&str]| {
        for entry in folder.read_dir_utf8()? {
            let entry = entry?;
            if !left_out.contains(&entry.file_name()) {
                let files = all_under(folder, entry.file_name().into())?.into_iter();
                let files = files.filter(|file| !file.iter().any(|it| it == "__pycache__"));
                files.for_each(|file| layout.add(place.join(&file), folder.join(&file)));
            }
        }
        warpcheck_core::support::Result::<()>::Ok(())
    };
    let series = answer.standard.file_name().unwrap_or_default();
    let installed = ["site-packages", "dist-packages", "test"];
    add(&answer.platlibdir.join(series), &answer.standard, &installed)?;
    for site in answer.sites.iter().rev() {
        add(&Utf8Path::new("lib").join(series).join("site-packages"), site, &[])?;
    }
    // The packages of a conda environment keep their libraries outside `site-packages`.
    if answer.prefix.join("conda-meta").is_dir() {
        let alias = &series[..series.len().saturating_sub(1)];
        add("lib".into(), &answer.prefix.join("lib"), &[series, alias, "terminfo"])?;
    }
    layout.add(INTERPRETER, &answer.program);
    let modules = answer.standard.join("lib-dynload").read_dir_utf8().into_iter().flatten();
    let programs = modules.flatten().map(|it| it.into_path()).chain([answer.program]);
    for (soname, path) in libraries::needed_by(programs, &[]) {
        layout.add(Utf8Path::new(CARRIED).join(soname), path);
    }
    Ok(layout)
}
