//! A bug report on one cell, in Markdown, for someone who has never heard of warpcheck.

use itertools::Itertools;

use super::cell::{flaky_tries, is_unexpected, problem};
use super::change;
use super::markup::{escaped, fenced, table_head, table_row};
use super::matrix::{CellInRow, Matrix};
use super::redact::{self, Redactor};
use crate::catalogue::Cause;
use crate::model::{Cell, Outcome, Reproducer, Run};
use crate::support::text;

/// Which cell to report. The cell must match every field that is set.
pub struct Choice<'a> {
    /// A cell's id, as in the HTML page's links, or a scenario's name.
    pub cell: Option<&'a str>,
    pub cause: Option<Cause>,
}

/// Picks one of the cells that went wrong. It prefers a cell that turns the run red, then a
/// failure, then the shortest script.
pub fn choose<'a>(run: &'a Run, choice: &Choice) -> Option<&'a Cell> {
    let matrix = Matrix::of(run);
    let named = |placed: &CellInRow| {
        choice.cell.is_none_or(|name| name == placed.cell.scenario || name == matrix.id(*placed))
    };
    let cells = matrix.cells().filter(named).map(|placed| placed.cell).filter(|cell| {
        let caused = choice.cause.is_none_or(|cause| cell.cause() == Some(cause));
        caused && (cell.outcome.is_failure() || is_unexpected(cell))
    });
    let length =
        |cell: &Cell| run.scenarios.get(&cell.scenario).map_or(usize::MAX, |it| it.script.len());
    // A cell with no steps was not run: the failure of another cell blocked it.
    cells.min_by_key(|cell| {
        (!is_unexpected(cell), !cell.outcome.is_failure(), cell.steps.is_empty(), length(cell))
    })
}

pub fn render(run: &Run, cell: &Cell) -> String {
    let passing = nearest_pass(run, cell);
    let runners = run.cells.iter().map(|cell| cell.stack.runner.as_str()).unique();
    let redactor = Redactor::new(runners, &serde_json::json!([cell, passing]).to_string());
    let report = Report { run, cell, passing, redactor };
    let reproducer = match run.scenarios.get(&cell.scenario) {
        Some(reproducer) => report.reproducer(reproducer),
        None => "The run holds no reproducer for this scenario.\n".into(),
    };
    format!(
        "# {}\n\n{}## Expected and seen\n\n{}## Versions\n\n{}## To reproduce\n\n{reproducer}",
        report.title(),
        report.scope(),
        report.observation(),
        report.versions(),
    )
}

/// The passing cell of the same scenario that differs in the fewest labels. Ties go to the closest
/// versions, and then to the fewest changed facts.
fn nearest_pass<'a>(run: &'a Run, cell: &Cell) -> Option<&'a Cell> {
    let passes = run.cells.iter().filter(|other| {
        other.scenario == cell.scenario && other.outcome == Outcome::Pass && !is_unexpected(other)
    });
    passes.min_by_key(|other| {
        let facts = change::of_facts(&cell.facts, &other.facts);
        let versions = facts.iter().filter(|change| change.name.ends_with("_version"));
        let distances = versions
            .map(|it| version_number(it.from).abs_diff(version_number(it.to)))
            .collect_vec();
        (
            change::of_labels(&cell.stack, &other.stack).len(),
            distances.len(),
            distances,
            facts.len(),
        )
    })
}

/// A version's first two parts as one number.
fn version_number(version: Option<&str>) -> u64 {
    let parts = version.unwrap_or("").split('.').map(|part| part.parse::<u32>().unwrap_or(0));
    parts.chain([0]).take(2).fold(0, |sum, part| sum * 1000 + u64::from(part))
}

struct Report<'a> {
    run: &'a Run,
    cell: &'a Cell,
    passing: Option<&'a Cell>,
    redactor: Redactor,
}

