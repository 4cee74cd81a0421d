//! The files that show one defect to someone who does not have warpcheck.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Blame, Cell, Fault, FoundDefect};
use warpcheck_core::support::Result;
use warpcheck_provision::provision::Provisioner;
use warpcheck_report::issue::{Case, Comparison, Tried};
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::defects::{self, Part};

use super::group::Signature;
use super::listing::{Build, Listing};
use super::types::Scalar;

/// A scenario that a correct debugger passes, and whose last step is the one that goes wrong.
pub fn scenario(
    name: &str,
    listing: &Listing,
    signature: &Signature,
    fault: Option<&Fault>,
) -> Result<Scenario> {
    let (side, file) = (listing.build.side(), listing.file());
    let mut steps = Vec::from(listing.build.steps_to_kernel());
    let go_on = |at: &str| format!("continue = true, stops = {{ on = \"{side}\"{at} }}");
    match fault {
        Some(fault) => {
            let at = &fault.at;
            let mut condition =
                format!("blockIdx.x == {} && threadIdx.x == {}", at.block, at.thread);
            if listing.build != Build::Lines {
                let thread = at.block * listing.threads + at.thread;
                condition += &format!(" && seen[{thread}] == {}", at.visit);
            }
            steps.push(format!("break = \"{file}:{}\", if = \"{condition}\"", at.line));
            steps.push(go_on(&format!(", at = \"{file}:{}\"", at.line)));
            steps.extend(checks(listing, fault));
        }
        // Where a session broke down is not known, so this stops at the probes as it did.
        None => {
            steps.extend(listing.probes.keys().map(|line| format!("break = \"{file}:{line}\"")));
            steps.extend([go_on(""), format!("print = \"blockDim.x\", is = {}", listing.threads)]);
            steps.push("finish-program = true".into());
        }
    }
    let proves_lines =
        fault.is_some_and(|it| it.expression.is_none()) && listing.build != Build::Host;
    let proof = if proves_lines { "proof = \"lines\"\n" } else { "" };
    let steps = steps.iter().map(|step| format!("  {{ {step} }},\n")).join("");
    listing.scenario(
        name,
        &format!(
            "about = \"A generated kernel that showed: {signature}\"\n{proof}steps = [\n{steps}]\n"
        ),
    )
}

/// Whether `cell`, which is of a [`scenario`], has failed in the way that it is meant to show.
pub fn shows(signature: &Signature, cell: &Cell) -> bool {
    let is_of_stack =
        |check: &String| check.starts_with("frame ") || check.starts_with("backtrace");
    let is_in_stack =
        signature.kind == Cause::WrongStop && cell.failed_checks().first().is_some_and(is_of_stack);
    cell.outcome() == signature.outcome && (cell.cause() == Some(signature.kind) || is_in_stack)
}

fn checks(listing: &Listing, fault: &Fault) -> Vec<String> {
    let Fault { at, expected, wrong_lines, .. } = fault;
    // A right backtrace of optimised code may lack frames, so only what it must not hold is known.
    if !wrong_lines.is_empty() {
        let (file, lines) = (regex::escape(&listing.file()), wrong_lines.iter().join("|"));
        return vec![format!("console = \"backtrace\", hides = ' at \\S*{file}:({lines})\\b'")];
    }
    let Some(expression) = &fault.expression else {
        let frames = at.stack.iter().enumerate();
        let check = |(level, line)| format!("console = \"frame {level}\", shows = ':{line}\\b'");
        return frames.map(check).collect();
    };
    let is = match listing.value_of(fault).map(|it| it.scalar) {
        Some(Scalar::Half | Scalar::Bfloat) => {
            format!(
                "is = {expected}, within = {:.1e}",
                expected.parse().map_or(0.0, f64::abs) / 1500.0
            )
        }
        // A character is printed with its glyph.
        Some(Scalar::I8 | Scalar::U8) => format!("matches = '^{expected} '"),
        _ => format!("is = \"{expected}\""),
    };
    let frame = (at.frame > 0).then(|| format!("console = \"frame {}\"", at.frame));
    frame.into_iter().chain([format!("print = \"{expression}\", {is}")]).collect()
}

/// The name and the text of each file. `failed` is the cell in which the program showed the fault,
/// and `across_stacks` its cells on every stack.
pub fn files(
    defect: &FoundDefect,
    scenario: &Scenario,
    signature: &Signature,
    (failed, across_stacks): (&Cell, &[&Cell]),
    provisioner: &Provisioner,
) -> Vec<(String, String)> {
    let reproducer = scenario.reproducer();
    let mut files = Vec::from_iter(reproducer.sources.clone());
    files.push(("session.gdb".into(), reproducer.script.join("\n") + "\n"));
    files.push(("scenario.toml".into(), scenario.files.document.text.clone()));

    let known = defects::all().iter().find(|known| defect.known.as_ref() == Some(&known.id));
    let part = match defect.blame {
        Blame::Debugger => Some(Part::Debugger),
        Blame::Compiler => Some(Part::Compiler),
        Blame::Driver => Some(Part::Driver),
        Blame::Unknown => known.map(|known| known.part),
    };
    let tested = across_stacks.iter().filter(|cell| cell.outcome().is_tested());
    let tried = tested.map(|cell| Tried::new(cell, signature.is_in(cell))).collect_vec();
    let observation = match signature.fault_in(failed) {
        Some(fault) => format!("{fault}\nexpected  {}\nseen      {}", fault.expected, fault.seen),
        None => failed.reason().unwrap_or_default().to_owned(),
    };
    let case = Case {
        cell: failed,
        symptom: signature.to_string(),
        // A known defect is named only where the controls do not contradict it.
        defect: known.filter(|known| Some(known.part) == part),
        part,
        comparison: Comparison::of(failed, &tried, part),
        reproducer: Some(reproducer),
        observations: vec![observation],
        remarks: remarks(defect),
        transcript: String::new(),
        names: [failed.stack.runner.as_str()].into_iter().chain(failed.node_name()).collect(),
    };
    files.push(("issue.md".into(), crate::bug_report::write(&case, None, Some(provisioner))));
    files
}

fn remarks(defect: &FoundDefect) -> Vec<String> {
    let truth = "What is expected comes from the program's own output with no debugger.";
    let script = match defect.is_confirmed {
        true => "The steps of session.gdb were run, and showed it.",
        false => "The steps of session.gdb have not been seen to show it.",
    };
    let shortfall = defect
        .shortfall
        .iter()
        .map(|why| format!("The program is not fully reduced, because {why}."));
    [truth.to_owned(), script.to_owned()].into_iter().chain(shortfall).collect()
}
