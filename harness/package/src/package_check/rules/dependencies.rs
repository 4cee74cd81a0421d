//! Checks that everything a library needs is shipped or declared.

use warpcheck_core::binary::driver::BACKEND;
use warpcheck_core::catalogue::Detail;
use warpcheck_core::probe::Loader;

use super::files;
use crate::package::driver::Driver;
use crate::package::installation::{Follow, Installation};
use crate::package::library::Library;
use crate::package::names;
use crate::package::set::{Format, PackageSet};
use crate::package::tree::Node;
use crate::package_check::report::Report;

/// Packages that are not named after the library that they hold.
const PROVIDERS: [(&str, &[&str]); 11] = [
    ("babeltrace-ctf", &["libbabeltrace", "babeltrace"]),
    ("crypt", &["libxcrypt"]),
    ("debuginfod", &["elfutils"]),
    ("lzma", &["xz"]),
    ("ncursesw", &["ncurses"]),
    ("tinfo", &["ncurses"]),
    ("gcc_s", &["libgcc", "gcc-libs", "lib32gcc"]),
    ("stdc++", &["libstdcxx", "gcc-libs"]),
    ("crypto", &["libssl", "openssl"]),
    ("ssl", &["openssl"]),
    ("z", &["zlib", "libzlib"]),
];

/// Returns `false` if the library would not load because another library is missing.
pub fn check(driver: &Driver, library: &Library, report: &mut Report) -> bool {
    let closure = driver.closure(library);
    let mut problems = closure.broken;
    for needed in closure.shipped.values() {
        files::check_file(driver, &needed.node, &Ok(needed.clone()), report);
        problems.extend(not_pulled_in(driver, &library.node, &needed.node, report));
    }
    for (soname, dependent) in &closure.others {
        let why = not_provided(driver, soname, dependent, report);
        problems.extend(why.map(|why| format!("{} needs {soname}, {why}", dependent.path)));
    }
    for evidence in &problems {
        if names::is_of(library.node.name(), BACKEND) {
            report.missing(Detail::DependencyMissing, driver.distro(), evidence);
        } else {
            files::broken(driver, report, evidence);
        }
    }
    problems.is_empty()
}

fn not_pulled_in(
    driver: &Driver,
    dependent: &Node,
    needed: &Node,
    report: &mut Report,
) -> Option<String> {
    let (from, to) = (driver.set.owner(&dependent.entry), driver.set.owner(&needed.entry));
    let installed = Installation::of(driver.set, dependent.entry.package?, Follow::Required);
    // libcuda's package is always installed when one of these libraries is loaded.
    let is_certain = needed.entry.package == driver.libcuda.node.entry.package
        || installed.packages.contains(&needed.entry.package?);
    if let Some(choice) =
        installed.may_bring(driver.set, needed.entry.package?).filter(|_| !is_certain)
    {
        report
            .skip(format!("whether {} brings {}: that depends on `{choice}`", from.name, to.name));
        return None;
    }
    (from.format.has_metadata() && to.format.has_metadata() && !is_certain).then(|| {
        format!(
            "{} needs {}, and {} does not require {}",
            dependent.path, needed.path, from.name, to.name
        )
    })
}

/// Why a library from outside the set would be missing. If that is uncertain, the report lists it
/// as not checked.
fn not_provided(
    driver: &Driver,
    soname: &str,
    dependent: &Node,
    report: &mut Report,
) -> Option<String> {
    let package = driver.set.owner(&dependent.entry);
    if package.format == Format::System && driver.find("libc.so.6").is_some() {
        return Some("which is not installed".into());
    }
    if names::is_c_library(soname) {
        return None;
    }
    if let Some(stray) = driver.entries_of(soname).iter().find(|node| node.name() == soname) {
        return Some(format!("and the loader would not load {}", stray.path));
    }
    undeclared(driver.set, soname, dependent, report)
}

/// Why the package of `dependent` would be installed without a library that it needs.
pub fn undeclared(
    set: &PackageSet,
    soname: &str,
    dependent: &Node,
    report: &mut Report,
) -> Option<String> {
    let package = set.owner(&dependent.entry);
    let external = Installation::of(set, dependent.entry.package?, Follow::Required).external;
    if external.iter().any(|name| provides(name, soname)) {
        return None;
    }
    let doubt = format!("whether {soname}, which {} needs, is installed", dependent.name());
    if soname == "libgcc_s.so.1" {
        // Every distribution's base system has this library.
        if package.format.has_metadata() {
            report.note(format!("{} needs {soname} and does not declare it", package.name));
        }
    } else if !package.format.has_metadata() {
        if names::is_of_the_driver(soname) || Loader::of_host().find(soname).is_none() {
            return Some("which is neither shipped nor on this machine".into());
        }
        report.skip(format!("{doubt}: {} cannot declare it", package.name));
    } else if let Some(name) =
        external.iter().find(|name| may_provide(name, soname, package.format))
    {
        report.skip(format!("{doubt}: {name} may bring it, and is not in the set"));
    } else {
        return Some(format!("which {} neither ships nor declares", package.name));
    }
    None
}

/// Whether a requirement names the soname itself, or the package that provides it.
fn provides(requirement: &str, soname: &str) -> bool {
    let stem = bare_name(soname).to_lowercase();
    let name = requirement.to_lowercase();
    if name.contains(".so") {
        return name.split('(').next() == Some(&soname.to_lowercase());
    }
    if stem.starts_with("python") && name == "python" {
        return true;
    }
    let after_stem = name.strip_prefix("lib").unwrap_or(&name).replace('_', "-");
    let after_stem = after_stem.strip_prefix(&stem.replace('_', "-"));
    let providers =
        PROVIDERS.iter().filter(|(held, _)| *held == stem).flat_map(|(_, names)| *names);
    after_stem.is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        || providers.into_iter().any(|provider| name.starts_with(provider))
}

/// Whether a requirement might provide the library. Debian names packages after their sonames, and
/// rpm requires the sonames themselves, but in other formats a name says little.
fn may_provide(requirement: &str, soname: &str, format: Format) -> bool {
    let runtimes = ["glibc", "__", "libgcc", "libstdcxx", "gcc-libs"];
    if requirement.contains(".so") || runtimes.iter().any(|it| requirement.starts_with(it)) {
        return false;
    }
    let last_word = bare_name(soname).rsplit('-').next().unwrap_or_default();
    match format {
        Format::Deb | Format::Rpm => last_word.len() > 3 && requirement.contains(last_word),
        _ => names::is_of_the_driver(requirement) == names::is_of_the_driver(soname),
    }
}

/// `foo` for `libfoo.so.1`.
fn bare_name(soname: &str) -> &str {
    let stem = soname.split(".so").next().unwrap_or(soname);
    stem.strip_prefix("lib").unwrap_or(stem)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("libgcc-s1", "libgcc_s.so.1", true)]
    #[case("gcc-libs", "libstdc++.so.6", true)]
    #[case("libssl3t64", "libcrypto.so.3", true)]
    #[case("libfoo.so.1()(64bit)", "libfoo.so.1", true)]
    #[case("libfoo.so.2()(64bit)", "libfoo.so.1", false)]
    #[case("foo-libs", "libfoo.so.1", true)]
    #[case("libfoobar1", "libfoo.so.1", false)]
    #[case("libzstd1", "libz.so.1", false)]
    fn a_requirement_names_a_library(#[case] name: &str, #[case] soname: &str, #[case] is: bool) {
        assert_eq!(provides(name, soname), is);
    }
}
