//! Gives a sandbox that has no NVRTC the one of this machine's toolkit.

use camino::Utf8PathBuf;
use warpcheck_core::binary::Elf;
use warpcheck_core::probe::find_tool;
use warpcheck_core::support::Result;
use warpcheck_provision::provision::OwnLibraries;
use warpcheck_session::session::Launch;

use super::driver_identity::link_by_soname;
use super::launch;
use super::open_stack::OpenStack;

/// The name by which programs open it.
pub const NVRTC: &str = "libnvrtc.so";
/// NVRTC opens this library by its soname.
const BUILTINS: &str = "libnvrtc-builtins.so";

/// The two libraries, each under the name by which it is opened.
fn of_host() -> Option<[(String, Utf8PathBuf); 2]> {
    let nvcc = find_tool("nvcc")?.canonicalize_utf8().ok()?;
    let find = |name: &str| {
        let places = ["../lib64", "../lib"].map(|folder| nvcc.with_file_name(folder).join(name));
        places.iter().find_map(|place| place.canonicalize_utf8().ok())
    };
    let builtins = find(BUILTINS)?;
    Some([(NVRTC.into(), find(NVRTC)?), (Elf::read(&builtins).ok()?.soname?, builtins)])
}

/// Lets the program of `launch` find it. Returns whether this machine has one.
pub fn bring_in(open: &mut OpenStack, launch: &mut Launch) -> Result<bool> {
    let is_local = open.subject.host.capabilities.is_on_this_machine;
    let Some(libraries) = of_host().filter(|_| is_local) else { return Ok(false) };
    let folder = link_by_soname(&mut open.sandbox, "nvrtc", &libraries.into())?;
    let top = OwnLibraries { folders: vec!["".into()], files: Vec::new() };
    launch::add_libraries(launch, &top, &folder);
    Ok(true)
}
