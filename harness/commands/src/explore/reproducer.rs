//! The files that show one defect to someone who does not have warpcheck.

use itertools::{Itertools, chain};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Approach, Blame, Cell, Due, Fault, FoundDefect, Means, Moment};
use warpcheck_core::support::Result;
use warpcheck_report::issue::{Case, Comparison, Tried};
use warpcheck_runner::Project;
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::defects::{self, Part};

use super::core_dump;
use super::examine::visits_of;
use super::group::Signature;
use super::listing::{Build, KERNEL, Listing, Probed};
use super::types::Scalar;

/// A scenario that a correct debugger passes, and whose last step is the one that goes wrong in the
/// cell `failed`.
pub fn scenario(
    name: &str,
    listing: &Listing,
    signature: &Signature,
    failed: &Cell,
) -> Result<Scenario> {
    let fault = signature.fault_in(failed);
    let unfinished = failed.explored.as_ref().and_then(|it| it.unfinished.as_ref());
    let approach = fault.map_or(unfinished, |it| it.approach.as_ref());
    let mut steps = Vec::from(listing.steps_to_kernel());
    steps.extend(match (approach, fault) {
        (Some(approach), _) => approach_steps(listing, approach, fault),
        (None, Some(fault)) => chain(stop_at(listing, &fault.at), checks(listing, fault)).collect(),
        // Where a session broke down is not known, so this stops at the probes as it did.
        (None, None) => {
            let breaks = listing.probes.keys();
            let breaks = breaks.map(|line| format!("break = \"{}:{line}\"", listing.file()));
            let rest = [resume(listing, "continue", ""), proof(listing), FINISH_PROGRAM.into()];
            chain(breaks, rest).collect()
        }
    });
    let proves_lines =
        fault.is_some_and(|it| it.expression.is_none()) && listing.build != Build::Host;
    let proves_lines = proves_lines && !steps.iter().any(|step| step.starts_with("print"));
    let proof = if proves_lines { "proof = \"lines\"\n" } else { "" };
    let steps = steps.iter().map(|step| format!("  {{ {step} }},\n")).join("");
    listing.scenario(
        name,
        &format!(
            "about = \"A generated kernel that showed: {signature}\"\n{proof}steps = [\n{steps}]\n"
        ),
    )
}

const FINISH_PROGRAM: &str = "finish-program = true";

/// A step that reads from the device, which every scenario on the GPU must have.
fn proof(listing: &Listing) -> String {
    format!("print = \"blockDim.x\", is = {}", listing.threads)
}

fn resume(listing: &Listing, command: &str, more: &str) -> String {
    format!("{command} = true, stops = {{ on = \"{}\"{more} }}", listing.build.side())
}

fn stop_at(listing: &Listing, at: &Moment) -> [String; 2] {
    let mut condition = format!("blockIdx.x == {} && threadIdx.x == {}", at.block, at.thread);
    if listing.build != Build::Lines {
        condition += &format!(" && {} == {}", visits_of(listing.thread_of(at)), at.visit);
    }
    let place = format!("{}:{}", listing.file(), at.line);
    let stop = resume(listing, "continue", &format!(", at = \"{place}\""));
    [format!("break = \"{place}\", if = \"{condition}\""), stop]
}

/// With no `fault`, the session broke down in the last thing that `approach` did.
fn approach_steps(listing: &Listing, approach: &Approach, fault: Option<&Fault>) -> Vec<String> {
    let Approach { from, means } = approach;
    let mut steps = Vec::from(stop_at(listing, from));
    steps.extend(["delete-breakpoints = true".into(), proof(listing)]);
    let at = fault.map_or(from, |fault| &fault.at);
    let focus = format!("focus = {{ block = {}, thread = {} }}", at.block, at.thread);
    match means {
        Means::Steps { commands, due } => {
            let own_thread = format!(", thread = {}", from.thread);
            let more = if *due == Some(Due::Thread) && listing.build != Build::Host {
                &own_thread
            } else {
                ""
            };
            steps.extend(commands.iter().map(|command| resume(listing, command, more)));
            steps.extend((at.thread != from.thread).then_some(focus));
            let visits = visits_of(listing.thread_of(from));
            match due {
                Some(Due::Thread) => {
                    steps.push(format!("print = \"threadIdx.x\", is = {}", from.thread));
                }
                Some(Due::Visits(most)) => {
                    steps.push(format!("print = \"{visits} <= {most}\", is = true"));
                }
                Some(Due::Depth(depth)) => {
                    let level = depth - 1;
                    steps.push(format!(
                        "console = \"backtrace\", shows = '#{level} .*\\b{KERNEL}\\b'"
                    ));
                }
                None => steps.extend(fault.iter().flat_map(|fault| checks(listing, fault))),
            }
        }
        Means::Assignment { expression, value } => {
            steps.push(format!("set = \"variable {expression} = {value}\""));
            let printed = fault.filter(|fault| fault.kind == Cause::WrongValue);
            steps.extend(
                printed.map(|it| format!("{FINISH_PROGRAM}, output = \"{}\"", it.expected)),
            );
        }
        Means::CoreDump => {
            steps.extend(
                [core_dump::command().as_str(), "kill"].map(|it| format!("console = \"{it}\"")),
            );
            steps.push(format!(
                "open-core = \"{}\", stops = {{ on = \"device\" }}",
                core_dump::FILE
            ));
            steps.push(focus);
            steps.extend(fault.iter().flat_map(|fault| checks(listing, fault)));
        }
    }
    steps
}

/// Whether `cell`, which is of a [`scenario`], has failed in the way that it is meant to show.
pub fn shows(signature: &Signature, cell: &Cell) -> bool {
    // These checks give a cell other causes than the faults that they show.
    let starts: &[_] = match signature.kind {
        Cause::WrongStop => &["frame ", "backtrace", "print seen[", "print threadIdx"],
        Cause::ValueUnavailable => &["set variable", "print $"],
        _ => &["info args", "finish-program: output"],
    };
    let first = cell.failed_checks().first();
    let is_in_own_check = first.is_some_and(|check| starts.iter().any(|it| check.starts_with(it)));
    cell.outcome() == signature.outcome && (cell.cause() == Some(signature.kind) || is_in_own_check)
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
    let probed = listing.value_of(fault);
    if let Some((pack, place)) = probed.and_then(Probed::in_pack) {
        let shown =
            format!("(?s)({pack}\\S* = .*){{{place}}}{pack}\\S* = {}\\s", regex::escape(expected));
        return vec![proof(listing), format!("console = \"info args\", shows = '{shown}'")];
    }
    let is = match probed.map(|it| it.scalar) {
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
    project: &Project,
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
        Some(fault @ Fault { expected, seen, .. }) => {
            format!("{}\nexpected  {expected}\nseen      {seen}", fault.place(failed.needs_gpu))
        }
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
    files.push(("issue.md".into(), crate::bug_report::write_for(&case, project)));
    files
}

fn remarks(defect: &FoundDefect) -> Vec<String> {
    let truth = match defect.seed {
        Some(_) => "What is expected comes from the program's own output with no debugger.",
        None => {
            "What is expected comes from a second reading, such as that after the call's return."
        }
    };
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
