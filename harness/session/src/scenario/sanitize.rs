//! The step that runs the program under compute-sanitizer, and the report that it expects.

use std::fmt;

use itertools::Itertools;
use strum::VariantNames;
use warpcheck_core::support::unknown;

use super::file::{ReportFile, StepFile};
use super::markers::Markers;
use super::{Action, ExpectedReport, Sanitize, SanitizerTool, Scenario, Step};

impl Sanitize {
    /// The options of compute-sanitizer, which go before the program.
    pub fn options(&self) -> Vec<String> {
        let mut options = match self.tool {
            SanitizerTool::LeakCheck => vec!["--tool=memcheck".into(), "--leak-check=full".into()],
            tool => vec![format!("--tool={tool}")],
        };
        if let Some(file) = &self.core {
            // By default the program would abort, and leave a host core too.
            options.extend(["--generate-coredump", "--coredump-behavior=exit"].map(String::from));
            options.push(format!("--coredump-name={file}"));
        }
        options
    }

    /// Takes the keys of a `sanitize` step from `written`. Returns the step's title and action.
    pub(super) fn resolve(
        written: &mut StepFile,
        markers: &Markers,
    ) -> Result<Option<(String, Action)>, String> {
        let Some(name) = written.sanitize.take() else {
            return Ok(None);
        };
        let tool = name.parse().map_err(|_| unknown("tool", &name, SanitizerTool::VARIANTS))?;
        let reports = written.reports.take().map(|it| report(it, markers)).transpose()?;
        let (args, core) = (written.args.take().unwrap_or_default(), written.core.take());
        let is_plain = |file: &String| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
            !file.is_empty() && file.chars().all(is_allowed)
        };
        if core.is_some() && (reports.is_none() || tool == SanitizerTool::Racecheck) {
            return Err("`core` needs `reports`, and a tool other than racecheck".into());
        } else if !core.iter().all(is_plain) {
            return Err("`core` is a file's name, of letters, digits and `._-`".into());
        } else if [&written.shows, &written.warns, &written.hides].iter().any(|it| it.is_some()) {
            return Err("`shows`, `warns` and `hides` are about cuda-gdb, not `sanitize`".into());
        }
        let title =
            ["sanitize", &name].into_iter().chain(args.iter().map(String::as_str)).join(" ");
        Ok(Some((title, Action::Sanitize(Self { tool, args, reports, core }))))
    }
}

fn report(written: ReportFile, markers: &Markers) -> Result<ExpectedReport, String> {
    let ReportFile { error, at, thread } = written;
    let at: Vec<_> = Vec::from(at).iter().map(|line| markers.line(line)).try_collect()?;
    if error.trim().is_empty() || at.is_empty() {
        return Err("with an empty `error` or `at`, `reports` checks nothing".into());
    }
    Ok(ExpectedReport { error, at, thread: thread.map(Into::into) })
}

impl Action {
    pub fn as_sanitize(&self) -> Option<&Sanitize> {
        if let Self::Sanitize(run) = self { Some(run) } else { None }
    }
}

/// The tools that must be clean, and never have to report a fault.
pub(super) fn clean_only_tools(steps: &[Step]) -> impl Iterator<Item = SanitizerTool> {
    let runs = move || steps.iter().filter_map(|step| step.action.as_sanitize());
    let reports = move |tool| runs().any(|run| run.tool == tool && run.reports.is_some());
    runs().map(|run| run.tool).filter(move |tool| !reports(*tool))
}

/// Whether the steps only run the program under the sanitizer, and expect no report.
pub(super) fn is_only_clean_runs(steps: &[Step]) -> bool {
    !steps.is_empty()
        && steps
            .iter()
            .all(|step| step.action.as_sanitize().is_some_and(|run| run.reports.is_none()))
}

impl Scenario {
    /// The built-in scenarios that must run beside this one. A tool that checks nothing is clean too,
    /// so each tool that only has to be clean here must report a planted fault there.
    pub fn sanitizer_controls(&self) -> impl Iterator<Item = String> {
        clean_only_tools(&self.steps).map(|tool| format!("sanitizer-{tool}"))
    }
}

/// Completes the sentence "expected ...".
impl fmt::Display for ExpectedReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a report of `{}` at {}", self.error, self.at.iter().join(" and "))?;
        self.thread.iter().try_for_each(|thread| write!(f, ", thread {thread}"))
    }
}
