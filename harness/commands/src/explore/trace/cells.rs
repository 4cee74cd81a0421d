//! Judges the traces of a run, and gives each cell the result that follows.

use camino::Utf8Path;
use itertools::{Itertools, chain};
use warpcheck_core::catalogue::{Cause, Distro, Finding};
use warpcheck_core::model::{
    Cell, CellResult, Explored, Fault, Mismatch, Observed, Outcome, Run, StepResult, Tally, Trouble,
};
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::{Error, Result, format};
use warpcheck_verdict::defects;
use warpcheck_verdict::verdict::{self, Comparisons, Expectations};

use super::faults::{self, Judged, Witness};
use super::library;
use super::record::{End, FORMAT, Thread, Trace};

/// The check that fails if the program gets a fatal signal. No defect excuses it.
const FAULTED: &[&str] = &["no fault"];

/// What is kept of a trace once it is judged.
#[derive(Debug)]
pub struct Summary {
    /// The index of its cell in the run.
    pub cell: usize,
    pub kernel: String,
    /// The thread that it began in. Host code has none.
    pub thread: Option<Thread>,
    pub stops: usize,
    pub seconds: f64,
    pub end: End,
    /// The place of its last stop.
    pub last_place: String,
    pub judged: Judged,
}

fn trace_of(cell: &Cell) -> Option<&String> {
    cell.explored.as_ref()?.trace.as_ref()
}

/// Reads the traces from `folder`, and keeps them in `out`.
pub fn judge(run: &mut Run, folder: &Utf8Path, out: &mut RunFolder) -> Result<Vec<Summary>> {
    let traced =
        run.cells.iter().enumerate().filter_map(|(index, it)| Some((index, it, trace_of(it)?)));
    let by_binary = traced.into_group_map_by(|(_, cell, _)| {
        let (stack, compiler) = (&cell.stack, &cell.facts.toolkit_version);
        (&cell.scenario, &stack.arch, &stack.driver, &stack.condition, compiler)
    });
    let mut summaries = Vec::new();
    for group in by_binary.into_values() {
        let traces: Vec<_> =
            group.iter().map(|(.., name)| load(folder, name, out)).try_collect()?;
        let covering =
            |cell| defects::all().iter().filter(move |it| it.coverage_in(cell).is_covered());
        let defects = group.iter().map(|(_, cell, _)| covering(cell).collect_vec()).collect_vec();
        let witness = |it: usize| Witness { trace: &traces[it], defects: &defects[it] };
        let debugger = |it: usize| &group[it].1.facts.debugger_version;
        for (own, trace) in traces.iter().enumerate() {
            let peers = (0..group.len()).filter(|other| debugger(*other) != debugger(own));
            summaries.push(Summary {
                cell: group[own].0,
                kernel: trace.innermost(0).short_name(),
                thread: trace.is_on_device.then_some(trace.stops[0].thread),
                stops: trace.stops.len(),
                seconds: trace.seconds,
                end: trace.end.clone(),
                last_place: trace.innermost(trace.stops.len() - 1).describe(),
                judged: faults::judge(witness(own), &peers.map(witness).collect_vec()),
            });
        }
    }
    summaries.sort_by_key(|summary| summary.cell);
    let conclude = |(index, cell): (usize, Cell)| {
        let observed = without_verdicts(cell.into_observed());
        Expectations::default().judge(match summaries.iter().find(|it| it.cell == index) {
            Some(summary) => with_verdicts(observed, summary),
            None => observed,
        })
    };
    run.cells = std::mem::take(&mut run.cells).into_iter().enumerate().map(conclude).collect();
    verdict::finish(run, Comparisons::OfThisRun);
    Ok(summaries)
}

fn load(folder: &Utf8Path, name: &str, out: &mut RunFolder) -> Result<Trace> {
    let path = folder.join(name);
    let refuse = |why: &dyn std::fmt::Display| Error::input(format!("{path}: {why}"));
    if !Explored::is_trace_path(name) {
        return Err(refuse(&"this is not the name of a trace"));
    }
    let text = fs_err::read_to_string(&path).map_err(Error::input_from)?;
    format::check_json(text.as_bytes(), FORMAT).map_err(|newer| refuse(&newer))?;
    let trace: Trace = serde_json::from_str(&text).map_err(|error| refuse(&error))?;
    if !trace.is_whole() {
        return Err(refuse(&"the trace is damaged"));
    }
    out.write_trace(name, &text)?;
    Ok(trace)
}

