//! `explore -- PROGRAM` and `explore --library`, from the command line to the judged run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use camino::Utf8Path;
use warpcheck_core::config::SandboxKind;
use warpcheck_core::model::Run;
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{self, Error, Result, interrupt, text};
use warpcheck_runner::{self as runner, Options, Project, RunHost, RunResult};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::Launch;
use warpcheck_verdict::plan::Filter;

use super::cells::{self, Summary};
use super::session::{Shared, TraceSession};
use super::{library, program, reproducers};
use crate::doctor::Program;
use crate::explore::investigate::pair_each_debugger_with_each_toolkit;
use crate::explore::search::prepare;

/// The time for trying the reproducers, where there is no time limit to take a share of.
const CONFIRM_TIME: Duration = Duration::from_secs(5 * 60);
const MARGIN: Duration = Duration::from_secs(15);

pub enum Subject {
    Library,
    Program(Program),
    /// A function of the host's, in which the same rules hold. It needs no GPU.
    HostCode(Program),
}

pub struct TraceSearch {
    pub subject: Subject,
    /// A kernel of the program, or one of the library's by the name of its file.
    pub kernel: Option<String>,
    /// How much of the run may go into trying the library's reproducers.
    pub reduce_time: Option<Duration>,
}

pub struct Traced {
    pub result: RunResult,
    pub(super) summaries: Vec<Summary>,
}

impl TraceSearch {
    pub fn run(&self, project: &mut Project, options: &Options) -> Result<Traced> {
        let (start, scratch) = (Instant::now(), Scratch::new()?);
        let (deadline, sessions_left) = (OnceLock::new(), AtomicUsize::new(0));
        let shared = Arc::new(Shared { folder: scratch.path.clone(), deadline, sessions_left });
        prepare(project);
        project.scenarios = self.scenarios(project, &shared)?;
        let host = RunHost::connect(&project.config)?;
        let limit = options.time_limit;
        let confirm_time = match self.subject {
            Subject::Library => self.reduce_time.unwrap_or(limit.map_or(CONFIRM_TIME, |it| it / 5)),
            _ => Duration::ZERO,
        };
        let time_limit = limit.map(|limit| limit.saturating_sub(confirm_time));
        let ignores_compiler = !matches!(self.subject, Subject::Library);
        let filter = Filter { ignores_compiler, ..options.filter.clone() };
        let plan = project.plan(host.planning_target(), &filter)?;
        let to_run = plan.rows.iter().flat_map(|row| &row.cells).filter(|it| it.bar.is_none());
        shared.sessions_left.store(to_run.count(), Ordering::Relaxed);
        // A step may outlast its session's share, and a session that the limit cuts off is lost whole.
        let with_margin = |limit: Duration| start.checked_add(limit - (limit / 4).min(MARGIN));
        if let Some(deadline) = time_limit.and_then(with_margin) {
            shared.deadline.get_or_init(|| deadline);
        }
        // A cell that its session has passed is not judged yet, so it gets no line.
        let tracing = Options {
            filter,
            time_limit,
            is_continued: true,
            is_quiet: true,
            is_open_ended: true,
            ..options.clone()
        };
        let result = runner::run(project, &host, &tracing)?;
        let out = RunFolder::lock(&options.out)?;
        follow_up(result, (&scratch.path, out), (project, &host, confirm_time))
    }

    fn scenarios(&self, project: &mut Project, shared: &Arc<Shared>) -> Result<Vec<Scenario>> {
        let config = &mut project.config;
        let (Subject::Program(program) | Subject::HostCode(program)) = &self.subject else {
            pair_each_debugger_with_each_toolkit(&mut config.matrix);
            return library::scenarios(self.kernel.as_deref(), shared);
        };
        // The program was built for this machine, and may need its libraries and its files.
        config.sandbox =
            config.sandbox.or((!config.matrix.names_images).then_some(SandboxKind::Host));
        let (program, args, folder) =
            (program.path.clone(), program.args.clone(), Some(camino::absolute_utf8(".")?));
        let own = Launch { program, args, folder, ..Launch::default() };
        let session = TraceSession {
            kernel: self.kernel.clone(),
            is_on_host: matches!(self.subject, Subject::HostCode(_)),
            in_place: (config.sandbox == Some(SandboxKind::Host)).then(|| own.clone()),
            shared: shared.clone(),
        };
        Ok(vec![program::scenario(&own, session)?])
    }

    /// Judges the traces of the run in the folder for results again, if that has any. They may come
    /// from a warpcheck that knew fewer defects.
    pub fn judge_again(
        project: &mut Project,
        options: &Options,
        reduce_time: Option<Duration>,
    ) -> Result<Option<Traced>> {
        let run = Run::load(&options.out)?;
        if !run.cells.iter().any(|it| it.explored.as_ref().is_some_and(|it| it.trace.is_some())) {
            return Ok(None);
        }
        prepare(project);
        let (host, out) = (RunHost::connect(&project.config)?, RunFolder::lock(&options.out)?);
        out.keep_copy()?;
        let time = reduce_time.or(options.time_limit).unwrap_or(CONFIRM_TIME);
        let result = RunResult { run, errors: Vec::new(), stop: None };
        follow_up(result, (&options.out, out), (project, &host, time)).map(Some)
    }
}

fn follow_up(
    mut result: RunResult,
    (traces, mut out): (&Utf8Path, RunFolder),
    (project, host, time): (&mut Project, &RunHost, Duration),
) -> Result<Traced> {
    let (run, start) = (&mut result.run, Instant::now());
    let summaries =
        cells::judge(run, traces, &mut out).or_else(|error| unjudged(run, &out, error))?;
    run.notes.retain(|note| !note.starts_with(SPEED));
    run.notes.extend(speed(&summaries));
    out.save(run, [])?;
    if is_of_library(run) {
        match reproducers::write((&run.cells, &summaries), (project, host, time), &mut out) {
            Ok(defects) => run.defects = Some(defects),
            Err(error) => result.errors.push(error),
        }
    }
    run.seconds += support::seconds(start.elapsed());
    out.save(run, [])?;
    if interrupt::check().is_ok() {
        out.finish(run, &result.errors)?;
    }
    Ok(Traced { result, summaries })
}

/// A session that has passed has only made its trace, so it must not stay in the run as a pass.
fn unjudged<T>(run: &mut Run, out: &RunFolder, error: Error) -> Result<T> {
    if run.values.is_none_or(|values| values == Default::default()) {
        run.missing.extend(run.cells.drain(..).map(|cell| cell.key()));
        run.save(out.path())?;
    }
    Err(error)
}

const SPEED: &str = "the debuggers made ";

fn speed(summaries: &[Summary]) -> Option<String> {
    let stops: usize = summaries.iter().map(|it| it.stops).sum();
    let steps = text::count(summaries.iter().map(|it| it.judged.steps).sum(), "step");
    let seconds: f64 = summaries.iter().map(|it| it.seconds).sum();
    let rate = 60.0 * stops as f64 / seconds;
    (seconds > 0.0).then(|| {
        format!("{SPEED}{stops} stops in {seconds:.1} s, which is {rate:.0} a minute; {steps} among them")
    })
}

fn is_of_library(run: &Run) -> bool {
    run.scenarios.keys().all(|name| library::is_one(name))
}

impl Traced {
    pub fn is_of_library(&self) -> bool {
        is_of_library(&self.result.run)
    }
}
