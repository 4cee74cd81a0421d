//! A small list of made-up defects, so that the tests of each format outlast changes to the real one.

use super::Part::{Compiler, Debugger, Driver};
use super::Severity::{Cosmetic, Lost, Unavailable, Wrong};
use super::{AtFault, Defect, Releases, all};

pub fn list() -> Vec<Defect> {
    let rows = [
        (
            "caller-wrong",
            Wrong,
            Debugger,
            "13.0 13.2",
            "12.4 12.9",
            "A caller's variable is wrong.",
        ),
        ("focus-moves", Wrong, Debugger, "12.9", "12.4 13.0 13.2", "A step moves the focus."),
        ("local-hidden", Wrong, Compiler, "13.2", "12.4 13.0", "A local shows the outer variable."),
        ("frame-skipped", Wrong, Compiler, "13.0 13.2", "12.4", "A backtrace lacks a caller."),
        ("error-lost", Wrong, Driver, "580 590", "", "The program gets no error."),
        ("stop-lost", Lost, Debugger, "12.4 12.9 13.0", "", "A breakpoint is missed."),
        ("dump-crashes", Lost, Debugger, "13.2", "12.4 12.9 13.0", "A core dump kills it."),
        ("cast-fails", Unavailable, Debugger, "12.4 12.9 13.0", "13.2", "A cast is refused."),
        ("enums-mangled", Cosmetic, Compiler, "12.4 13.2", "", "Enums have mangled names."),
    ];
    let versions = |list: &str| list.split_whitespace().map(|it| it.parse().unwrap()).collect();
    let defect = |(id, severity, part, wrong, right, summary): (&str, _, _, _, _, &str)| {
        let mut defect = all()[0].clone();
        (defect.id, defect.summary) = (id.into(), summary.into());
        (defect.severity, defect.part, defect.at_fault) = (severity, part, AtFault::Debugger);
        (defect.wrong, defect.right) = (versions(wrong), versions(right));
        (defect.build, defect.since, defect.only_on_drivers) = (None, None, Vec::new());
        defect.seen_on.drivers = vec!["580".into()];
        defect
    };
    rows.map(defect).into()
}

pub fn toolkit(release: &str) -> Releases {
    Releases { debugger: release.parse().ok(), compiler: release.parse().ok(), driver: None }
}
