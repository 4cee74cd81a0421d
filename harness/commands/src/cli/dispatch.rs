//! Parses the command line, and hands it to its command.

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use warpcheck_core::progress;
use warpcheck_core::support::Exit;

use super::{accept, bench, bisect, bundle, cache, check_package, completions, conditions, diff};
use super::{
    defects, doctor, explain, explore, man, merge, new_scenario, plan, progress_display, report,
    run, scenarios,
};
use super::{help, init, record, rejected};

const EXAMPLES: &str = "\
Examples:
  warpcheck doctor                 Find out why cuda-gdb does not work here
  warpcheck explain session.log    Name the cause in a log
  warpcheck run                    Debug kernels on each stack, in containers
  warpcheck run --driver stored    The same with no GPU, on stored core dumps

Exit codes:
  0 all as expected             3 trouble with Docker, the network or the disk
  1 a regression or a finding   4 incomplete
  2 bad input                   5 only improvements

`warpcheck COMMAND --help` describes a command. The manual is the docs/ folder
of warpcheck's source, and its README lists the pages.";

/// Proves whether CUDA debugging works, and says why when it does not
#[derive(Parser)]
#[command(name = "warpcheck", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Explore(explore::Args),
    Plan(plan::Args),
    Bundle(bundle::Args),
    Accept(accept::Args),
    Doctor(doctor::Args),
    Explain(explain::Args),
    Defects(defects::Args),
    CheckPackage(check_package::Args),
    Report(report::Args),
    Diff(diff::Args),
    Merge(merge::Args),
    Bisect(bisect::Args),
    Conditions(conditions::Args),
    Scenarios(scenarios::Args),
    Init(init::Args),
    Record(record::Args),
    NewScenario(new_scenario::Args),
    Bench(bench::Args),
    Completions(completions::Args),
    Man(man::Args),
    Cache(cache::Args),
    #[command(hide = true)]
    LoadBackend(warpcheck_package::package_check::LoadRequest),
    #[command(name = warpcheck_session::agent::COMMAND, hide = true)]
    Agent,
    #[command(name = warpcheck_provision::build::WATCH_COMMAND, hide = true)]
    WatchBuild,
    #[command(name = warpcheck_core::probe::LIST_COMMAND, hide = true)]
    ListCudaDevices,
    #[command(name = warpcheck_core::probe::KEEP_ALIVE_COMMAND, hide = true)]
    KeepCudaAlive,
}

pub fn program() -> clap::Command {
    help::grouped(Cli::command())
}

pub fn main() -> Exit {
    progress::listen(progress_display::show);
    let matches = program().try_get_matches();
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| {
        if error.use_stderr() {
            rejected::mark_incomplete(&Cli::command());
        }
        error.exit()
    });
    let result = match cli.command {
        Command::Run(args) => run::main(args),
        Command::Explore(args) => explore::main(args),
        Command::Plan(args) => plan::main(args),
        Command::Bundle(args) => bundle::main(args),
        Command::Accept(args) => accept::main(args),
        Command::Bisect(args) => bisect::main(args),
        Command::Conditions(args) => conditions::main(args),
        Command::Scenarios(args) => scenarios::main(args),
        Command::Init(args) => init::main(args),
        Command::Record(args) => record::main(args),
        Command::NewScenario(args) => new_scenario::main(args),
        Command::Bench(args) => bench::main(args),
        Command::Completions(args) => completions::main(args, Cli::command()),
        Command::Man(args) => man::main(args, Cli::command()),
        Command::Doctor(args) => doctor::main(args),
        Command::Explain(args) => explain::main(args),
        Command::Defects(args) => defects::main(args),
        Command::CheckPackage(args) => check_package::main(args),
        Command::Report(args) => report::main(args),
        Command::Diff(args) => diff::main(args),
        Command::Merge(args) => merge::main(args),
        Command::Cache(args) => cache::main(args),
        Command::LoadBackend(request) => warpcheck_package::package_check::serve_load(&request),
        Command::Agent => warpcheck_session::agent::serve().map(|()| Exit::Ok),
        Command::WatchBuild => {
            warpcheck_provision::build::serve_watch().map(|code| std::process::exit(code))
        }
        Command::ListCudaDevices => {
            let uuids = warpcheck_core::probe::visible_uuids().unwrap_or_default();
            super::print(format!("\n{}\n", uuids.join("\n"))).map(|()| Exit::Ok)
        }
        Command::KeepCudaAlive => warpcheck_core::probe::serve_keep_alive().map(|()| Exit::Ok),
    };
    result.unwrap_or_else(|error| {
        progress::notice(format_args!("error: {}", error.report()));
        error.exit()
    })
}
