//! A run from its plan to its `run.json`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::config::{DriverSpec, Labelled};
use warpcheck_core::model::{Cell, CellKey, FORMAT, Observed, Outcome, Run, Secrets};
use warpcheck_core::progress::{self, Event};
use warpcheck_core::results::RunFolder;
use warpcheck_core::support::interrupt::{Canceller, StopReason};
use warpcheck_core::support::{self, Error, Exit, Result, interrupt};
use warpcheck_session::diagnose::Conclusion;
use warpcheck_session::scenario::{self, Scenario};
use warpcheck_session::stops::GCORE_SINCE;
use warpcheck_verdict::plan::{Excluded, Filter, Plan, Planned, Row, Stack};

use crate::project::build_only;
use crate::results::collector::Collector;
use crate::results::setup::Setup;
use crate::results::store::Store;
use crate::results::wrap_up::wrap_up;
use crate::save_stops::{self, Saving};
use crate::schedule::batch::{Batch, Context};
use crate::schedule::policy::Finished;
use crate::schedule::reuse::Reusable;
use crate::schedule::worker;
use crate::stack::artifacts::{Purpose, StackPreparer};
use crate::stack::fingerprint;
use crate::stack::not_run::NotRun;
use crate::{Project, RunHost};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub out: Utf8PathBuf,
    pub filter: Filter,
    pub resumes: bool,
    /// Whether the caller adds to the run, and so is the one to [finish](RunFolder::finish) it.
    pub is_continued: bool,
    /// A run whose results may be taken over, and how old those may be.
    pub reuse: Option<(Utf8PathBuf, Duration)>,
    /// How many sessions may share a GPU. With 0 they run one at a time, except on stored stops,
    /// where each processor gets one.
    pub jobs: usize,
    /// The folder into which the stops of the live cells are saved.
    pub save_stops: Option<Utf8PathBuf>,
    /// With this, the stacks take turns with so many cells each. The next programs are built meanwhile,
    /// and a time limit falls evenly on all stacks.
    pub cells_per_turn: Option<usize>,
    pub keeps_going: bool,
    pub time_limit: Option<Duration>,
    /// Whether more is planned than the time limit is meant to allow. Such a run is never resumed.
    pub is_open_ended: bool,
    /// Whether to leave out the line for each cell.
    pub is_quiet: bool,
}

pub struct RunResult {
    pub run: Run,
    /// What got in the way, each thing once.
    pub errors: Vec<Error>,
    pub stop: Option<StopReason>,
}

impl RunResult {
    /// Tells the user what got in the way, and returns the exit code.
    pub fn report_errors(&self, allow_skips: bool) -> Exit {
        for error in &self.errors {
            progress::notice(format_args!("error: {}", error.report()));
        }
        Exit::worst(self.errors.iter().map(Error::exit).chain([self.run.exit(allow_skips)]))
    }
}

/// Once the first cell has begun this returns a run, however many of its cells are missing.
pub fn run(project: &Project, host: &RunHost, options: &Options) -> Result<RunResult> {
    let start = Instant::now();
    let plan = project.plan(host.planning_target(), &options.filter)?;
    project.check_packages(&plan)?;
    options.save_stops.as_deref().map(save_stops::check_folder).transpose()?;
    let keys = plan.cells().map(|(key, _)| key).collect();
    let (mut header, setup) = (header(project, host, &plan), Setup::of(project, host));
    let folder = RunFolder::lock(&options.out)?;
    if !options.resumes {
        folder.set_aside()?;
    }
    let mut reusable = None;
    if let Some((path, max_age)) = &options.reuse {
        reusable = Reusable::load(path, *max_age, host.node_name.as_deref())?;
        header.notes.extend(
            reusable.is_none().then(|| "there is no run to reuse, so every cell was run".into()),
        );
    }
    let secrets = Secrets::new(host.redactor.clone(), &header);
    secrets.redact_header(&mut header);
    let mut store = Store::open(folder, header, keys, setup, options.resumes)?;
    let mut errors = Vec::new();
    for row in &plan.rows {
        for planned in row.cells.iter().take_while(|_| interrupt::check().is_ok()) {
            let Some(excluded) = planned.bar.clone() else { continue };
            let (mut cell, error) = not_run(project, host, &row.stack, planned.to_run(), excluded);
            secrets.redact_cell(&mut cell);
            store.add(cell, &[])?;
            errors.extend(error);
        }
    }
    let batches = batches(project, host, &plan, options.cells_per_turn, |row| {
        row.cells.iter().filter(|cell| cell.bar.is_none()).map(Planned::to_run).collect()
    });
    let deadline = options.time_limit.and_then(|limit| start.checked_add(limit));
    let mut collector =
        Collector { secrets: &secrets, deadline, canceller: Canceller::default(), store, errors };
    let earlier = (&collector.store.earlier().clone(), reusable.as_ref());
    work(host, &batches, options, earlier, |finished| collector.collect(finished));

    let mut run = collector.store.take_run();
    if let Some(folder) = options.save_stops.as_ref().filter(|_| interrupt::check().is_ok()) {
        let saved = save(project, host, options, (&plan, &mut run), folder, &mut collector);
        collector.errors.extend(saved.err());
    }
    run.seconds += support::seconds(start.elapsed());
    let stop = collector.canceller.reason();
    wrap_up(&mut run, project, options, stop);
    secrets.redact_notes(&mut run);
    let Collector { store, mut errors, .. } = collector;
    match store.save(&run) {
        Ok(_) if options.is_continued => {}
        Ok(folder) => errors.extend(folder.finish(&run, &errors).err()),
        Err(error) => errors.push(error),
    }
    let errors = errors.into_iter().unique_by(Error::to_string);
    Ok(RunResult { run, stop, errors: errors.map(|error| secrets.redact_error(error)).collect() })
}

