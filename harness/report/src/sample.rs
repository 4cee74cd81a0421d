//! Made-up runs for this module's tests.

use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{
    Cell, CellKey, FORMAT, Node, Outcome, Run, Shard, StackKey, StoredCell, Verdict,
};

pub fn pass(driver: &str, debugger: &str, scenario: &str) -> Cell {
    let stack = StackKey {
        arch: "sm_90".into(),
        driver: driver.into(),
        toolkit: "13.2".into(),
        debugger: debugger.into(),
        image: "minimal".into(),
        sandbox: "container".into(),
        gpu: "auto".into(),
        ..Default::default()
    };
    let key = CellKey { stack, scenario: scenario.into() };
    Cell::from(StoredCell { verdict: Verdict::Ok, ..StoredCell::new(key, Outcome::Pass, true) })
}

pub fn crashed(cell: Cell) -> Cell {
    let finding = Finding::new(Cause::BackendCrash, Distro::Other).because("libprotobuf FATAL");
    let reason = Some("run: the back end died".into());
    let (outcome, verdict) = (Outcome::Crash, Verdict::Regressed);
    Cell::from(StoredCell {
        outcome,
        verdict,
        reason,
        findings: vec![finding],
        baseline: Some(Outcome::Pass),
        ..cell.into()
    })
}

pub fn skipped(cell: Cell) -> Cell {
    let reason = Some("needs two GPUs".into());
    Cell::from(StoredCell {
        outcome: Outcome::Skipped,
        verdict: Verdict::Untested,
        reason,
        ..cell.into()
    })
}

pub fn reused(ran: &str, cell: Cell) -> Cell {
    Cell::from(StoredCell { reused: Some(ran.into()), ..cell.into() })
}

pub fn run(cells: Vec<Cell>) -> Run {
    let shards = vec![Shard { plan: "plan".into(), count: 1, index: 1 }];
    Run { format: FORMAT, started: "2026-01-01T00:00:00Z".into(), shards, cells, ..Run::default() }
}

pub fn grid(stacks: usize, scenarios: usize) -> Run {
    let cells = itertools::iproduct!(0..stacks, 0..scenarios).map(|(stack, scenario)| {
        let driver = format!(
            "package:build/a/rather/long/path/to/the/packages/of/the/driver/nvidia-{}.deb",
            stack / 4
        );
        let cell = pass(&driver, &format!("12.{}", stack % 4), &format!("scenario-{scenario}"));
        if stack % 7 == 3 { crashed(cell) } else { cell }
    });
    run(cells.collect())
}

/// A driver that regressed, a debugger that is known to hang, a changed snapshot and some skips.
pub fn mixed() -> Run {
    let drivers = ["host", "compat:590", "compat:595"];
    let places = itertools::iproduct!(drivers, ["12.2", "13.2"], ["break", "step", "two-gpus"]);
    let cells = places.map(|(driver, debugger, scenario)| {
        let cell = pass(driver, debugger, scenario);
        match (driver, debugger, scenario) {
            (_, _, "two-gpus") => skipped(cell),
            ("compat:595", ..) => crashed(cell),
            ("host", "12.2", _) => {
                let findings = vec![Finding::new(Cause::DebuggerTooOld, Distro::Other)];
                Cell::from(StoredCell {
                    outcome: Outcome::Hang,
                    verdict: Verdict::Known,
                    findings,
                    ..cell.into()
                })
            }
            ("compat:590", "13.2", "step") => {
                let snapshot_diff = Some("@@ -1 +1 @@\n-line: 12\n+line: 13\n".into());
                Cell::from(StoredCell { verdict: Verdict::Changed, snapshot_diff, ..cell.into() })
            }
            _ => cell,
        }
    });
    run(cells.collect())
}

/// The cell as it would be on a host with this driver's version.
pub fn on(version: &str, cell: Cell) -> Cell {
    let mut cell = StoredCell::from(cell);
    cell.facts.module_version = Some(version.into());
    cell.facts.libcuda_sha256 = Some(warpcheck_core::support::digest::of_bytes(version));
    cell.into()
}

/// The cell as it would be on this node.
pub fn at(name: &str, cell: Cell) -> Cell {
    Cell::from(StoredCell {
        node: Some(Node { name: name.into(), gpu: Some(format!("GPU-{name}")) }),
        ..cell.into()
    })
}

/// The run, as if its transcripts were in a folder that does not exist.
pub fn stored(run: Run) -> super::StoredRun {
    let folders = run.cells.iter().map(|cell| vec!["/nowhere".into(); 2 + cell.tries.len()]);
    super::StoredRun { folders: folders.collect(), defect_folders: Vec::new(), run }
}

/// Changes each of `cells` in its stored form.
pub fn edit(cells: &mut [Cell], change: impl Fn(&mut StoredCell)) {
    for cell in cells {
        let mut stored = cell.clone().into();
        change(&mut stored);
        *cell = stored.into();
    }
}
