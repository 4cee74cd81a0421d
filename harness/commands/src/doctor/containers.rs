//! Whether containers started from this machine would get a debuggable driver.
//!
//! None of this stops debugging on the machine itself, so these checks give only notes.

use itertools::Itertools;
use warpcheck_core::binary::driver::{is_libcuda, version_in_name};
use warpcheck_core::probe::{CDI_FOLDERS, is_cdi_spec};

use super::check::Check;
use super::system::System;

const APPTAINER_LISTS: [&str; 3] = [
    "/etc/apptainer/nvliblist.conf",
    "/etc/singularity/nvliblist.conf",
    "/usr/local/etc/apptainer/nvliblist.conf",
];

pub fn set_up(system: &System) -> Check {
    let check = Check::new("containers");
    if system.is_container() {
        return check.found("this is a container");
    }
    if !system.has_gpu() {
        return check;
    }
    let files = CDI_FOLDERS.iter().flat_map(|folder| system.list(folder));
    let files = files.filter(|file| is_cdi_spec(file));
    let specs: Vec<_> = files.filter(|file| system.read(file).contains("nvidia.com/")).collect();
    let lists: Vec<_> = APPTAINER_LISTS.into_iter().filter(|list| system.has(list)).collect();
    let installed = |name: &&str| {
        ["/usr/bin", "/usr/local/bin"].iter().any(|bin| system.has(format!("{bin}/{name}")))
    };
    let toolkit = ["nvidia-container-runtime", "nvidia-ctk"].into_iter().find(installed);
    let engine = ["docker", "podman"].into_iter().find(installed);

    let mut ways = specs.iter().map(String::as_str).chain(toolkit).chain(lists.iter().copied());
    let ways = ways.join(", ");
    if ways.is_empty() {
        return match engine {
            Some(engine) => check.found("GPU access is not set up").note(format!(
                "{engine} is installed, but not nvidia-container-toolkit: `--gpus` will not work."
            )),
            None => check,
        };
    }
    let stale = specs.iter().filter_map(|spec| stale_spec(system, spec));
    let all = specs.iter().map(String::as_str).chain(lists);
    check.found(ways).notes(stale).notes(all.filter_map(|file| without_backend(system, file)))
}

fn stale_spec(system: &System, spec: &str) -> Option<String> {
    let text = system.read(spec);
    let mut words = text.split(|c: char| c.is_whitespace() || "\",:".contains(c));
    let named = words.find_map(|word| version_in_name(word).filter(|_| is_libcuda(word)))?;
    let module = system.module().filter(|module| *module != named)?;
    Some(format!(
        "{spec} is for driver {named}, but the kernel module is {module}, so containers will not \
         start. Run `sudo nvidia-ctk cdi generate --output={spec}`."
    ))
}

fn without_backend(system: &System, file: &str) -> Option<String> {
    let text = system.read(file);
    let lists =
        |name| text.lines().any(|line| !line.trim().starts_with('#') && line.contains(name));
    (system.needs_backend() && lists("libcuda.so") && !lists("libcudadebugger.so")).then(|| {
        format!(
            "{file} lists libcuda but not libcudadebugger, so cuda-gdb will fail in containers."
        )
    })
}
