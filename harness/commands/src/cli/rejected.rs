//! A command line that does not parse also ends before its first cell, so the run that it was to
//! replace must not pass for its result.

use camino::Utf8PathBuf;
use warpcheck_core::results::RunFolder;

/// The usage error is what the user needs to see, so a failure here is not reported.
pub fn mark_incomplete(program: &clap::Command) {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = words.collect();
    if let Some(folder) = folder_of(program, &words) {
        RunFolder::mark_incomplete(&folder, words.iter().any(|word| word == "--resume")).ok();
    }
}

/// The folder to which `words` would have written a new run. clap stops at the first mistake, which
/// may come before `--out`.
fn folder_of(program: &clap::Command, words: &[String]) -> Option<Utf8PathBuf> {
    let (name, rest) = words.split_first()?;
    let has = |flag: &str| rest.iter().any(|word| word.split('=').next() == Some(flag));
    let writes_a_run = match name.as_str() {
        "run" | "conditions" | "bisect" => true,
        "explore" => !has("--emit") && !has("--reduce-only"),
        "check-package" => has("--live"),
        _ => false,
    };
    if !writes_a_run || has("--help") || has("-h") {
        return None;
    }
    if let Some(at) = rest.iter().position(|word| word == "--out") {
        return rest.get(at + 1).map(Into::into);
    }
    let out = program.find_subcommand(name)?.get_arguments().find(|it| it.get_id() == "out")?;
    let joined = rest.iter().find_map(|word| word.strip_prefix("--out="));
    joined.or_else(|| out.get_default_values().first()?.to_str()).map(Into::into)
}
