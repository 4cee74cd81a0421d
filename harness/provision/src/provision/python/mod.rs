//! Copies a Python environment with its interpreter, so that it works in any sandbox.

mod editable;
mod records;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::{Itertools, chain};
use serde::Deserialize;
use warpcheck_core::project::{Listing, Omitted, Reason, Scope, Shape, is_secret};
use warpcheck_core::support::Result;
use warpcheck_core::support::tool::{self, QUESTION_TIME};

use self::editable::Redirector;
use super::layout::Layout;
use super::libraries::{self, CARRIED};
use super::project_copy::report_omitted;
use super::{ProvisionResult, absent};

/// In the tree: the interpreter. `PYTHONHOME` and `PYTHONUSERBASE` must both name the tree.
pub const INTERPRETER: &str = "bin/python3";
/// Libraries know the prefix of conda, mamba or pixi by this folder.
pub const CONDA_META: &str = "conda-meta";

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

/// A package that is installed from `project` as editable is imported from the project's copy.
pub fn layout(
    python: &Utf8Path,
    project: &Utf8Path,
    is_for_bundle: bool,
) -> ProvisionResult<Layout> {
    let answer = ask(python)?;
    let series = answer.standard.file_name().unwrap_or_default();
    let site_place = Utf8Path::new("lib").join(series).join("site-packages");
    let mut parts = Vec::new();
    if answer.prefix.join(CONDA_META).is_dir() {
        // The base environment also holds the other environments, and conda's own caches.
        let skipped = &["pkgs", "envs", "conda-bld", "pyvenv.cfg"][..];
        parts.push((Utf8PathBuf::new(), &answer.prefix, skipped));
    }
    let is_taken = |folder: &Utf8Path, place: &Utf8Path| {
        answer.prefix.join(CONDA_META).is_dir() && answer.prefix.join(place) == folder
    };
    let installed = &["site-packages", "dist-packages", "test"][..];
    let standard = (answer.platlibdir.join(series), &answer.standard, installed);
    let sites = answer.sites.iter().rev().map(|site| (site_place.clone(), site, &[][..]));
    parts.extend(chain([standard], sites).filter(|(place, folder, _)| !is_taken(folder, place)));

    let recorded = records::installed_files(&answer.prefix, &answer.sites, is_for_bundle);
    let (mut layout, mut secrets) = (Layout::default(), Vec::new());
    for (place, folder, skipped) in parts {
        let skipped = skipped.iter().map(|name| folder.join(name)).collect();
        let scope = Scope { named: vec!["".into()], skipped, ..Scope::default() };
        let mut listing = Listing::of(folder, &scope)?;
        // What a package has installed is public, though it may look like a secret.
        if is_for_bundle && *folder != answer.standard {
            let is_own = |path: &Utf8Path| !recorded.contains(&folder.join(path));
            secrets.extend(withhold_secrets(&mut listing, is_own)?);
        }
        layout.add_listing(&place, listing);
    }
    report_omitted(&format!("the environment of {python}"), &secrets);
    // A wheel can install libraries, programs and data beside `site-packages`.
    let is_beside = |file: &&Utf8PathBuf| !answer.sites.iter().any(|site| file.starts_with(site));
    for file in recorded.iter().filter(is_beside) {
        if let Ok(place) = file.strip_prefix(&answer.prefix)
            && !layout.holds(place)
            && file.is_file()
        {
            layout.add(place, file);
        }
    }
    let redirector = Redirector::new(project, &answer.sites, &site_place, is_for_bundle);
    redirector.redirect(&mut layout)?;
    layout.add(INTERPRETER, &answer.program);
    let modules = answer.standard.join("lib-dynload").read_dir_utf8().into_iter().flatten();
    let programs = modules.flatten().map(|it| it.into_path()).chain([answer.program.clone()]);
    for (soname, path) in libraries::needed_by(programs, &[]) {
        layout.add(Utf8Path::new(CARRIED).join(soname), path);
    }
    Ok(layout)
}

/// The question is asked in the root folder, so that no module of the user's hides one of Python's.
fn ask(python: &Utf8Path) -> ProvisionResult<Answer> {
    let program = camino::absolute_utf8(python)?;
    let question = duct::cmd!(program.as_std_path(), "-EBc", include_str!("describe.py")).dir("/");
    let asked = tool::run(&question, QUESTION_TIME)?;
    let said = asked.output.lines().last().unwrap_or_default();
    serde_json::from_str(said)
        .map_err(|_| absent(format!("{python} does not answer as Python 3 does: {said}")))
}

/// Takes the secrets out of the files for which `is_own` holds, and returns them.
fn withhold_secrets(
    listing: &mut Listing,
    is_own: impl Fn(&Utf8Path) -> bool,
) -> Result<Vec<Omitted>> {
    let mut secrets = Vec::new();
    for (place, file) in listing.files().filter(|(place, _)| is_own(place)) {
        if is_secret(place, file)? {
            secrets.push(place.to_owned());
        }
    }
    secrets.iter().for_each(|place| drop(listing.entries.remove(place.as_str())));
    let omitted = |place: Utf8PathBuf| Omitted {
        path: place.into(),
        shape: Shape::File,
        reason: Reason::Secret,
    };
    Ok(secrets.into_iter().map(omitted).collect_vec())
}
