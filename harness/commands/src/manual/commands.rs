//! A page for the program and for each of its commands.

use std::io;

use clap::builder::Resettable;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use itertools::Itertools;

use super::{Page, SOURCE};

pub fn pages(program: clap::Command) -> io::Result<Vec<Page>> {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let mut pages = Vec::new();
    add(&program, &mut pages)?;
    Ok(pages)
}

fn add(command: &clap::Command, pages: &mut Vec<Page>) -> io::Result<()> {
    // clap_mangen would refill the examples' lines, so they are rendered here.
    let without_examples = command.clone().after_help(Resettable::Reset);
    let mut roff = Vec::new();
    Man::new(without_examples).date(" ").source(SOURCE).render(&mut roff)?;
    let rest = command.get_after_help().map(|text| after_help(&text.to_string()).render());
    pages.push(Page {
        name: command.get_display_name().unwrap_or(command.get_name()).to_owned(),
        section: 1,
        roff: String::from_utf8_lossy(&roff).into_owned() + &rest.unwrap_or_default(),
    });
    command.get_subcommands().filter(|it| !it.is_hide_set()).try_for_each(|it| add(it, pages))
}

/// Indented lines stay as they are, and the usual headings become a manual's own.
fn after_help(text: &str) -> Roff {
    let mut roff = Roff::new();
    let lines = text.lines().filter(|line| !line.is_empty());
    for (at, (is_indented, lines)) in
        lines.chunk_by(|it| it.starts_with(' ')).into_iter().enumerate()
    {
        if is_indented {
            roff.control("nf", []);
            lines.for_each(|line| _ = roff.text([roman(line)]));
            roff.control("fi", []).control("PP", []);
            continue;
        }
        for (within, line) in lines.enumerate() {
            match line {
                "Example:" | "Examples:" => roff.control("SH", ["EXAMPLES"]),
                "Exit codes:" => roff.control("SH", ["EXIT STATUS"]),
                _ if (at, within) == (0, 0) => roff.control("SH", ["NOTES"]).text([roman(line)]),
                _ => roff.text([roman(line)]),
            };
        }
    }
    roff
}
