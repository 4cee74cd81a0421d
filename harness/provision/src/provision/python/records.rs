//! The files that an environment's packages have installed, by the installers' own records.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use warpcheck_core::support::project_files::inside;

use super::CONDA_META;

#[derive(Deserialize)]
struct CondaPackage {
    files: Vec<Utf8PathBuf>,
}

/// Full paths. Unless `are_all_wanted`, only those that wheels have put outside `sites` are listed.
pub fn installed_files(
    prefix: &Utf8Path,
    sites: &[Utf8PathBuf],
    are_all_wanted: bool,
) -> BTreeSet<Utf8PathBuf> {
    let mut files = BTreeSet::new();
    for site in sites {
        for package in children(site, "dist-info") {
            let record = fs_err::read_to_string(package.join("RECORD")).unwrap_or_default();
            let lines = record.lines().filter(|line| are_all_wanted || line.starts_with("../"));
            // A line is `path,hash,size`, and a path with a comma is quoted.
            let paths = lines.filter_map(|line| line.rsplitn(3, ',').nth(2));
            let paths =
                paths.filter_map(|path| inside(&format!(".{site}/{}", path.trim_matches('"'))));
            files.extend(paths.map(|path| Utf8Path::new("/").join(path)));
        }
    }
    for record in children(&prefix.join(CONDA_META), "json").filter(|_| are_all_wanted) {
        let json = fs_err::read(record).unwrap_or_default();
        let listed =
            serde_json::from_slice(&json).into_iter().flat_map(|it: CondaPackage| it.files);
        files.extend(listed.map(|path| prefix.join(path)));
    }
    files
}

pub fn children(folder: &Utf8Path, extension: &str) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let all = folder.read_dir_utf8().into_iter().flatten().flatten().map(|it| it.into_path());
    let found: BTreeSet<_> = all.filter(|path| path.extension() == Some(extension)).collect();
    found.into_iter()
}
