//! Groups and blames the faults of the library kernels, and writes a reproducer for each group.

use std::time::{Duration, Instant};

use itertools::{Itertools, chain};
use warpcheck_core::model::{Approach, Cell, Due, Fault, FoundDefect, Means, Moment};
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Document, Result, interrupt};
use warpcheck_runner::{self as runner, Options, Project, RunHost};
use warpcheck_session::scenario::Scenario;
use warpcheck_verdict::plan::Filter;

use super::cells::Summary;
use super::record::End;
use super::{core_dumps, library};
use crate::explore::blame::blame;
use crate::explore::group::{Group, groups};
use crate::explore::reproducer;

const SHORTFALL: &str = "library code has to be cut by hand";
const CORE_FILE: &str = "stop.core";

/// Each reproducer is tried on the stack that showed its fault, for as long as the time lasts.
pub fn write(
    (cells, summaries): (&[Cell], &[Summary]),
    (project, host, time): (&mut Project, &RunHost, Duration),
    out: &mut RunFolder,
) -> Result<Vec<FoundDefect>> {
    let (start, everything) = (Instant::now(), cells.iter().collect_vec());
    let mut found = Vec::new();
    for (group, number) in groups(cells).into_iter().zip(1..) {
        let Group { signature, .. } = &group;
        let effort =
            |cell: &&&Cell| signature.fault_in(cell).map(|it| (it.at.visit, it.at.stack.len()));
        let Some(failed) = group.cells.iter().min_by_key(effort).copied() else { continue };
        let name = format!("{number:02}-{}", signature.to_string().replace(' ', "-"));
        let source = library::source(&failed.scenario)?;
        let scenario = scenario(&name, &source, &group, signature.fault_in(failed))?;
        let left = time.saturating_sub(start.elapsed());
        let tried = confirm(&scenario, failed, (project, host, left))?;
        // A trace that was cut short may only have missed the fault.
        let own = summaries.iter().find(|it| std::ptr::eq(&cells[it.cell], failed));
        let has_got_far = |it: &&Summary| {
            let is_as_long = cells[it.cell].stack.toolkit == failed.stack.toolkit
                && own.is_some_and(|own| it.stops >= own.stops);
            it.end == End::ThreadEnded || is_as_long || signature.is_in(&cells[it.cell])
        };
        let across_stacks = summaries.iter().filter(has_got_far).map(|it| &cells[it.cell]);
        let across_stacks = across_stacks.filter(|it| it.scenario == failed.scenario).collect_vec();
        let defect = FoundDefect {
            lines: source.lines().count(),
            shortfall: Some(SHORTFALL.into()),
            is_confirmed: tried.is_some_and(|cell| reproducer::shows(signature, &cell)),
            ..group.defect(blame(signature, failed, &across_stacks, &everything))
        };
        let files =
            reproducer::files(&defect, &scenario, signature, (failed, &across_stacks), project);
        found.push(FoundDefect { reproducer: out.write_reproducer(&name, &files)?, ..defect });
    }
    Ok(found)
}

fn confirm(
    scenario: &Scenario,
    failed: &Cell,
    (project, host, time): (&mut Project, &RunHost, Duration),
) -> Result<Option<Cell>> {
    if time.is_zero() || interrupt::check().is_err() {
        return Ok(None);
    }
    project.scenarios = vec![scenario.clone()];
    let scratch = Scratch::new()?;
    let (out, filter) = (scratch.path.clone(), Filter::only(&failed.stack));
    let options =
        Options { out, filter, time_limit: Some(time), is_quiet: true, ..Options::default() };
    Ok(runner::run(project, host, &options)?.run.cells.pop())
}

/// With no `fault` the session broke down, and this steps as it did at first.
fn scenario(name: &str, source: &str, group: &Group, fault: Option<&Fault>) -> Result<Scenario> {
    let start = [
        format!("break = \"{}\"", library::KERNEL),
        "run = true, stops = { on = \"device\" }".into(),
        "print = \"scale\", is = 1.5".into(),
        "delete-breakpoints = true".into(),
    ];
    let rest = fault
        .map_or(vec!["step = true, repeat = 30, stops = { on = \"device\" }".into()], steps_to);
    let steps = chain(start, rest).map(|step| format!("  {{ {step} }},\n")).join("");
    let (file, signature) = (library::FILE, &group.signature);
    let text = format!(
        "about = \"Library code that showed: {signature}\"\nkernel = \"{file}\"\nexclusive = true\nsteps = [\n{steps}]\n"
    );
    let scenario =
        Scenario::parse(Document { name: format!("{name}.toml"), text }, &|_| Ok(source.into()))?;
    Ok(Scenario { area: Some(Scenario::GENERATED.into()), ..scenario })
}

fn steps_to(fault: &Fault) -> Vec<String> {
    let Moment { line, thread, visit, file, .. } =
        fault.approach.as_ref().map_or(&fault.at, |it| &it.from);
    let place = format!("{}:{line}", file.as_deref().unwrap_or(library::FILE));
    let mut steps = vec![
        format!("break = \"{place}\", if = \"threadIdx.x == {thread}\""),
        format!("continue = true, repeat = {}, stops = {{ on = \"device\" }}", visit + 1),
        "delete-breakpoints = true".into(),
    ];
    match &fault.approach {
        Some(Approach { means: Means::Steps { due, .. }, .. }) => {
            let own = (*due == Some(Due::Thread)).then(|| format!(", thread = {thread}"));
            steps.push(format!(
                "step = true, stops = {{ on = \"device\"{} }}",
                own.unwrap_or_default()
            ));
            steps.extend(
                fault
                    .wrong_lines
                    .iter()
                    .map(|it| format!("console = \"frame 0\", hides = ':{it}\\b'")),
            );
            return steps;
        }
        Some(_) => steps.extend([
            format!("console = \"{}\"", core_dumps::command(CORE_FILE)),
            "console = \"kill\"".into(),
            format!("open-core = \"{CORE_FILE}\", stops = {{ on = \"device\" }}"),
            format!("focus = {{ thread = {thread} }}"),
        ]),
        None => {}
    }
    match &fault.expression {
        Some(name) => steps.extend([
            format!("console = \"frame {}\"", fault.at.frame),
            format!("print = \"{name}\", matches = '''{}'''", pattern(&fault.expected)),
        ]),
        None => steps.push(format!("console = \"backtrace\", shows = '\\b{}\\b'", library::KERNEL)),
    }
    steps
}

/// An address keeps only its last digits from run to run, and a trace only the start of a long value.
fn pattern(value: &str) -> String {
    match (value.find("0x"), value.find(['#', '"'])) {
        (Some(0 | 1), _) => format!(
            "0x[0-9a-f]*{}\\b",
            &value[value.len().saturating_sub(3).max(3).min(value.len())..]
        ),
        (Some(end), _) | (_, Some(end)) => format!("^{}", regex::escape(value[..end].trim_end())),
        _ => format!("^{}$", regex::escape(value)),
    }
}
