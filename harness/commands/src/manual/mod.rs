//! The manual pages. Those of the commands come from their `--help`, and those of the file formats
//! from the pages in `docs`.

mod commands;
mod markdown;

use std::io;

use clap_mangen::roff::{Roff, roman};
use itertools::Itertools;

/// Each format's page, what it describes, and its source.
const FORMATS: [(&str, &str, &str); 2] = [
    ("warpcheck-config", "the keys of warpcheck.toml", include_str!("../../../../docs/config.md")),
    (
        "warpcheck-scenario",
        "a scripted cuda-gdb session, and what it must show",
        include_str!("../../../../docs/scenarios.md"),
    ),
];

const SOURCE: &str = concat!("warpcheck ", env!("CARGO_PKG_VERSION"));

pub struct Page {
    pub name: String,
    pub section: u8,
    pub roff: String,
}

/// The program's own page comes first.
pub fn pages(program: clap::Command) -> io::Result<Vec<Page>> {
    let mut pages = commands::pages(program)?;
    pages.extend(FORMATS.map(|(name, about, text)| {
        let mut head = Roff::new();
        head.control("TH", [name, "5", " ", SOURCE]).control("SH", ["NAME"]);
        head.text([roman(format!("{name} - {about}"))]).control("SH", ["DESCRIPTION"]);
        // A key or a value must not be hyphenated.
        head.control("nh", []).control("ad", ["l"]);
        let roff = head.render() + &markdown::to_roff(text).render();
        Page { name: name.into(), section: 5, roff }
    }));
    for page in &mut pages {
        let others = [("warpcheck", 1)].into_iter().chain(FORMATS.map(|(name, ..)| (name, 5)));
        let others = others.filter(|(name, _)| *name != page.name);
        let list = others.map(|(name, section)| format!("{name}({section})")).join(", ");
        page.roff += &Roff::new().control("SH", ["SEE ALSO"]).text([roman(list)]).to_roff();
    }
    Ok(pages)
}
