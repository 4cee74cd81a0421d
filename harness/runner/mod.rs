//! The order of a run. Workers drive the stages and send finished cells; one loop here owns the
//! results, and tells the store and the terminal.

mod attempt;
pub mod bench;
pub mod bisect;
mod bundle;
mod conditions;
mod inside;
mod kit;
mod obstacle;
mod project;
mod rig;
mod setup;
mod site;
mod store;
mod worker;

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

pub use self::bundle::bundle;
pub use self::project::{Project, Sources};
use self::setup::Setup;
pub use self::site::RunHost;
use self::store::Store;
use self::worker::{Batch, Finished, Worker};
use crate::config::{DriverSpec, Labelled};
use crate::model::{Cell, FORMAT, Run};
use crate::plan::{Filter, Plan};
use crate::progress::{self, Event};
use crate::support::{self, Error, Exit, Result, interrupt};
use crate::{binary, diagnose};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub out: Utf8PathBuf,
    pub filter: Filter,
    pub resumes: bool,
    pub keeps_going: bool,
    pub time_limit: Option<Duration>,
    /// Whether to leave out the line for each cell.
    pub is_quiet: bool,
}

pub struct RunResult {
    pub run: Run,
    /// What got in the way, each thing once.
    pub errors: Vec<Error>,
}

impl RunResult {
    /// Says what got in the way, and gives the exit code.
    pub fn conclude(&self, allow_skips: bool) -> Exit {
        self.errors
            .iter()
            .for_each(|error| progress::notice(format_args!("error: {}", error.report())));
        Exit::worst(self.errors.iter().map(Error::exit).chain([self.run.exit(allow_skips)]))
    }
}

/// Runs the plan. Once it has begun it gives a run, however many of its cells are missing.
pub fn run(project: &Project, site: &RunHost, options: &Options) -> Result<RunResult> {
    let start = Instant::now();
    let plan = project.plan(site.place(), &options.filter)?;
    let keys = plan.cells().map(|(key, _)| key).collect();
    let header = header(project, site, &plan);
    let setup = Setup::of(project, site);
    let store = Store::open(&options.out, header, keys, setup, options.resumes)?;
    let mut tally = Tally { site, store, options, errors: Vec::new() };
    for (key, planned) in plan.cells() {
        if let Some(bar) = planned.bar.clone().filter(|_| !tally.store.has(&key)) {
            let mut cell = Cell::new(key, bar.outcome, planned.scenario.needs_gpu);
            cell.reason = Some(bar.reason);
            project.expectations.judge(&mut cell);
            tally.store.add(cell, &[])?;
        }
    }
    let batches = batches(&plan, &tally.store);
    work(project, site, &batches, &mut tally, start);

    let Tally { store, mut errors, .. } = tally;
    let mut run = store.whole();
    run.seconds += support::seconds(start.elapsed());
    diagnose::compare_stacks(&mut run.cells);
    if !run.missing.is_empty() {
        let ran_out = options.time_limit.is_some_and(|limit| start.elapsed() >= limit);
        let why = if ran_out { "the time limit ran out" } else { "the run was stopped" };
        run.notes.push(format!("{why}; --resume runs the missing cells"));
    } else if options.filter.is_open() && !project.is_narrowed {
        run.notes.extend(project.expectations.baseline.stale(&run.cells, &project.config.runner));
    }
    errors.extend(store.finish(&run).err());
    let errors = errors.into_iter().unique_by(Error::to_string).collect();
    Ok(RunResult { run, errors })
}

fn header(project: &Project, site: &RunHost, plan: &Plan) -> Run {
    let ignores_images = project.config.matrix.names_images && site.provider.engine().is_none();
    let notes = [
        (site.fell_back, "there is no container engine, so the debugger ran on the host itself"),
        (ignores_images, "this sandbox is no container, so the matrix's images were not tested"),
    ];
    Run {
        format: FORMAT,
        warpcheck: env!("CARGO_PKG_VERSION").into(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        shards: vec![plan.shard.clone()],
        notes: notes
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| note.to_string())
            .collect(),
        scenarios: project
            .scenarios
            .iter()
            .map(|one| (one.name.clone(), one.reproducer()))
            .collect(),
        ..Run::default()
    }
}

