//! `warpcheck init`.

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::catalogue::releases::FACTS;
use warpcheck_core::probe::{Gpu, Machine};
use warpcheck_core::support::{Error, Exit, Result, files};
use warpcheck_session::scenario;
use warpcheck_verdict::plan::rules::Versions;

const FILE: &str = "warpcheck.toml";

const MATRIX: &str = r#"
[matrix]
drivers   = ["host"]           # or "compat:590", or "package:FILE"
toolkits  = TOOLKITS   # or "host", "latest", "pypi:13.5", or a "./folder"
debuggers = ["toolkit"]        # each toolkit's own cuda-gdb; or a version, or "host"
# images  = ["minimal"]        # or "ubuntu:24.04", or "dockerfile:PATH"
"#;

/// Write a first warpcheck.toml
#[derive(clap::Args)]
pub struct Args {}

pub fn main(Args {}: Args) -> Result<Exit> {
    if !files::is_absent(FILE.into()) {
        return Err(Error::input(format!("{FILE} already exists")));
    }
    // A config that names a folder with no scenario is refused.
    let folder = Utf8Path::new("scenarios");
    let has_own = folder.is_dir() && scenario::from_paths(&[folder.into()]).is_ok();
    let paths = format!("{}scenario-paths = [\"{folder}\"]\n", if has_own { "" } else { "# " });
    files::create(FILE.into(), paths + &MATRIX.replace("TOOLKITS", &toolkits()))?;
    super::print(format_args!(
        "Wrote {FILE}. Next:\n\n  \
         warpcheck plan                                Show what will run\n  \
         warpcheck run                                 Run it\n  \
         warpcheck record NAME -x SCRIPT -- PROGRAM    Add a scenario of your own\n"
    ))?;
    Ok(Exit::Ok)
}

/// The default toolkits as a TOML list, with one more if none of them fits this machine.
fn toolkits() -> String {
    let machine = Machine::probe();
    let spare = |gpu: &Gpu| {
        let driver = machine.driver.as_ref().and_then(|driver| driver.version.clone());
        let cuda = machine.cuda_version.clone();
        Versions { arch: gpu.arch, driver, cuda, ..Versions::default() }.spare_toolkit()
    };
    let all = FACTS.default_toolkits.iter().chain(machine.gpus.granted.iter().filter_map(spare));
    format!("[{}]", all.dedup().map(|toolkit| format!("\"{toolkit}\"")).join(", "))
}
