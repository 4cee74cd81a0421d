//! The options that say what to run and where, which several commands share.

use std::time::Duration;

use camino::Utf8PathBuf;
use warpcheck_core::config::{Axes, SandboxKind};
use warpcheck_core::support::{Error, Result};
use warpcheck_runner::{Project, Sources};
use warpcheck_session::scenario::{self, Scenario};
use warpcheck_verdict::defects::needs_plain_kernel;
use warpcheck_verdict::plan::{Filter, Part, StackFilter};

/// Which scenarios, on which stacks.
#[derive(clap::Args)]
pub struct Selection {
    /// The config [default: warpcheck.toml, or else the built-in matrix]
    #[arg(long, value_name = "FILE", help_heading = "What to run")]
    config: Option<Utf8PathBuf>,
    /// Only scenarios whose name matches
    #[arg(long = "scenario", value_name = "GLOB", help_heading = "What to run")]
    pub scenarios: Vec<String>,
    /// Only scenarios with this tag, such as smoke
    #[arg(long = "tag", value_name = "TAG", help_heading = "What to run")]
    pub tags: Vec<String>,
    /// A scenario of your own, or a folder of them, beside the config's
    #[arg(long = "scenario-path", value_name = "PATH", help_heading = "What to run")]
    scenario_paths: Vec<Utf8PathBuf>,
    /// The baseline, in place of the config's
    #[arg(long, value_name = "FILE", help_heading = "What to run")]
    baseline: Option<Utf8PathBuf>,
    /// Resolve every version anew, and rewrite the lock file
    #[arg(long, help_heading = "What to run")]
    update: bool,
    #[command(flatten)]
    pub axes: Axes,
}

/// How many at once, and for how long.
#[derive(clap::Args)]
pub struct Pace {
    /// Run up to this many sessions on each GPU at once [default: 1, or on stored stops one for each processor]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=32), help_heading = "Saving time")]
    pub jobs: Option<u8>,
    /// Stop after this long, such as 30m, and keep what is finished
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "Saving time")]
    pub time_limit: Option<Duration>,
}

/// Where they run.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Where")]
pub struct Location {
    /// Take the config, the tools and the programs from a bundle, with no network
    #[arg(long, value_name = "FILE")]
    bundle: Option<Utf8PathBuf>,
    /// A name for this machine or kind of machine, which tells its results from others'
    #[arg(long, value_name = "NAME", env = "WARPCHECK_RUNNER")]
    runner: Option<String>,
    /// container, apptainer, host or ssh [default: container, or host where there is no engine]
    #[arg(long, value_name = "KIND")]
    sandbox: Option<SandboxKind>,
    /// Debug on this host, through your own OpenSSH client and config
    #[arg(long, value_name = "HOST")]
    ssh: Option<String>,
}

/// Which part of the matrix.
#[derive(clap::Args)]
#[command(next_help_heading = "What to run")]
pub struct Subset {
    /// Only stacks whose label matches, such as toolkit=13.*
    #[arg(long = "stack", value_name = "AXIS=GLOB")]
    stacks: Vec<StackFilter>,
    /// Only the Kth of N equal parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Part>,
}

impl Subset {
    pub fn filter(&self) -> Filter {
        let (stacks, part) = (self.stacks.clone(), self.shard.unwrap_or_default());
        Filter { stacks, part, ..Filter::default() }
    }
}

impl Selection {
    pub fn load(&self, location: &Location) -> Result<Project> {
        let mut project = Project::load(&Sources {
            config: self.config.clone(),
            bundle: location.bundle.clone(),
            baseline: self.baseline.clone(),
            update: self.update,
        })?;
        let config = &mut project.config;
        self.axes.apply(config, location.bundle.is_none())?;
        config.runner = location.runner.clone().unwrap_or(config.runner.clone());
        config.ssh.host = location.ssh.clone().or(config.ssh.host.take());
        config.sandbox =
            location.sandbox.or(location.ssh.as_ref().map(|_| SandboxKind::Ssh)).or(config.sandbox);
        project.add_scenarios(&self.scenario_paths)?;
        project.is_narrowed |= !self.axes.is_empty();
        project.select(&self.scenarios, &self.tags)?;
        add_sanitizer_controls(&mut project)?;
        Ok(project)
    }

    /// For commands that vary one part of a single stack. It keeps the first value of each axis,
    /// `break-in-kernel` unless scenarios are named, and no baseline.
    pub fn load_one_stack(&self, location: &Location) -> Result<Project> {
        let mut project = self.load(location)?;
        if self.scenarios.is_empty() && self.tags.is_empty() {
            project.select(&[scenario::CONTROL.into()], &[])?;
        }
        project.keep_one_stack();
        Ok(project)
    }
}

/// Adds the built-in scenarios that show whether the sanitizer's clean runs are worth anything.
fn add_sanitizer_controls(project: &mut Project) -> Result<()> {
    let scenarios = &mut project.scenarios;
    let mut lacking = Vec::from_iter(scenarios.iter().flat_map(Scenario::sanitizer_controls));
    if let Some(own) =
        scenarios.iter().find(|one| !one.is_built_in() && lacking.contains(&one.name))
    {
        return Err(Error::input(format!(
            "rename your scenario {}: a clean run of that tool needs the built-in one beside it",
            own.name
        )));
    }
    lacking.retain(|name| scenarios.iter().all(|one| one.name != *name));
    scenarios.extend(scenario::built_in_where(|name| lacking.iter().any(|it| it == name))?);
    Ok(())
}

/// Adds the plain kernel to a selection in which a known defect may show. Only that proves that the
/// failure is the defect's, and not that of a stack on which nothing works.
pub fn add_plain_kernel(project: &mut Project) -> Result<()> {
    let scenarios = &mut project.scenarios;
    let is_plain = |one: &Scenario| one.name == scenario::CONTROL;
    if scenarios.iter().any(needs_plain_kernel) && !scenarios.iter().any(is_plain) {
        scenarios.splice(..0, scenario::built_in_where(|name| name == scenario::CONTROL)?);
    }
    Ok(())
}
