//! Checks that patchelf has broken none of the set's libraries and programs.

use itertools::Itertools;
use warpcheck_core::binary::Damage;
use warpcheck_core::catalogue::{Cause, DamagedFile};

use crate::package::set::{Format, Package, PackageSet};
use crate::package::tree::split;
use crate::package_check::report::Report;

/// It comes after the runs, so that a crash and the damage behind it make one finding.
pub fn check(set: &PackageSet, report: &mut Report) {
    for (path, entry) in set.tree.entries() {
        let Some(damage) = entry.content().and_then(Damage::of) else { continue };
        let package = set.owner(entry);
        let file = split(path).1.to_owned();
        let damaged = DamagedFile { file, package: full_name(package), damage };

        let crash = crash_of(path, report);
        if crash.is_some_and(|cause| !report.diagnosis.has(cause)) {
            // The crash was waived, and its damage is no further fault.
            continue;
        }
        let cause = crash.unwrap_or(Cause::PackageBroken);
        let has_other_fault = crash.is_none() && report.diagnosis.has(cause);
        report.fault(cause, package.distro(), &damaged);
        let finding = report.diagnosis.findings.iter_mut().find(|finding| finding.cause == cause);
        if let Some(finding) = finding.filter(|_| !has_other_fault) {
            finding.blame_package(damaged);
        }
    }
}

/// The cause under which the file's failure to load or run was reported, if it was.
fn crash_of(path: &str, report: &Report) -> Option<Cause> {
    let is_failed_backend =
        report.drivers.iter().any(|it| it.backend.as_deref() == Some(path) && !it.backend_loads);
    let is_failed_program = report.programs.iter().any(|it| it.path == path && !it.works);
    let cause = match (is_failed_backend, is_failed_program) {
        (true, _) => Cause::BackendCrash,
        (_, true) => Cause::DebuggerCrash,
        _ => return None,
    };
    let is_waived = report.waived.iter().any(|waived| waived.cause == cause);
    (report.diagnosis.has(cause) || is_waived).then_some(cause)
}

fn full_name(package: &Package) -> Option<String> {
    let parts = [&package.name, &package.version, &package.build];
    let name = parts.into_iter().filter(|part| !part.is_empty()).join("-");
    (package.format != Format::System).then_some(name)
}
