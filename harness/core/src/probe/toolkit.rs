//! The CUDA toolkit that is installed on this machine.

use camino::Utf8PathBuf;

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
