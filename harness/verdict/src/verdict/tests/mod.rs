mod accept;
mod defects;
mod judge;
mod own_scenarios;

use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::Outcome::Pass;
use warpcheck_core::model::{Cell, CellKey, Outcome, StackKey, StoredCell};
use warpcheck_core::support::Document;

use crate::verdict::{Baseline, Expectations};

pub fn cell(debugger: &str, outcome: Outcome) -> Cell {
    let stack = StackKey { arch: "sm_90".into(), debugger: debugger.into(), ..StackKey::default() };
    let mut cell = StoredCell::new(CellKey { stack, scenario: "s".into() }, outcome, true);
    cell.facts.gpu_way = Some("cdi".into());
    cell.facts.module_version = Some("580.1".into());
    cell.snapshot = (outcome == Pass).then(|| "1. print i\n   value: 70\n".into());
    cell.findings
        .extend(outcome.is_failure().then(|| Finding::new(Cause::NoDevice, Distro::Other)));
    cell.into()
}

fn expecting(entries: &str) -> Expectations {
    let text = format!("format = 1\nentry = [{entries}]");
    let baseline = Baseline::parse(Document { name: "b.toml".into(), text }).unwrap();
    Expectations { baseline, ..Expectations::default() }
}
