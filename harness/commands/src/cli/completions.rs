//! `warpcheck completions`.

use warpcheck_core::support::{Exit, Result};

/// Print a shell's completions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpcheck completions bash > /etc/bash_completion.d/warpcheck")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn main(args: Args, program: clap::Command) -> Result<Exit> {
    // The generators list hidden commands too, and the one for bash cannot take their names.
    let shown = program.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("warpcheck").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "warpcheck", &mut script);
    super::print(String::from_utf8_lossy(&script)).map(|()| Exit::Ok)
}
