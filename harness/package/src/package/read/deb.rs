//! Debian's packages.

use std::io::BufReader;

use super::sink::{ReadResult, Sink, bad, corrupt, read_text};
use super::stream::{CHUNK, Input};
use super::tar;
use crate::package::relations::{Dependency, Requirement};
use crate::package::set::{Format, Package, Script};

pub fn read(input: Input, sink: &mut Sink) -> ReadResult {
    let mut archive = ar::Archive::new(input);
    let (mut is_deb, mut has_data, mut has_triggers) = (false, false, false);
    while let Some(member) = archive.next_entry() {
        let member = member?;
        let name = member.header().identifier().to_owned();
        let member = BufReader::with_capacity(CHUNK, member);
        if name == b"debian-binary" {
            is_deb = true;
        } else if !is_deb {
            return Err(bad("not a package: it is an ar archive, but not a .deb"));
        } else if name.starts_with(b"control.tar") {
            tar::for_each(member, |file| {
                read_control_file(file, &mut sink.package, &mut has_triggers)
            })?;
        } else if name.starts_with(b"data.tar") {
            tar::read(member, sink)?;
            has_data = true;
        }
    }
    if sink.package.format != Format::Deb || !has_data {
        return Err(corrupt("it lacks its control file or its data"));
    }
    // dpkg runs the script again when a trigger that the package watches is activated.
    let again = sink.package.scripts.first().filter(|_| has_triggers).cloned();
    sink.package.scripts.extend(again.map(|script| Script { argument: "triggered", ..script }));
    Ok(())
}

fn read_control_file(
    file: &mut tar::Member,
    package: &mut Package,
    has_triggers: &mut bool,
) -> ReadResult {
    match tar::name(file).trim_start_matches("./") {
        "control" => describe(&read_text(file)?, package),
        "postinst" => {
            package.scripts.push(Script { text: read_text(file)?, argument: "configure" })
        }
        "triggers" => *has_triggers = read_text(file)?.lines().any(|it| it.starts_with("interest")),
        _ => {}
    }
    Ok(())
}

fn describe(control: &str, package: &mut Package) {
    package.format = Format::Deb;
    let unfolded = control.replace('\r', "").replace("\n ", " ").replace("\n\t", " ");
    for (field, value) in unfolded.lines().filter_map(|line| line.split_once(':')) {
        let value = value.trim();
        let listed = value.split(',').filter(|it| !it.trim().is_empty());
        match field.to_lowercase().as_str() {
            "package" => package.name = value.to_owned(),
            "version" => package.version = value.to_owned(),
            "architecture" => package.architecture = value.to_owned(),
            "depends" | "pre-depends" => {
                package.relations.requires.extend(listed.map(Dependency::of_deb))
            }
            "recommends" => package.relations.recommends.extend(listed.map(Dependency::of_deb)),
            "provides" => package.relations.provides.extend(listed.map(Requirement::parse)),
            "conflicts" | "breaks" => {
                package.relations.conflicts.extend(listed.map(Dependency::plain))
            }
            _ => {}
        }
    }
}