/// Saves the stops of `run`'s cells, and notes in it those that could not be saved.
fn save(
    project: &Project,
    host: &RunHost,
    options: &Options,
    (plan, run): (&Plan, &mut Run),
    folder: &Utf8Path,
    collector: &mut Collector,
) -> Result<()> {
    let saving = Saving::plan(plan, run)?;
    let batches = batches(project, host, plan, None, |row| saving.scenarios_on(&row.stack));
    let (options, mut cells) = (Options { is_quiet: true, ..options.clone() }, Vec::new());
    work(host, &batches, &options, (&BTreeMap::new(), None), |finished| {
        cells.extend(std::iter::from_fn(|| collector.next(finished)).map(|done| done.cell));
    });
    let (notes, written) = saving.finish(folder, &cells);
    run.notes.extend(notes);
    if written? == 0 {
        let why = format!(
            "no stop was saved in {folder}; that needs a GPU, a scenario that reads a variable at \
             a stop with `on = \"device\"`, and cuda-gdb {GCORE_SINCE} or later"
        );
        // With no GPU, the skipped cells already decide the exit code.
        if run.cells.iter().any(|cell| cell.needs_gpu && cell.outcome().is_tested()) {
            return Err(Error::input(why));
        }
        run.notes.push(why);
    }
    Ok(())
}

/// The cell of a scenario that the plan excludes. One that only lacks a GPU is still built.
fn not_run(
    project: &Project,
    host: &RunHost,
    stack: &Stack,
    scenario: &Scenario,
    excluded: Excluded,
) -> (Cell, Option<Error>) {
    let lacks_gpu = excluded.outcome == Outcome::Skipped;
    let failure = lacks_gpu.then(|| build_only::failure(project, host, stack, scenario)).flatten();
    let is_users_scenario = failure.is_some();
    let conclusion = Conclusion::from(failure.unwrap_or(NotRun::Excluded(excluded)));
    let observed = Observed {
        is_users_scenario,
        node: host.node(None),
        fingerprint: Some(fingerprint::of_plan(project, host, &stack.key, scenario)),
        ..Observed::new(stack.cell(scenario), scenario.needs_gpu, conclusion.result(Vec::new()))
    };
    (project.expectations.judge(observed), conclusion.error)
}

fn header(project: &Project, host: &RunHost, plan: &Plan) -> Run {
    let ignores_images = project.config.matrix.names_images && !host.capabilities.runs_images;
    let notes = [
        (host.fell_back, "there is no container engine, so the debugger ran on the host itself"),
        (
            ignores_images,
            "this sandbox is no container, so the matrix's images were not tested; \
             `--sandbox container` or `--sandbox apptainer` tests them",
        ),
    ];
    Run {
        format: FORMAT,
        warpcheck: env!("CARGO_PKG_VERSION").into(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        shards: vec![plan.shard.clone()],
        node: host.node_name.clone(),
        unplanned: crate::results::wrap_up::unplanned(project, plan, host.fell_back),
        notes: notes
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| note.to_string())
            .chain(plan.rows.iter().filter_map(|row| row.stack.note_on_debugger()).unique())
            .collect(),
        scenarios: project
            .scenarios
            .iter()
            .map(|one| (one.name.clone(), one.reproducer()))
            .collect(),
        ..Run::default()
    }
}

