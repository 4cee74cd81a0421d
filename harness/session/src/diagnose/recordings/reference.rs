//! Holds the reference run against the scenarios in the checkout. Only a new run on a GPU can fix a
//! failure here, so the test runs only when it is asked for.
//!
//! The checkout's copy lacks most transcripts of passes. `WARPCHECK_REFERENCE` names the whole run.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::model::{Cell, Outcome, Run, SnapshotAlias};

use super::mutations;
use super::recording::{CellResult, Recording, checkout};
use crate::diagnose::{Controls, UnderTest};
use crate::scenario::{self, Scenario};

fn recording(run: &Utf8Path, cell: &Cell, scenario: &Scenario, transcript: &str) -> Recording {
    let text = fs_err::read_to_string(run.join(transcript)).unwrap();
    // Only a failure's transcript ends in its controls. A pass was on the driver in its facts.
    let recorded = text.lines().find_map(|line| line.split_once(" # controls "));
    let (libcuda, backend) = (cell.facts.libcuda_sha256.clone(), cell.facts.backend_sha256.clone());
    let of_pass = Controls {
        under_test: UnderTest { libcuda, backend, ..UnderTest::default() },
        ..Controls::default()
    };
    let version = |text: &Option<String>| text.as_ref()?.parse().ok();
    let releases = scenario::Releases {
        debugger: version(&cell.facts.debugger_version),
        toolkit: version(&cell.facts.toolkit_version),
        driver: version(&cell.facts.driver_version),
    };
    Recording {
        name: transcript.to_owned(),
        scenario: scenario.for_releases(&releases).unwrap(),
        controls: recorded.map_or(of_pass, |(_, json)| serde_json::from_str(json).unwrap()),
        transcript: text,
        expected: CellResult {
            outcome: cell.outcome(),
            // A replay knows no defects, so it is held to the cause that no defect has amended.
            cause: cell.result.findings().first().map(|finding| finding.cause),
            failed_checks: cell.failed_checks().to_vec(),
            snapshot: cell.snapshot().map(str::to_owned),
        },
    }
}

/// How the replay differs from the cell, if it does.
fn staleness(recording: &Recording) -> Option<String> {
    let (seen, mut result) = recording.replay();
    // A run may name the lines of its snapshot, or number them.
    let named = seen.named_snapshot(&|path| recording.scenario.source_at(path));
    if let Some(stored) = recording.expected.snapshot.as_ref().filter(|_| result.snapshot.is_some())
        && SnapshotAlias::restate(stored, &named.text, &named.aliases) == named.text.trim()
    {
        result.snapshot = Some(stored.clone());
    }
    let why = seen.reason().unwrap_or_else(|| format!("it replays to {result:?}"));
    (result != recording.expected).then(|| format!("{} is stale: {why}", recording.name))
}

/// Says so if no snapshot that warpcheck ships is that of this pass, to the letter.
fn unshipped_snapshot(pass: &Recording) -> Option<String> {
    let named = pass.replay().0.named_snapshot(&|path| pass.scenario.source_at(path));
    let shipped = scenario::shipped_snapshots();
    let body = format!("\n---\n{}", named.text.trim_end());
    let is_shipped = shipped.values().any(|file| file.trim_end().ends_with(&body));
    (!is_shipped).then(|| format!("{} has a snapshot that is not shipped:{body}", pass.name))
}

#[test]
#[ignore = "only a new reference run can fix a failure"]
fn the_reference_run_is_of_the_scenarios_in_the_checkout() {
    let folder = std::env::var("WARPCHECK_REFERENCE")
        .map_or(checkout("results/reference"), Utf8PathBuf::from);
    let Run { cells, scenarios, .. } = Run::load(&folder).unwrap();
    let mut cells = cells.iter().into_group_map_by(|cell| cell.scenario.as_str());
    let mut problems = Vec::new();
    for scenario in scenario::built_in().unwrap() {
        let own = cells.remove(scenario.name.as_str()).unwrap_or_default();
        if own.is_empty() && scenario.request_tag().is_some() {
            continue;
        }
        let replayable =
            |cell: &&Cell| Some(recording(&folder, cell, &scenario, cell.transcript.as_ref()?));
        let recordings = own.iter().filter_map(replayable).collect_vec();
        let stale = recordings.iter().filter_map(staleness).collect_vec();
        if own.is_empty() {
            problems.push(format!("{} has no cell", scenario.name));
        } else if scenarios.get(&scenario.name) != Some(&scenario.reproducer()) {
            problems.push(format!("{} has other sources or commands now", scenario.name));
        } else if stale.is_empty() {
            let pass = recordings.iter().find(|one| one.expected.outcome == Outcome::Pass);
            problems.extend(pass.and_then(unshipped_snapshot));
            let unnoticed = pass.into_iter().flat_map(mutations::unnoticed);
            problems.extend(unnoticed.map(|step| format!("a changed value passes in {step}")));
        }
        problems.extend(stale);
    }
    problems.extend(cells.keys().sorted().map(|name| format!("{name} is no longer a scenario")));
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
