//! The command line. Each command has a file with its `Args` and its `main`.

mod accept;
mod bench;
mod bisect;
mod bundle;
mod cache;
mod check_package;
mod completions;
mod conditions;
mod defects;
mod diff;
mod dispatch;
mod doctor;
mod explain;
mod explore;
mod help;
mod init;
mod man;
mod merge;
mod new_scenario;
mod output;
mod plan;
mod progress_display;
mod progress_status;
mod record;
mod rejected;
mod report;
mod run;
mod scenarios;
mod selection;

pub use dispatch::main;
pub use output::{print, print_json};
