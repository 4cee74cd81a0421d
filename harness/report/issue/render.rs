//! The text of the bug report.

use itertools::Itertools;

use super::redact::Redactor;
use crate::catalogue::Cause;
use crate::model::{Cell, Outcome, Reproducer, Run};
use crate::report::cell::{
    failed_checks, flaky_tries, is_blocked, is_prebuilt, is_unexpected, problem,
};
use crate::report::change;
use crate::report::markup::{escaped, fenced, table_head, table_row};
use crate::support::text;

pub fn render(run: &Run, cell: &Cell) -> String {
    let mut cell = cell.clone();
    cell.findings.retain(|finding| !finding.cause.blames_user());
    let (passing, reproducer) = (nearest_pass(run, &cell), run.scenarios.get(&cell.scenario));
    let runners = run.cells.iter().map(|cell| cell.stack.runner.as_str()).unique().collect_vec();
    let redactor = Redactor::new(&runners, &serde_json::json!([cell, passing]), reproducer);
    let report = Report { run, cell: &cell, passing, redactor };
    let reproducer = match reproducer {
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
        fenced(language, &text::clip(&self.redactor.prose(text), 20_000))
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
        // A blocked cell never ran, and one that failed by the user's own fault tested nothing.
        let tested = run.cells.iter().filter(|it| {
            it.outcome.is_tested() && !is_blocked(it) && !it.cause().is_some_and(Cause::blames_user)
        });
        let alike = |other: &&Cell| other.outcome.is_failure() && other.cause() == cell.cause();
        let stacks = tested.clone().filter(alike).map(|other| &other.stack).unique().count();
        let here = tested.filter(|other| other.stack == cell.stack);
        let (failed, all) = (here.clone().filter(alike).count(), here.count());
        if cell.outcome.is_failure() && failed > 0 {
            lines.push(format!(
                "It fails {failed} of the {} tested on this stack, and occurs on {} in this run.",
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
        lines.extend(failed_checks(cell));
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
                "toolkit" if is_prebuilt(cell) => (name, "not used".into()),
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
                escaped(&self.redactor.command(name)),
                fenced(language, text)
            );
        };
        for (name, source) in &reproducer.sources {
            file(name, "cuda", &self.redactor.source(source));
        }
        file("session.gdb", "gdb", &self.redactor.command(&reproducer.script.join("\n")));

        out += match is_prebuilt(self.cell) {
            true => {
                "The program is not in this report. Put it in the same folder. Then run this, \
                with the cuda-gdb of the table first on `PATH`"
            }
            false => "Then run this, with the nvcc and cuda-gdb of the table first on `PATH`",
        };
        if stack.driver != "host" {
            out += ", and the folder of that driver's libraries first on `LD_LIBRARY_PATH`";
        }
        if !stack.condition.is_empty() {
            out += &format!(". This fault was put in on purpose: {}", self.prose(&stack.condition));
        }
        let is_arch = |digits: &str| digits.chars().all(|c| c.is_ascii_alphanumeric());
        let known = stack.arch.strip_prefix("sm_").is_some_and(is_arch);
        // A run with no GPU builds for sm_80.
        let arch = if known { &stack.arch } else { "sm_80" };
        let lines =
            self.redactor.command(&reproducer.build.iter().chain([&reproducer.debug]).join("\n"));
        out + ".\n\n" + &fenced("sh", &format!("ARCH={arch}\n{lines}"))
    }
}
