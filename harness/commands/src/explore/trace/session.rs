//! The kind of session that makes a trace. It judges nothing, since that needs the other debuggers'
//! traces too.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use warpcheck_core::model::{Explored, StepResult};
use warpcheck_core::support::files::{self, Scratch};
use warpcheck_core::support::{self, Error, Result, digest};
use warpcheck_session::agent::Wire;
use warpcheck_session::scenario::{Resume, Step};
use warpcheck_session::session::{
    self, Debugger, Failure, Focus, Launch, Limits, Observation, SessionKind, SessionResult,
};

use super::core_dumps::CoreDumps;
use super::reader::Reader;
use super::tracer::Tracer;
use crate::doctor::first_kernel;

/// How long one session steps if there is no time limit, and how long at least if there is one.
const USUAL_TIME: Duration = Duration::from_secs(60);
const LEAST_TIME: Duration = Duration::from_secs(1);
/// What a session needs after its last step, to leave the open calls and to read its core dumps.
const OVERHEAD: Duration = Duration::from_secs(1);
const GOAL: &str = "no error";

/// What the sessions of one run have in common.
#[derive(Debug)]
pub struct Shared {
    /// It holds each trace under its name, so that a run has only a few in memory at a time.
    pub folder: Utf8PathBuf,
    pub deadline: OnceLock<Instant>,
    pub sessions_left: AtomicUsize,
}

#[derive(Debug)]
pub struct TraceSession {
    /// With none it is the first that has debug information.
    pub kernel: Option<String>,
    /// Whether `kernel` names a function of the host's.
    pub is_on_host: bool,
    /// The user's program, its arguments and the folder that it starts in, unless a sandbox needs copies of them.
    pub in_place: Option<Launch>,
    pub shared: Arc<Shared>,
}

impl Shared {
    /// What an earlier session has not needed goes to the later ones.
    fn time_for_next(&self) -> Duration {
        let sessions = self.sessions_left.load(Ordering::Relaxed).max(1) as u32;
        let share =
            |deadline: &Instant| deadline.saturating_duration_since(Instant::now()) / sessions;
        let time = self.deadline.get().map(|it| share(it).saturating_sub(OVERHEAD).mul_f64(0.9));
        time.map_or(USUAL_TIME, |time| time.max(LEAST_TIME))
    }
}

impl TraceSession {
    fn launch(&self, copied: &Launch) -> Launch {
        let mut launch = copied.clone();
        if let Some(own) = &self.in_place {
            (launch.program, launch.args) = (own.program.clone(), own.args.clone());
            // The next debugger would be started for the copy.
            (launch.folder, launch.next) = (own.folder.clone(), None);
            // A debugger that has Python gets a PYTHONHOME of its own, which is not the program's.
            let own = support::variable("PYTHONHOME").unwrap_or_default();
            launch.program_env.insert("PYTHONHOME".into(), own);
        }
        launch
    }

    /// Returns the focus at the kernel's first stop.
    fn reach(
        &self,
        debugger: &mut Debugger,
        seen: &mut Observation,
        patience: Duration,
    ) -> SessionResult<Option<Focus>> {
        debugger.connection.begin_step("run to the kernel", None);
        if let Some(function) = self.kernel.as_ref().filter(|_| self.is_on_host) {
            debugger.insert_breakpoint(function, None, false, true)?;
            debugger.resume(Resume::Run)?;
            let stop = debugger.wait_for_stop()?;
            seen.last_stop = Some(stop.clone());
            return stop.breakpoint.map(|_| None).ok_or_else(|| Failure::wrong_stop(&stop, false));
        }
        let kernel = first_kernel::reach(debugger, seen, (self.kernel.as_deref(), &[]), patience)?;
        seen.has_stopped_on_device = true;
        if !kernel.has_variables {
            return Err(Failure::mismatch("a kernel with no variables, as without -G"));
        }
        debugger.focus()
    }
}

impl SessionKind for TraceSession {
    fn run(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        _: &[Step],
        limits: Limits,
    ) -> Result<Observation> {
        // Core dumps are written to the working folder, unless that is the user's own.
        let scratch = self.in_place.as_ref().map(|_| Scratch::new()).transpose()?;
        let folder = scratch.as_ref().map(|it| it.path.clone()).unwrap_or_default();
        let mut reader = Reader::new();
        let talk = |debugger: &mut Debugger, seen: &mut Observation| {
            let focus = self.reach(debugger, seen, limits.step)?;
            let (time, cores) = (self.shared.time_for_next(), CoreDumps::new(folder));
            Tracer::new(debugger, &mut reader, focus).run(time, cores)?;
            let seconds = support::seconds(debugger.connection.now());
            seen.steps.push(StepResult { step: "explore".into(), seconds, failure: None });
            Ok(())
        };
        let (_, mut seen) = session::converse(wire, (&self.launch(launch), limits), GOAL, talk)?;
        let one_less = |left: usize| left.checked_sub(1);
        self.shared.sessions_left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_less).ok();
        if !reader.trace.stops.is_empty() {
            let text = serde_json::to_string(&reader.trace).map_err(Error::input_from)?;
            let name = Explored::trace_path(digest::short(&digest::of_bytes(&text)));
            files::replace(&self.shared.folder.join(&name), text)?;
            seen.explored = Some(Explored { trace: Some(name), ..Explored::default() });
        }
        Ok(seen)
    }

    fn debugs_without_steps(&self) -> bool {
        true
    }

    fn own_script(&self) -> Vec<String> {
        let by_name = self.kernel.as_ref().map(|name| format!("break {name}"));
        let stop = by_name.unwrap_or("set cuda break_on_launch application".into());
        vec![stop, "run".into(), "step".into(), "backtrace full".into()]
    }
}
