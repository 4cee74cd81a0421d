//! The program's own help, with the commands in groups by who needs them.

use warpcheck_core::support::text::wrap;

const GROUPS: [(&str, &[&str]); 6] = [
    ("When the debugger fails you", &["doctor", "explain", "defects", "bisect"]),
    (
        "Testing drivers, toolkits and debuggers",
        &["run", "report", "diff", "accept", "plan", "explore"],
    ),
    ("Testing with your own code", &["init", "record", "new-scenario", "scenarios"]),
    ("For CI and for packagers", &["bundle", "merge", "check-package"]),
    ("Setting up", &["cache", "completions", "man"]),
    ("For warpcheck's maintainers", &["conditions", "bench"]),
];

/// clap has one heading for all commands, so their list is written into its template.
pub fn grouped(program: clap::Command) -> clap::Command {
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        let style = program.get_styles().get_header();
        template += &format!("\n{style}{title}:{style:#}\n");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &wrap(&format!("  {:15}", command.get_name()), &about);
        }
    }
    program.help_template(template + "\n{options}{after-help}")
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let program = super::super::dispatch::program();
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let grouped = GROUPS.iter().flat_map(|(_, names)| names.iter().copied());
        assert_eq!(
            grouped.sorted().collect_vec(),
            shown.map(|it| it.get_name()).sorted().collect_vec()
        );
    }
}