impl Report<'_> {
    fn prose(&self, text: &str) -> String {
        escaped(&self.redactor.prose(text))
    }

    fn block(&self, language: &str, text: &str) -> String {
        fenced(language, &text::clip(&self.redactor.prose(text), 8000))
    }

    fn title(&self) -> String {
        let Cell { facts, stack, scenario, .. } = self.cell;
        let debugger = facts.debugger_version.as_ref().unwrap_or(&stack.debugger);
        let driver = facts.driver_version.as_ref().unwrap_or(&stack.driver);
        let problem = problem(self.cell);
        self.prose(&format!("cuda-gdb {debugger} with driver {driver}: {problem} in {scenario}"))
    }

    /// What the problem is, and how many scenarios and stacks show it.
    fn scope(&self) -> String {
        let Self { run, cell, .. } = self;
        let mut lines = Vec::from_iter(cell.findings.first().map(|it| it.summary.clone()));
        let tested = run.cells.iter().filter(|it| it.stack == cell.stack && it.outcome.is_tested());
        let alike = |other: &&Cell| other.outcome.is_failure() && other.cause() == cell.cause();
        if cell.outcome.is_failure() {
            let (hit, all) = (tested.clone().filter(alike).count(), tested.count());
            let stacks = run.cells.iter().filter(alike).map(|other| &other.stack).unique().count();
            lines.push(format!(
                "It fails {hit} of the {} tested on this stack, and occurs on {} in this run.",
                text::count(all, "scenario"),
                text::count(stacks, "stack")
            ));
        }
        lines.extend(flaky_tries(cell));
        lines.push(format!("Seen on {} by warpcheck {}.", run.started, run.warpcheck));
        lines.iter().map(|line| self.prose(line) + "\n\n").collect()
    }

    fn observation(&self) -> String {
        let cell = self.cell;
        let mut lines = Vec::new();
        lines.extend(
            self.run.scenarios.get(&cell.scenario).map(|it| format!("scenario: {}", it.about)),
        );
        for step in &cell.steps {
            lines.push(format!("step:     {}", step.step));
            if let Some(failure) = &step.failure {
                lines.push(format!("expected: {}\nseen:     {}", failure.expected, failure.seen));
            }
        }
        let reason = cell.reason.iter().map(|reason| format!(" ({reason})")).join("");
        lines.push(format!("outcome:  {}{reason}", cell.outcome));
        let mut out = self.block("text", &lines.join("\n"));
        let evidence =
            cell.findings.iter().flat_map(|finding| &finding.evidence).unique().join("\n");
        if !evidence.is_empty() {
            out += &format!("Evidence:\n\n{}", self.block("text", &evidence));
        }
        if let Some(diff) = &cell.snapshot_diff {
            out +=
                &format!("Differences from the accepted snapshot:\n\n{}", self.block("diff", diff));
        }
        out
    }

    fn versions(&self) -> String {
        let values = |cell: &Cell| {
            let labels = cell.stack.labels().into_iter().filter(|(axis, _)| *axis != "runner");
            let facts = cell.facts.all().into_iter().map(|(name, it)| (name, it.unwrap_or("")));
            let shown = |(name, value): (&'static str, &str)| match name {
                // Runners are often named after these values, which must not be redacted with the name.
                "arch" | "gpu_model" => (name, value.to_owned()),
                _ => (name, self.redactor.prose(value)),
            };
            labels.chain(facts).map(shown).collect_vec()
        };
        let passing = self.passing.map(values);
        let titles = ["", "This stack", "The nearest stack that passes"];
        let mut out = table_head(&titles[..2 + usize::from(passing.is_some())]);
        for (at, (name, value)) in values(self.cell).iter().enumerate() {
            let other = passing.as_ref().map(|values| values[at].1.as_str());
            if value.is_empty() && other.is_none_or(str::is_empty) {
                continue;
            }
            let other = other.map(|other| if other == value { "the same" } else { other });
            out += &table_row([name.replace('_', " ").as_str(), value].into_iter().chain(other));
        }
        out + if passing.is_some() {
            "\n"
        } else {
            "\nNo stack of this run passes the scenario.\n\n"
        }
    }

    fn reproducer(&self, reproducer: &Reproducer) -> String {
        let stack = &self.cell.stack;
        let mut out = "Save these files in an empty folder.\n\n".to_owned();
        let mut file = |name: &str, language: &str, text: &str| {
            out += &format!(
                "**{}**\n\n{}",
                escaped(&redact::code(name)),
                fenced(language, &redact::code(text))
            );
        };
        for (name, source) in &reproducer.sources {
            file(name, "cuda", source);
        }
        file("session.gdb", "gdb", &reproducer.script.join("\n"));

        out += "Then run this, with the nvcc and cuda-gdb of the table first on `PATH`";
        if stack.driver != "host" {
            out += ", and the folder of that driver's libraries first on `LD_LIBRARY_PATH`";
        }
        if !stack.condition.is_empty() {
            out += &format!(". This fault was put in on purpose: {}", self.prose(&stack.condition));
        }
        let is_arch = |digits: &str| digits.chars().all(|c| c.is_ascii_alphanumeric());
        let known = stack.arch.strip_prefix("sm_").is_some_and(is_arch);
        // A run with no GPU builds for sm_80.
        let arch = format!("ARCH={}", if known { &stack.arch } else { "sm_80" });
        let lines = [&arch].into_iter().chain(&reproducer.build).chain([&reproducer.debug]);
        out + ".\n\n" + &fenced("sh", &redact::code(&lines.format("\n").to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::{self, crashed, pass};

    fn on_driver(version: &str, debugger: &str) -> Cell {
        let mut cell = pass(&format!("compat:{version}"), debugger, "break");
        cell.facts.driver_version = Some(format!("{version}.45.04"));
        cell
    }

    #[test]
    fn the_nearest_pass_differs_in_one_label_and_by_the_least() {
        let bad = crashed(on_driver("595", "13.2"));
        let others = [("570", "13.2"), ("594", "12.4"), ("590", "13.2"), ("580", "13.2")];
        let run = sample::run(others.map(|(driver, gdb)| on_driver(driver, gdb)).to_vec());
        let text = render(&run, &bad);
        assert!(text.contains("| driver version | 595.45.04 | 590.45.04 |"), "{text}");
        assert!(text.contains("| debugger | 13.2 | the same |"), "{text}");
    }

    #[test]
    fn no_name_is_left_and_the_script_is_whole() {
        let mut cell = crashed(pass("package:/home/mvk/a.deb", "13.2", "break"));
        cell.stack.runner = "node-17".into();
        cell.stack.arch = "sm_90; reboot".into();
        cell.findings[0].evidence.push("mvk may not open /dev/nvidia0 on node-17".into());
        let mut run = sample::run(vec![cell.clone()]);
        let script = vec!["print y[0]@4".into()];
        run.scenarios.insert("break".into(), Reproducer { script, ..Default::default() });
        let text = render(&run, &cell);
        assert!(!text.contains("mvk") && !text.contains("node-17"), "{text}");
        assert!(
            text.contains("```gdb\nprint y[0]@4\n```") && text.contains("ARCH=sm_80\n"),
            "{text}"
        );
    }

    #[test]
    fn a_cell_is_chosen_by_id_scenario_or_cause() {
        let run = sample::mixed();
        let chosen = |cell, cause| choose(&run, &Choice { cell, cause }).map(Cell::key);
        let hang = pass("host", "12.2", "step").key();
        let id = hang.id();
        assert_eq!(chosen(Some(&id), None), Some(hang.clone()));
        assert_eq!(chosen(Some("step"), Some(Cause::DebuggerTooOld)), Some(hang));
        assert_eq!(chosen(Some("break"), None).unwrap().stack.driver, "compat:595");
        assert_eq!(chosen(Some("two-gpus"), None), None);
        assert_eq!(chosen(None, None).unwrap().stack.driver, "compat:595");
    }

    #[test]
    fn hosts_that_share_a_key_have_ids_of_their_own() {
        let hosts = ["580", "595"].map(|it| sample::on(it, crashed(pass("host", "13.2", "break"))));
        let run = sample::run(hosts.to_vec());
        let second = format!("{}-2", hosts[1].key().id());
        let chosen = choose(&run, &Choice { cell: Some(&second), cause: None });
        assert_eq!(chosen.unwrap().facts, hosts[1].facts);
    }
}
