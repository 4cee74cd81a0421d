//! The files that show one defect to someone who does not have warpcheck.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Fault, FoundDefect};
use warpcheck_core::support::Result;
use warpcheck_report::markup::{fenced, table_head, table_row};
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::defects::Part;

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
    failed: &Cell,
    across_stacks: &[&Cell],
) -> Vec<(String, String)> {
    let mut files = Vec::new();
    let reproducer = scenario.reproducer();
    let script = reproducer.script.join("\n") + "\n";
    let releases = |cell: &Cell| {
        let release =
            |part: Part| part.release_in(&cell.facts).0.map_or("-".into(), |it| it.to_string());
        [Part::Debugger, Part::Compiler, Part::Driver].map(release)
    };
    let [debugger, compiler, driver] = releases(failed);
    let gpu = failed.facts.gpu_model.as_deref().unwrap_or("no GPU");
    let mut issue = format!("# cuda-gdb {debugger}: {signature}\n\n");
    issue +=
        &format!("Seen with nvcc {compiler}, driver {driver} and {gpu}.\n\n## What happens\n\n");
    issue += &match signature.fault_in(failed) {
        Some(fault) => fenced(
            "text",
            &format!("{fault}\nexpected  {}\nseen      {}", fault.expected, fault.seen),
        ),
        None => fenced("text", failed.reason().unwrap_or_default()),
    };
    issue += "What is expected comes from the program's own output with no debugger.\n\n";
    issue.extend(defect.remarks().iter().map(|remark| format!("- {remark}\n")));

    let arch = if failed.needs_gpu { failed.stack.arch.as_str() } else { "sm_80" };
    let commands = format!("ARCH={arch}\n{}\n{}", reproducer.build.join("\n"), reproducer.debug);
    issue += &format!("\n## To reproduce\n\n{}", fenced("sh", &commands));
    let sources = reproducer.sources.iter().map(|(name, text)| (name.as_str(), text));
    for (name, text) in sources.chain([("session.gdb", &script)]) {
        issue += &format!("`{name}`:\n\n{}", fenced("", text));
        files.push((name.to_owned(), text.clone()));
    }
    let row = |cell: &&Cell| {
        let result = match cell.outcome() {
            _ if signature.is_in(cell) => "shows it".into(),
            outcome if outcome.is_failure() => "fails in another way".into(),
            outcome => outcome.to_string(),
        };
        table_row(releases(cell).into_iter().chain([result]))
    };
    if !across_stacks.is_empty() {
        issue +=
            &format!("## By release\n\n{}", table_head(["cuda-gdb", "nvcc", "Driver", "Result"]));
        issue.extend(across_stacks.iter().map(row).unique());
    }
    files.push(("scenario.toml".into(), scenario.files.document.text.clone()));
    files.push(("issue.md".into(), issue.trim_end().to_owned() + "\n"));
    files
}
