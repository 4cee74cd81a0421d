//! The CUDA toolkit that is installed on this machine.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::support::variable;

/// Finds a toolkit program such as `nvcc` or `cuda-gdb`: on `PATH`, or where installers put it.
pub fn find_tool(name: &str) -> Option<Utf8PathBuf> {
    let path = variable("PATH").unwrap_or_default();
    let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable);
    let homes = homes.chain(["/usr/local/cuda", "/opt/cuda"].map(String::from));
    let on_path = path.split(':').filter(|folder| folder.starts_with('/')).map(Utf8PathBuf::from);
    on_path
        .chain(homes.map(|home| Utf8PathBuf::from(home).join("bin")))
        .map(|folder| folder.join(name))
        .find(|program| program.is_file())
}

/// The folders such as `nvidia/cu13` into which NVIDIA's wheels are installed, oldest first.
/// `folder` is a virtual environment, its `site-packages`, or such a folder itself.
pub fn wheel_folders(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    const PLACES: [&str; 2] = ["lib*/python*/site-packages/nvidia", "nvidia"];
    let Ok(folder) = folder.canonicalize_utf8() else { return Vec::new() };
    let is_numbered =
        |name: &str| name.strip_prefix("cu").is_some_and(|it| it.parse::<u32>().is_ok());
    if matches!(folder.iter().rev().next_tuple(), Some((name, "nvidia")) if is_numbered(name)) {
        return vec![folder];
    }
    let start = glob::Pattern::escape(folder.as_str());
    let matches = PLACES.iter().flat_map(|place| glob::glob(&format!("{start}/{place}/cu[0-9]*")));
    let paths = matches.flatten().flatten().filter_map(|path| Utf8PathBuf::try_from(path).ok());
    paths.filter_map(|path| path.canonicalize_utf8().ok()).sorted().dedup().collect()
}

/// A program of the newest wheels in `folder`, as [`wheel_folders`] finds them.
pub fn find_in_wheels(folder: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
    let programs = wheel_folders(folder).into_iter().map(|wheels| wheels.join("bin").join(name));
    programs.rev().find(|program| program.is_file())
}