/// The cells that are still to run. A stack is spread over the GPUs of its architecture.
fn batches<'a>(plan: &'a Plan, store: &Store) -> Vec<Batch<'a>> {
    let mut batches = Vec::new();
    for row in &plan.rows {
        let scenarios = row.cells.iter().map(|cell| cell.scenario);
        let open = scenarios.filter(|scenario| !store.has(&row.stack.cell(scenario))).collect_vec();
        for share in open.chunks(open.len().div_ceil(row.stack.gpus.len().max(1)).max(1)) {
            batches.push(Batch {
                stack: &row.stack,
                scenarios: share.to_vec(),
                kit: OnceLock::new(),
            });
        }
    }
    batches
}

fn work<'a>(
    project: &'a Project,
    site: &'a RunHost,
    batches: &'a [Batch<'a>],
    tally: &mut Tally,
    start: Instant,
) {
    let by_arch = batches.chunk_by(|one, next| one.stack.key.arch == next.stack.key.arch);
    let queues =
        by_arch.map(|own| (&own[0].stack.gpus, Mutex::new(VecDeque::from_iter(own)))).collect_vec();
    let (sender, finished) = mpsc::sync_channel(16);
    thread::scope(|scope| {
        for (gpus, queue) in &queues {
            for gpu in gpus.iter().map(Some).pad_using(1, |_| None) {
                let worker = Worker { project, site, gpu, keeps_going: tally.options.keeps_going };
                let sender = sender.clone();
                scope.spawn(move || worker.work(queue, &sender));
            }
        }
        drop(sender);
        // Downloads, builds and clearing up go on beside the GPU's work.
        scope.spawn(|| {
            let wanted = batches.iter().take_while(|_| interrupt::check().is_ok());
            wanted.for_each(|batch| drop(batch.kit(project, site)));
        });
        scope.spawn(|| site.provider.engine().map(|engine| engine.sweep()));
        if site.provider.engine().is_some()
            && batches.iter().any(|batch| batch.stack.driver.spec == DriverSpec::Host)
        {
            let libraries = site.machine.driver.iter().flat_map(|driver| &driver.libraries);
            let wanted = libraries.filter(|(name, _)| {
                [binary::driver::LIBCUDA, binary::driver::BACKEND].contains(&name.as_str())
            });
            scope.spawn(|| wanted.for_each(|(_, path)| drop(site.hash(path))));
        }
        tally.listen(&finished, batches.iter().map(|batch| batch.scenarios.len()).sum(), start);
    });
}

struct Tally<'a> {
    site: &'a RunHost,
    options: &'a Options,
    store: Store,
    errors: Vec<Error>,
}

impl Tally<'_> {
    fn listen(&mut self, finished: &Receiver<Finished>, total: usize, start: Instant) {
        progress::emit(Event::CellsStarted { total, is_quiet: self.options.is_quiet });
        loop {
            if self.options.time_limit.is_some_and(|limit| start.elapsed() >= limit) {
                interrupt::request();
            }
            match finished.recv_timeout(interrupt::POLL) {
                Err(RecvTimeoutError::Disconnected) => return progress::emit(Event::CellsEnded),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(done) => {
                    progress::emit(Event::CellFinished(&done.cell));
                    self.keep(done);
                }
            }
        }
    }

    fn keep(&mut self, Finished { mut cell, mut transcripts, error }: Finished) {
        let evidence = cell.findings.iter_mut().flat_map(|finding| &mut finding.evidence);
        let failures = cell
            .steps
            .iter_mut()
            .flat_map(|step| &mut step.failure)
            .map(|failure| &mut failure.seen);
        let reasons = cell.tries.iter_mut().flat_map(|one| &mut one.reason).chain(&mut cell.reason);
        let texts = transcripts.iter_mut().map(|(_, text)| text);
        evidence.chain(failures).chain(reasons).chain(texts).for_each(|text| self.site.scrub(text));
        self.errors.extend(error);
        // With nowhere to keep them, more results would only cost GPU time.
        if let Err(error) = self.store.add(cell, &transcripts) {
            self.errors.push(error);
            interrupt::request();
        }
    }
}

/// The smoke scenarios on the libraries of a set of packages, with the host's kept out.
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
    project.select(&[], &["smoke".into()])?;
    project.scenarios.retain(|scenario| scenario.needs_gpu);
    let site = RunHost::connect(&project.config)?;
    let options = Options { out: out.to_owned(), is_quiet: true, ..Options::default() };
    let RunResult { run, errors } = run(&project, &site, &options)?;
    errors.into_iter().next().map_or(Ok(run), Err)
}
