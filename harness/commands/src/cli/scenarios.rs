//! `warpcheck scenarios`.

use camino::Utf8PathBuf;
use console::style;
use itertools::Itertools;
use serde_json::json;
use warpcheck_core::support::text::{count, line, wrap};
use warpcheck_core::support::{Exit, Result};
use warpcheck_runner::{Project, Sources};
use warpcheck_session::scenario::Scenario;

/// List the built-in scenarios and your own, with what each one checks
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpcheck scenarios
  warpcheck scenarios --tag smoke --json")]
pub struct Args {
    /// The config whose scenario-paths to read [default: warpcheck.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<Utf8PathBuf>,
    /// Only scenarios whose name matches
    #[arg(long = "scenario", value_name = "GLOB")]
    scenarios: Vec<String>,
    /// Only scenarios with this tag, such as smoke
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// A scenario of your own, or a folder of them, beside the config's
    #[arg(long = "scenario-path", value_name = "PATH")]
    scenario_paths: Vec<Utf8PathBuf>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<Exit> {
    let mut project = Project::load(&Sources { config: args.config, ..Sources::default() })?;
    project.add_scenarios(&args.scenario_paths)?;
    project.narrow(&args.scenarios, &args.tags)?;
    let mut scenarios = project.scenarios;
    scenarios.sort_by_cached_key(|it| (it.area.is_none(), it.area.clone(), it.name.clone()));
    if args.json {
        super::print_json(&as_json(&scenarios))
    } else {
        super::print(as_text(&scenarios))
    }?;
    Ok(Exit::Ok)
}

fn as_json(scenarios: &[Scenario]) -> serde_json::Value {
    let entry = |scenario: &Scenario| {
        json!({
            "name": scenario.name,
            "about": scenario.about,
            "area": scenario.area,
            "tags": scenario.tags,
            "built_in": scenario.area.is_some(),
            "needs_gpu": scenario.needs_gpu,
        })
    };
    json!({ "format": 1, "scenarios": scenarios.iter().map(entry).collect_vec() })
}

fn as_text(scenarios: &[Scenario]) -> String {
    let mut out = String::new();
    for area in scenarios.chunk_by(|a, b| a.area == b.area) {
        out += &format!("{}\n", style(area[0].area.as_deref().unwrap_or("your own")).bold());
        for scenario in area {
            let tags = scenario.tags.iter().filter(|tag| Some(*tag) != scenario.area.as_ref());
            let tags = tags.map(|tag| format!(" [{tag}]")).join("");
            let name = format!("  {:27} ", line(&scenario.name));
            out += wrap(&name, &format!("{}{tags}", scenario.about)).trim_end();
            out += "\n";
        }
        out += "\n";
    }
    format!("{out}{}. `--tag` selects an area or a [tag].\n", count(scenarios.len(), "scenario"))
}
