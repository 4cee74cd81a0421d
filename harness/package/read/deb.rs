//! Debian's packages.

use std::io::BufReader;

use super::sink::{ReadResult, Sink, bad, corrupt, read_text};
use super::stream::{CHUNK, Input};
use super::tar;
use crate::package::relations::Requirement;
use crate::package::set::{Format, Package};

pub fn read(input: Input, sink: &mut Sink) -> ReadResult {
    let mut archive = ar::Archive::new(input);
    let (mut is_deb, mut has_data) = (false, false);
    while let Some(member) = archive.next_entry() {
        let member = member?;
        let name = member.header().identifier().to_owned();
        let member = BufReader::with_capacity(CHUNK, member);
        if name == b"debian-binary" {
            is_deb = true;
        } else if !is_deb {
            return Err(bad("not a package: it is an ar archive, but not a .deb"));
        } else if name.starts_with(b"control.tar") {
            tar::for_each(member, |file| read_control_file(file, &mut sink.package))?;
        } else if name.starts_with(b"data.tar") {
            tar::read(member, sink)?;
            has_data = true;
        }
    }
    if sink.package.format != Format::Deb || !has_data {
        return Err(corrupt("it lacks its control file or its data"));
    }
    Ok(())
}

fn read_control_file(file: &mut tar::Member, package: &mut Package) -> ReadResult {
    match tar::name(file).trim_start_matches("./") {
        "control" => describe(&read_text(file)?, package),
        "postinst" => package.scripts = read_text(file)?,
        _ => {}
    }
    Ok(())
}

fn describe(control: &str, package: &mut Package) {
    package.format = Format::Deb;
    let unfolded = control.replace('\r', "").replace("\n ", " ").replace("\n\t", " ");
    for (field, value) in unfolded.lines().filter_map(|line| line.split_once(':')) {
        let value = value.trim();
        // For `a | b`, apt installs the first choice.
        let first_choices = value.split(',').filter_map(|choices| choices.split('|').next());
        let listed = first_choices.filter(|it| !it.trim().is_empty()).map(Requirement::parse);
        match field.to_lowercase().as_str() {
            "package" => package.name = value.to_owned(),
            "version" => package.version = value.to_owned(),
            "architecture" => package.architecture = value.to_owned(),
            "depends" | "pre-depends" => package.relations.requires.extend(listed),
            "recommends" => package.relations.recommends.extend(listed),
            "provides" => package.relations.provides.extend(listed.map(|it| it.name)),
            _ => {}
        }
    }
}