/// The scenarios that are `to_run` on each row's stack. A stack is spread over the GPUs of its architecture.
fn batches<'a>(
    project: &'a Project,
    host: &RunHost,
    plan: &'a Plan,
    cells_per_turn: Option<usize>,
    to_run: impl Fn(&'a Row) -> Vec<&'a Scenario>,
) -> Vec<Batch<'a>> {
    let most = cells_per_turn.unwrap_or(usize::MAX);
    let mut batches = Vec::new();
    for row in &plan.rows {
        let preparer =
            StackPreparer { project, stack: &row.stack, purpose: Purpose::Run(host.capabilities) };
        let to_run = to_run(row);
        let size = to_run.len().div_ceil(row.stack.gpus.len().max(1)).clamp(1, most);
        for (turn, share) in to_run.chunks(size).enumerate() {
            let scenarios = share.to_vec();
            batches.push((turn, Batch { preparer, scenarios, artifacts: OnceLock::new() }));
        }
    }
    if cells_per_turn.is_some() {
        batches.sort_by_key(|(turn, batch)| (batch.preparer.stack.hardware(), *turn));
    }
    batches.into_iter().map(|(_, batch)| batch).collect()
}

fn work<'a>(
    host: &'a RunHost,
    batches: &'a [Batch<'a>],
    options: &Options,
    (resumed, reusable): (&BTreeMap<CellKey, Cell>, Option<&Reusable>),
    collect: impl FnOnce(&mpsc::Receiver<Finished>),
) {
    let by_arch = batches
        .chunk_by(|one, next| one.preparer.stack.hardware() == next.preparer.stack.hardware());
    let queues = by_arch
        .map(|own| (own[0].preparer.stack, Mutex::new(VecDeque::from_iter(own))))
        .collect_vec();
    let total = batches.iter().map(|batch| batch.scenarios.len()).sum();
    progress::emit(Event::CellsStarted {
        total,
        is_quiet: options.is_quiet,
        time_limit: options.time_limit,
    });
    let (sender, finished) = mpsc::sync_channel(16);
    thread::scope(|scope| {
        for (stack, queue) in &queues {
            let jobs = if options.jobs > 0 { options.jobs } else { stack.usual_jobs() };
            for gpu in stack.gpus.iter().map(Some).pad_using(1, |_| None) {
                let (keeps_going, finished) = (options.keeps_going, sender.clone());
                let context = Context { host, gpu, keeps_going, jobs, resumed, reusable, finished };
                scope.spawn(move || worker::work(&context, queue));
            }
        }
        drop(sender);
        // Downloads, builds and cleaning up go on beside the GPU's work.
        scope.spawn(|| {
            let wanted = batches.iter().take_while(|_| interrupt::check().is_ok());
            wanted.for_each(|batch| drop(batch.artifacts()));
        });
        scope.spawn(|| host.provider.sweep());
        collect(&finished);
    });
    progress::emit(Event::CellsEnded);
}

/// Runs the smoke scenarios on the libraries of a set of packages, with the host's kept out.
pub fn prove_packages(
    files: &[Utf8PathBuf],
    bundle: Option<&Utf8Path>,
    out: &Utf8Path,
) -> Result<Run> {
    interrupt::catch()?;
    let mut project = Project::bare(bundle)?;
    let label = format!("package:{}", files.iter().filter_map(|file| file.file_name()).join(","));
    project.config.matrix.drivers =
        vec![Labelled { label, spec: DriverSpec::Packages(files.to_vec()) }];
    project.select(&[], &[scenario::SMOKE.into()])?;
    project.scenarios.retain(|scenario| scenario.needs_gpu);
    let host = RunHost::connect(&project.config)?;
    let options = Options { out: out.to_owned(), is_quiet: true, ..Options::default() };
    let RunResult { run, errors, .. } = run(&project, &host, &options)?;
    errors.into_iter().next().map_or(Ok(run), Err)
}
