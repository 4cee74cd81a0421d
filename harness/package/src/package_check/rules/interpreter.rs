//! Checks that what Linux needs to start a file exists once the set is installed: a script's
//! interpreter, or a binary's loader.

use std::path::Path;

use crate::package::installation::{Follow, Installation};
use crate::package::set::{Format, PackageSet};
use crate::package::tree::{Node, split};
use crate::package::wrapper::{self, Shebang};
use crate::package_check::report::Report;

/// What every distribution has in /bin and /usr/bin.
const BASE_PROGRAMS: [&str; 4] = ["sh", "bash", "env", "perl"];
/// glibc's loaders, for x86-64, x86, aarch64 and ppc64le.
const LOADERS: [&str; 4] = [
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux.so.2",
    "/lib/ld-linux-aarch64.so.1",
    "/lib64/ld64.so.2",
];

/// Why `script` cannot start, in words that can follow its name.
pub fn of_script(
    set: &PackageSet,
    file: &Node,
    script: &str,
    report: &mut Report,
) -> Option<String> {
    let shebang = Shebang::of(script);
    if shebang.path.ends_with('\r') || shebang.argument.ends_with('\r') {
        return Some("cannot start: its first line ends with a carriage return (CRLF)".into());
    }
    let language = shebang.language();
    let is_looked_up = language != split(shebang.path).1 && !language.contains('/');
    let on_path = format!("/usr/bin/{language}");
    let is_beside = set.tree.file(&format!("{}/{language}", file.folder())).is_some();
    let needed =
        [shebang.path].into_iter().chain((is_looked_up && !is_beside).then_some(&*on_path));
    let absent = needed.into_iter().find(|path| !is_installed(set, file, path, report))?;
    Some(format!("cannot start: its interpreter `{absent}` is neither shipped nor declared"))
}

/// Why a binary with this `loader` cannot start, in words that can follow its name.
pub fn of_binary(
    set: &PackageSet,
    file: &Node,
    loader: &str,
    report: &mut Report,
) -> Option<String> {
    let is_glibcs = LOADERS.contains(&loader.trim_start_matches("/usr"));
    (!is_glibcs && !is_installed(set, file, loader, report))
        .then(|| format!("cannot start: its loader `{loader}` is neither shipped nor declared"))
}

/// Whether `path` may exist wherever `file` is installed.
fn is_installed(set: &PackageSet, file: &Node, path: &str, report: &mut Report) -> bool {
    let (package, (folder, name)) = (set.owner(&file.entry), split(path));
    let is_in_bin = ["/bin", "/usr/bin"].contains(&folder);
    if package.format == Format::Conda && wrapper::has_placeholder(path)
        || is_in_bin && BASE_PROGRAMS.contains(&name)
        || path.starts_with('/') && set.tree.file(path).is_some()
    {
        return true;
    }
    if package.format.has_metadata() {
        // rpmbuild requires every interpreter by its path, so that alone shows no provider.
        let is_in_system = is_in_bin || ["/lib", "/lib64"].contains(&folder);
        return is_in_system && is_declared(set, file, name);
    }
    let is_here =
        package.format != Format::System && path.starts_with('/') && Path::new(path).is_file();
    let is_in_place =
        package.source.canonicalize().is_ok_and(|root| Path::new(path).starts_with(root));
    if is_here && !is_in_place {
        let name = &package.name;
        report.skip(format!(
            "whether {path}, which {} needs, is installed: {name} cannot declare it",
            file.name()
        ));
    }
    is_here
}

/// Whether the package of `file` requires something outside the set that is named after `program`.
pub fn is_declared(set: &PackageSet, file: &Node, program: &str) -> bool {
    let installed = Installation::of(set, file.entry.package.unwrap_or_default(), Follow::Required);
    let stem = program.trim_start_matches("ld-").split(|c: char| !c.is_alphabetic()).next();
    let stem = stem.filter(|stem| !stem.is_empty() && !program.contains(' '));
    stem.is_some_and(|stem| installed.external.iter().any(|name| name.contains(stem)))
}