/// What the session itself showed. The steps were warpcheck's, so no scenario of the user's is to blame.
fn without_verdicts(mut cell: Observed) -> Observed {
    let faults =
        cell.explored.as_mut().map(|it| std::mem::take(&mut it.faults)).unwrap_or_default();
    let is_verdict =
        |check: &String| FAULTED == [check] || faults.iter().any(|fault| fault.signature == *check);
    cell.steps.retain(|step| !step.failure.as_ref().is_some_and(|it| is_verdict(&it.check)));
    let was_stepped = cell.explored.is_some();
    if let CellResult::Failed { trouble, .. } = &mut cell.result {
        let had_checks = !trouble.failed_checks.is_empty();
        trouble.failed_checks.retain(|check| !is_verdict(check));
        for finding in trouble.findings.iter_mut().filter(|it| it.cause == Cause::ScenarioMismatch)
        {
            *finding =
                Finding::new(Cause::Unknown, Distro::Other).because_of_all(&finding.evidence);
        }
        if was_stepped && trouble.failed_checks.is_empty() && had_checks {
            cell.result = CellResult::new(Outcome::Pass, Trouble::default());
        }
    } else if was_stepped && cell.outcome() == Outcome::Skipped {
        cell.result = CellResult::new(Outcome::Pass, Trouble::default());
    }
    Observed { is_users_scenario: false, ..cell }
}

/// A cell has one fault of each signature. That is a new one if there is any, so that it cannot hide
/// behind a known one. The mildest come last.
fn one_of_each(judged: &Judged) -> Vec<Fault> {
    let faults = judged.faults.iter().sorted_by_key(|(_, defect)| defect.is_some());
    let faults = faults.map(|(fault, _)| fault).unique_by(|fault| &fault.signature);
    faults.sorted_by_key(|fault| fault.kind == Cause::ValueUnavailable).cloned().collect()
}

fn with_verdicts(mut cell: Observed, summary: &Summary) -> Observed {
    let Summary { judged, end, .. } = summary;
    let faults = one_of_each(judged);
    let step = |fault: &Fault| {
        let (check, expected, seen) =
            (fault.signature.clone(), fault.expected.clone(), fault.seen.clone());
        let failure =
            Some(Mismatch { check, expected, seen, cause: Some(fault.kind), suspects: Vec::new() });
        StepResult { step: fault.place(cell.needs_gpu), seconds: 0.0, failure }
    };
    let own_steps = faults.iter().map(step).collect_vec();
    cell.steps.splice(..0, own_steps);
    let checks = faults.iter().map(|fault| fault.signature.clone());
    let failed_in = |more: &[&str], finding: Finding| {
        let failed_checks = chain(checks.clone(), more.iter().map(|it| it.to_string())).collect();
        let reason = finding.evidence.first().cloned();
        CellResult::new(Outcome::Fail, Trouble { reason, findings: vec![finding], failed_checks })
    };
    let right = judged.values.values().copied().sum::<Tally>().right;
    cell.result = match (cell.result, faults.first(), end) {
        (CellResult::Failed { kind, mut trouble, blocked_by }, ..) => {
            trouble.failed_checks = chain(checks.clone(), trouble.failed_checks).collect();
            CellResult::Failed { kind, trouble, blocked_by }
        }
        (result @ (CellResult::Error(_) | CellResult::Unsupported { .. }), ..) => result,
        (_, _, End::ProgramFailed(stop)) if library::is_one(&cell.scenario) => {
            let evidence = format!("warpcheck's own kernel has faulted under the debugger: {stop}");
            failed_in(FAULTED, Finding::new(Cause::Unknown, Distro::Other).because(evidence))
        }
        (_, _, End::ProgramFailed(stop)) => failed_in(FAULTED, program_failed(stop)),
        (_, Some(Fault { kind, expected, seen, .. }), _) => {
            let place = &cell.steps[0].step;
            let reason = format!("{place}: expected {expected}, but saw {seen}");
            failed_in(&[], Finding::new(*kind, Distro::Other).because(reason))
        }
        (_, _, End::NoStop) => {
            let reason = format!(
                "no stop came after {}; give the debugger a GPU of its own",
                summary.last_place
            );
            CellResult::Skipped { reason: Some(reason) }
        }
        (..) if right == 0 => {
            let reason = "no value had a second reading; add a second debugger with --debugger";
            CellResult::Skipped { reason: Some(reason.into()) }
        }
        (..) => CellResult::new(Outcome::Pass, Trouble::default()),
    };
    let values = judged.values.clone();
    cell.explored = cell.explored.map(|explored| Explored { values, faults, ..explored });
    cell
}

fn program_failed(stop: &str) -> Finding {
    let finding = Finding::new(Cause::ProgramFailed, Distro::Other);
    finding.because(format_args!("the program has a fault of its own: {stop}")).fixed_by(
        "Fix the fault that the evidence shows. Run the program under compute-sanitizer, which \
         names the line.",
    )
}
