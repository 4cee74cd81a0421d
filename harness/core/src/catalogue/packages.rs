//! The packages and commands that install each part on each distribution.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Distro, data};

static KNOWN: LazyLock<Known> = LazyLock::new(|| data::parse(include_str!("packages.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    libraries: Vec<Library>,
    distro: BTreeMap<Distro, Packages>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Library {
    soname: String,
    deb: String,
    rpm: String,
    conda: String,
}

/// The fix for the library that the loader's `message` names, if its package is known.
pub fn fix_for_library(message: &str, distro: Distro, has_root: bool) -> Option<String> {
    if message.contains("GLIBC_") {
        let fix = "This cuda-gdb was built for a newer C library. Use that of an older toolkit or \
                   of conda-forge, or a container with a newer system.";
        return Some(fix.to_owned());
    }
    let Library { soname: library, deb, rpm, conda } =
        KNOWN.libraries.iter().find(|it| message.contains(&it.soname))?;
    let fix = match distro {
        _ if !has_root => {
            format!("Install conda's package {conda}, and add its folder `lib` to LD_LIBRARY_PATH.")
        }
        Distro::Debian | Distro::Ubuntu => format!("Run `sudo apt install {deb} --no-remove`."),
        Distro::Fedora => format!("Run `sudo dnf install {rpm}`."),
        _ => format!("Install {deb} on Debian and Ubuntu, or {rpm} on Fedora."),
    };
    Some(format!(
        "{fix} That package holds {library}. If your system no longer offers it, use a newer cuda-gdb."
    ))
}

/// How to install each part on one distribution.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packages {
    pub backend: String,
    pub driver: String,
    pub debugger: String,
    pub library: String,
}

impl Packages {
    pub fn of(distro: Distro) -> &'static Self {
        &KNOWN.distro[&distro]
    }
}
