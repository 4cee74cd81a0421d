//! The text of the bug report.

use itertools::Itertools;
use warpcheck_core::catalogue::Cause;
use warpcheck_core::model::{Cell, Outcome, Reproducer, Run, StoredCell};
use warpcheck_core::support::redact::{Anonymizer, Redactor};
use warpcheck_core::support::text;
use warpcheck_session::stops::Origin;

use super::{CoreDump, transcript};
use crate::cell::{
    beyond_defects, failed_checks, flaky_tries, is_blocked, is_prebuilt, is_unexpected, problem,
};
use crate::markup::{escaped, fenced, table_head, table_row};
use crate::{StoredRun, change, defects};

/// `cell` is one of the run's cells, and `core` the core dump in which its failed check can be tried.
pub fn render(stored: &StoredRun, cell: &Cell, core: Option<&CoreDump>) -> String {
    let run = &stored.run;
    let log = stored.transcript(cell).unwrap_or_default();
    let end = transcript::end(&log);
    let backtrace =
        if cell.outcome() == Outcome::Crash { transcript::backtrace(&log) } else { Vec::new() };
    let mut cell = StoredCell::from(cell.clone());
    cell.findings.retain(|finding| !finding.cause.blames_user());
    let cell = Cell::from(cell);
    let (passing, reproducer) = (nearest_pass(run, &cell), run.reproducer(&cell));
    let runners = run.cells.iter().map(|cell| cell.stack.runner.as_str());
    let names = runners.chain(run.cells.iter().filter_map(Cell::node_name)).unique().collect_vec();
    let mut secrets = Redactor::of_this_process();
    if let Some(reproducer) = reproducer.filter(|it| it.area.is_none()) {
        reproducer.add_secrets_to(&mut secrets);
    }
    let sources = reproducer.iter().flat_map(|it| it.sources.values());
    let sources = sources.map(String::as_str).collect_vec();
    let quoted = serde_json::json!([cell, passing, end, backtrace, reproducer]);
    let redactor = Anonymizer::new(secrets, &names, &quoted, &sources);
    let report = Report { run, cell: &cell, passing, redactor };
    let reproducer = match reproducer {
        Some(reproducer) => report.reproducer(reproducer),
        None => "The run holds no reproducer for this scenario.\n".into(),
    };
    let sections = [
        ("What differs from the nearest stack that passes", report.differences()),
        ("Expected and seen", report.observation()),
        ("Backtrace", report.listing(&backtrace)),
        ("The end of the session, in GDB/MI", report.listing(&end)),
        ("Versions", report.versions()),
        ("To reproduce", reproducer),
        ("To reproduce with no GPU", core.map(|core| report.core_dump(core)).unwrap_or_default()),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    let sections = sections.map(|(title, body)| format!("## {title}\n\n{body}")).join("");
    format!("# {}\n\n{}{sections}", report.title(), report.scope())
}

/// The passing cell of the same scenario that differs in the fewest labels. Ties go to the closest
/// versions, and then to the fewest changed facts.
fn nearest_pass<'a>(run: &'a Run, cell: &Cell) -> Option<&'a Cell> {
    let passes = run.cells.iter().filter(|other| {
        other.scenario_identity() == cell.scenario_identity()
            && other.outcome() == Outcome::Pass
            && !is_unexpected(other)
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

/// The cause `debugger-crash` stands for both cuda-gdb and its server.
fn server_died(cell: &Cell) -> bool {
    cell.findings().first().is_some_and(|finding| finding.is_of_server)
}

struct Report<'a> {
    run: &'a Run,
    cell: &'a Cell,
    passing: Option<&'a Cell>,
    redactor: Anonymizer,
}

impl Report<'_> {
    fn prose(&self, text: &str) -> String {
        escaped(&self.redactor.prose(text))
    }

    fn block(&self, language: &str, text: &str) -> String {
        fenced(language, &text::clip(&self.redactor.prose(text), 20_000))
    }

    /// Each line is cut after it is redacted, since half of a name would not be found.
    fn listing(&self, lines: &[impl AsRef<str>]) -> String {
        let shown = lines.iter().map(|it| text::clip(&self.redactor.prose(it.as_ref()), 400));
        if lines.is_empty() {
            String::new()
        } else {
            fenced("text", &shown.collect_vec().join("\n"))
        }
    }

    fn title(&self) -> String {
        let (facts, stack, scenario) = (&self.cell.facts, &self.cell.stack, &self.cell.scenario);
        let (tool, version) = match self.cell.cause() {
            Some(Cause::SanitizerBroken) => ("compute-sanitizer", &facts.sanitizer_version),
            _ if server_died(self.cell) => ("cuda-gdbserver", &facts.debugger_version),
            _ => ("cuda-gdb", &facts.debugger_version),
        };
        let version = version.as_ref().unwrap_or(&stack.debugger);
        let driver = facts.driver_version.as_ref().unwrap_or(&stack.driver);
        let problem = problem(self.cell);
        self.prose(&format!("{tool} {version} with driver {driver}: {problem} in {scenario}"))
    }

    /// What the problem is, and how many scenarios and stacks show it.
    fn scope(&self) -> String {
        let Self { run, cell, .. } = self;
        let mut lines = Vec::from_iter(cell.findings().first().map(|it| match server_died(cell) {
            true => "cuda-gdbserver crashed.".to_owned(),
            false => it.summary.clone(),
        }));
        // A blocked cell never ran, and one that failed by the user's own fault tested nothing.
        let tested = run.cells.iter().filter(|it| {
            it.outcome().is_tested()
                && !is_blocked(it)
                && !it.cause().is_some_and(Cause::blames_user)
        });
        let alike = |other: &&Cell| other.outcome().is_failure() && other.cause() == cell.cause();
        let stacks = tested.clone().filter(alike).map(|other| &other.stack).unique().count();
        let here = tested.filter(|other| other.stack == cell.stack);
        // Several nodes can have run each scenario.
        let failed = here.clone().filter(alike).unique_by(|it| &it.scenario).count();
        let all = here.unique_by(|it| &it.scenario).count();
        if cell.outcome().is_failure() && failed > 0 {
            lines.push(format!(
                "It fails {failed} of the {} tested on this stack, and occurs on {} in this run.",
                text::count(all, "scenario"),
                text::count(stacks, "stack")
            ));
        }
        lines.extend(
            self.passing.is_none().then(|| "No stack of this run passes the scenario.".into()),
        );
        for id in defects::shown_in(cell) {
            lines.push(format!("warpcheck lists it as the defect {}", defects::describe(id)));
            lines.extend(defects::find(id).and_then(|defect| defect.nvidia_note.clone()));
        }
        lines.extend(flaky_tries(cell));
        let on_cores = "It was seen on a GPU core dump, with no live program.";
        lines.extend(cell.stack.is_stored().then(|| on_cores.into()));
        let ran = cell.reused.as_ref().unwrap_or(&run.started);
        let reused = if cell.reused.is_some() { ", and reused since" } else { "" };
        lines.push(format!("Seen on {ran} by warpcheck {}{reused}.", run.warpcheck));
        lines.iter().map(|line| self.prose(line) + "\n\n").collect()
    }

    fn observation(&self) -> String {
        let cell = self.cell;
        let mut lines = Vec::new();
        lines.extend(self.run.reproducer(cell).map(|it| format!("scenario: {}", it.about)));
        for step in &cell.steps {
            lines.push(format!("step:     {}", step.step));
            if let Some(failure) = &step.failure {
                lines.push(format!("expected: {}\nseen:     {}", failure.expected, failure.seen));
            }
        }
        lines.extend(failed_checks(cell));
        lines.extend(beyond_defects(cell));
        let reason = cell.reason().into_iter().map(|reason| format!(" ({reason})")).join("");
        lines.push(format!("outcome:  {}{reason}", cell.outcome()));
        let mut out = self.block("text", &lines.join("\n"));
        let evidence =
            cell.findings().iter().flat_map(|finding| &finding.evidence).unique().join("\n");
        if !evidence.is_empty() {
            out += &format!("Evidence:\n\n{}", self.block("text", &evidence));
        }
        if let Some(diff) = cell.snapshot_diff() {
            out +=
                &format!("Differences from the accepted snapshot:\n\n{}", self.block("diff", diff));
        }
        out
    }

    /// The name and the value of each of the cell's labels and facts.
    fn environment(&self, cell: &Cell) -> Vec<(String, String)> {
        let labels = cell.stack.labels().into_iter().filter(|(axis, _)| *axis != "runner");
        let facts = cell.facts.all().into_iter().map(|(name, it)| (name, it.unwrap_or("")));
        let shown = |name, value: &str| match name {
            "toolkit" if is_prebuilt(cell) => "not used".into(),
            // Runners are often named after these values, which must not be redacted with the name.
            "arch" | "gpu_model" => value.to_owned(),
            _ => self.redactor.prose(value),
        };
        labels.chain(facts).map(|(name, it)| (name.replace('_', " "), shown(name, it))).collect()
    }

    fn differences(&self) -> String {
        let Some(passing) = self.passing else { return String::new() };
        let pairs = self.environment(self.cell).into_iter().zip(self.environment(passing));
        // A session that ends early leaves some facts unrecorded.
        let changed = pairs.filter(|(bad, good)| bad != good && !bad.1.is_empty());
        let rows = changed
            .sorted_by_key(|((name, _), _)| !name.ends_with("version"))
            .map(|((name, bad), (_, good))| table_row([name, bad, good]))
            .join("");
        match rows.as_str() {
            "" => "Another machine passes with the same recorded versions.\n\n".into(),
            rows => format!("{}{rows}\n", table_head(["", "Fails", "Passes"])),
        }
    }

    fn versions(&self) -> String {
        let known = self.environment(self.cell).into_iter().filter(|(_, value)| !value.is_empty());
        let rows = known.map(|(name, value)| table_row([name, value])).join("");
        format!("{}{rows}\n", table_head(["", "The stack that fails"]))
    }

    fn core_dump(&self, core: &CoreDump) -> String {
        let Origin { gpu_model, driver_version, toolkit_version, .. } = &core.origin;
        let parts = [("GPU", gpu_model), ("driver", driver_version), ("nvcc", toolkit_version)];
        let known = parts.iter().filter_map(|(name, it)| Some(format!("{name} {}", it.as_ref()?)));
        let mut out = format!(
            "This GPU core dump was saved where the check is made ({}).",
            escaped(&known.format(", ").to_string())
        );
        if !core.is_the_cells {
            out += " It is from another run, and was not tried in this one.";
        }
        if core.is_too_long_to_paste() {
            out += " It makes this report too long to paste, so attach the report as a file.";
        }
        let script = self.cell.stop_of_failure.iter().flat_map(|stop| &stop.script).join("\n");
        let commands = format!("{}\ncuda-gdb -q -nx -batch -x stop.gdb", core.command());
        format!(
            "{out}\n\n**stop.gdb**\n\n{}Save that beside the sources, and run this.\n\n{}",
            fenced("gdb", &self.redactor.command(&script)),
            fenced("sh", &commands)
        )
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
        if stack.driver != "host" && !stack.is_stored() {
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
