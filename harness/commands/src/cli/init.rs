//! `warpcheck init`.

use camino::Utf8Path;
use itertools::Itertools;
use warpcheck_core::catalogue::releases::FACTS;
use warpcheck_core::probe::{Gpu, Machine};
use warpcheck_core::support::{Error, Exit, Result, files};
use warpcheck_session::scenario;
use warpcheck_verdict::plan::rules::Versions;

const CONFIG: &str = "warpcheck.toml";
const SCENARIOS: &str = "scenarios";
const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";

/// It names no driver, so that a machine with no GPU gets the stored stops.
const MATRIX: &str = r#"
[matrix]
# drivers = ["host"]           # or "compat:590", "package:FILE", or "stored"
toolkits  = TOOLKITS   # or "host", "latest", "pypi:13.5", or a "./folder"
debuggers = ["toolkit"]        # each toolkit's own cuda-gdb; or a version, or "host"
# images  = ["minimal"]        # or "ubuntu:24.04", or "dockerfile:PATH"
"#;

const NEXT: &str = "
Next:
  warpcheck plan                                Show what will run
  warpcheck run                                 Run it
  warpcheck record NAME -x SCRIPT -- PROGRAM    Add a scenario of your own
";

const NEXT_IN_CI: &str = "
Before the workflow's first run:
  1. Put warpcheck's wheel in wheels/, or set the CI variable WARPCHECK_WHEELS
     to its URL. warpcheck is on no package index.
  2. Name your GPU runner in the workflow. With no GPU it uses stored core dumps.
  3. Run `warpcheck run` once, and commit warpcheck.lock with these files.
";

/// Write a first warpcheck.toml, and a CI workflow
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  warpcheck init\n  warpcheck init --ci github")]
pub struct Args {
    /// Also write a nightly workflow for one runner. A config that exists is kept
    #[arg(long, value_name = "SERVICE")]
    ci: Option<Service>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Service {
    Github,
    Gitlab,
}

impl Service {
    /// Its path and its text.
    fn workflow(self) -> (&'static str, &'static str) {
        match self {
            Self::Github => (
                ".github/workflows/warpcheck.yml",
                include_str!("../../../../ci/github/warpcheck.yml"),
            ),
            Self::Gitlab => {
                (".gitlab/warpcheck.yml", include_str!("../../../../ci/gitlab/warpcheck.yml"))
            }
        }
    }
}

pub fn main(Args { ci }: Args) -> Result<Exit> {
    let wanted = ci.map_or(CONFIG, |service| service.workflow().0);
    if !files::is_absent(wanted.into()) {
        return Err(Error::input(format!("{wanted} already exists")));
    }
    if files::is_absent(CONFIG.into()) {
        write_config()?;
    }
    if let Some(service) = ci {
        write_workflow(service)?;
    }
    super::print(NEXT.to_owned() + ci.map_or("", |_| NEXT_IN_CI))?;
    Ok(Exit::Ok)
}

fn write(path: &str, text: &str) -> Result<()> {
    files::create(path.into(), text)?;
    super::print(format_args!("Wrote {path}\n"))
}

fn write_config() -> Result<()> {
    let folder = Utf8Path::new(SCENARIOS);
    let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if is_empty || files::is_absent(folder) {
        write(folder.join(".gitkeep").as_str(), "")?;
    }
    // A folder of that name may serve another purpose, and a config that named it would be refused.
    let problem = scenario::from_paths(&[folder.into()]).err();
    let paths =
        format!("{}scenario-paths = [\"{folder}\"]\n", problem.as_ref().map_or("", |_| "# "));
    write(CONFIG, &(paths + &MATRIX.replace("TOOLKITS", &toolkits())))?;
    problem.map_or(Ok(()), |problem| {
        super::print(format_args!("Its scenario-paths is commented out, because of {problem}\n"))
    })
}

fn write_workflow(service: Service) -> Result<()> {
    let (path, text) = service.workflow();
    write(path, text)?;
    let include = format!("include:\n  - local: {path}\n");
    match service {
        Service::Github => Ok(()),
        Service::Gitlab if files::is_absent(GITLAB_PIPELINE.into()) => {
            write(GITLAB_PIPELINE, &include)
        }
        Service::Gitlab => super::print(format_args!(
            "Add this to your {GITLAB_PIPELINE}, whose stages must include `test`:\n\n{include}"
        )),
    }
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
