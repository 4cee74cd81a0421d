//! `warpcheck new-scenario`.

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::config::Config;
use warpcheck_core::support::{Error, Exit, Result, files, shell_line};
use warpcheck_session::scenario;

/// Write an example scenario and its kernel, with a JSON Schema for your editor
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpcheck new-scenario my-kernel --dir scenarios")]
pub struct Args {
    /// The scenario's name, of letters, digits, `-` and `_`
    name: String,
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "scenarios")]
    dir: Utf8PathBuf,
}

pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_plain || !name.starts_with(char::is_alphanumeric) {
        return Err(Error::input(
            "a scenario's name may hold only letters, digits, `-` and `_`, and must start with a \
             letter or a digit",
        ));
    }
    Ok(())
}

pub fn main(Args { name, dir }: Args) -> Result<Exit> {
    check_name(&name)?;
    let template = scenario::template(&name).map(|(file, text)| (dir.join(file), text));
    if let Some((path, _)) = template.iter().find(|(path, _)| !files::is_absent(path)) {
        return Err(Error::input(format!("{path} already exists")));
    }
    let (schema_file, schema) = (dir.join("scenario.schema.json"), scenario::schema());
    let has_same_title = |path: &Utf8Path| {
        let text = files::read_text(path).unwrap_or_default();
        let found = serde_json::from_str::<serde_json::Value>(&text);
        found.is_ok_and(|found| found.get("title") == schema.get("title"))
    };
    files::check_replaceable(&schema_file, "the schema", has_same_title)?;
    files::replace(&schema_file, format!("{:#}\n", schema.as_value()))?;
    template.iter().try_for_each(|(path, text)| files::create(path, text))?;
    let command = if is_in_config(&dir) {
        format!("warpcheck run --scenario {name}")
    } else {
        format!(
            "{}\n\nor put `scenario-paths = [{:?}]` at the top of warpcheck.toml.",
            shell_line(["warpcheck", "run", "--scenario-path", dir.as_str(), "--scenario", &name]),
            dir.as_str(),
        )
    };
    let [(scenario, _), (kernel, _)] = &template;
    super::print(format_args!("Wrote {scenario} and {kernel}. To run them:\n\n  {command}\n"))?;
    Ok(Exit::Ok)
}

/// Whether a run in this folder finds the scenarios of `dir` by itself.
fn is_in_config(dir: &Utf8Path) -> bool {
    let (Ok(config), Ok(dir)) = (Config::load(None), dir.canonicalize()) else { return false };
    config.scenario_paths.iter().any(|path| path.canonicalize().is_ok_and(|path| path == dir))
}
