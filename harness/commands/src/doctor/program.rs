//! The user's own program: whether it contains code for this GPU, with debug information.

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::Elf;
use warpcheck_core::binary::fatbin::{self, DeviceCode};
use warpcheck_core::probe::Loader;
use warpcheck_core::support::{Error, Result};
use warpcheck_session::agent;
use warpcheck_session::diagnose::device_code_findings;

use super::check::{Check, Severity::Always};
use super::system::System;

/// NVIDIA's own libraries are not read: they have gigabytes of kernels and no debug information.
const VENDOR_LIBRARIES: [&str; 11] = [
    "libcublas",
    "libcuda",
    "libcudnn",
    "libcufft",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libcutensor",
    "libnccl",
    "libnpp",
    "libnv",
];

pub struct Program {
    pub path: Utf8PathBuf,
    pub args: Vec<String>,
}

impl Program {
    /// The program that a shell would start for `name`.
    pub fn find(name: &str, args: &[String]) -> Result<Self> {
        let search = std::env::var("PATH").unwrap_or_default();
        let folders = search.split(':').filter(|_| !name.contains('/')).chain(["."]);
        let mut places = folders.map(|folder| Utf8Path::new(folder).join(name));
        let path = places.find(|path| path.is_file());
        let path = path.ok_or_else(|| Error::input(format!("there is no program {name}")))?;
        if let Some((interpreter, mut words)) = interpreter_of(&path) {
            words.extend([path.into_string()].into_iter().chain(args.iter().cloned()));
            return Self::find(&interpreter, &words);
        }
        if Elf::read(&path).is_err() {
            let interpreter = if name.ends_with(".py") { "python3" } else { "sh" };
            return Err(Error::input(format!(
                "{name} is not a program that a debugger can start\n\
                 For a script, name its interpreter first: warpcheck doctor -- {interpreter} {name}"
            )));
        }
        if nix::unistd::access(path.as_std_path(), nix::unistd::AccessFlags::X_OK).is_err() {
            return Err(Error::input(format!("{name} is not executable: try `chmod +x {name}`")));
        }
        Ok(Self { path: camino::absolute_utf8(path)?, args: args.to_vec() })
    }
}

/// The program that a script's `#!` line names, and the argument that the line gives it.
fn interpreter_of(script: &Utf8Path) -> Option<(String, Vec<String>)> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let text = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let line = text.lines().next()?.trim();
    let (program, argument) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    Elf::read(program).ok()?;
    Some((program.into(), Vec::from_iter((!argument.is_empty()).then(|| argument.trim().into()))))
}

pub struct DeviceCodeCheck {
    pub check: Check,
    pub has_any: bool,
    pub rules_out_a_stop: bool,
}

pub fn device_code(system: &System, program: &Program, loader: &Loader) -> DeviceCodeCheck {
    let name = program.path.file_name().unwrap_or_default();
    let (images, notes) = images(program, loader);
    let check = Check::new("device code").notes(notes);
    if images.is_empty() {
        let check = check.found(format!("none in {name} or its libraries"));
        return DeviceCodeCheck { check, has_any: false, rules_out_a_stop: false };
    }
    let label =
        |image: &DeviceCode| format!("{}{}", image.arch, if image.is_ptx { " PTX" } else { "" });
    let listed = images
        .iter()
        .sorted_by_key(|image| (image.is_ptx, image.arch))
        .map(label)
        .dedup()
        .join(", ");
    let mut check = check.found(format!("{listed} in {name}"));

    let gpu = system.gpus.granted.first().and_then(|gpu| gpu.arch);
    let fitting =
        images.iter().filter(|image| gpu.is_none_or(|gpu| image.runs_on(gpu))).collect_vec();
    let rules_out_a_stop = fitting.is_empty();
    let judged = if rules_out_a_stop { images.iter().collect() } else { fitting };
    let with_debug_info = judged.iter().filter(|image| image.has_debug_info).count();
    if (1..judged.len()).contains(&with_debug_info) {
        check = check.note(format!("Only a part of the device code of {name} was built with -G."));
    }
    let archs = |is_ptx| images.iter().filter(|it| it.is_ptx == is_ptx).map(|it| it.arch).collect();
    let has_debug_info = with_debug_info > 0;
    let code = agent::DeviceCode { machine_code: archs(false), ptx: archs(true), has_debug_info };
    let findings = device_code_findings(name, &code, gpu, system.distro());
    let check = check.problems(Always, findings);
    DeviceCodeCheck { check, has_any: true, rules_out_a_stop }
}

/// The device code of the program and its libraries, and a note on what could not be read.
fn images(program: &Program, loader: &Loader) -> (Vec<DeviceCode>, Vec<String>) {
    let closure = loader.closure(&program.path).unwrap_or_default();
    let missing =
        closure.missing.iter().map(|name| format!("The loader finds no {name} for the program."));
    let mut notes = missing.collect_vec();
    let is_own = |soname: &str| !VENDOR_LIBRARIES.iter().any(|start| soname.starts_with(start));
    let libraries = closure.found.iter().filter(|(soname, _)| is_own(soname)).map(|(_, path)| path);
    let mut images = Vec::new();
    for file in [&program.path].into_iter().chain(libraries) {
        match fatbin::read(file) {
            Ok(found) => images.extend(found.into_iter().filter(|image| image.has_code)),
            Err(error) => notes.push(format!("Some device code cannot be read: {error}")),
        }
    }
    (images, notes)
}
