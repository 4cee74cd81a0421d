//! The agent's loop: one request at a time, until its input closes.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Read};
use std::sync::{Arc, Mutex};
use std::thread;

use camino::{Utf8Path, Utf8PathBuf};
use nix::sys::prctl;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use warpcheck_core::catalogue::DamagedFile;
use warpcheck_core::probe::{self, Machine};
use warpcheck_core::support::Result;

use super::emit::emit;
use super::spawn::Sessions;
use super::{Event, Request, cores, files, processes};

pub fn serve() -> Result<()> {
    // Orphans come to the agent, which can then find and end them.
    prctl::set_child_subreaper(true).map_err(io::Error::from)?;
    // This way no program can open the agent's output through /proc, and pose as the debugger.
    prctl::set_dumpable(false).map_err(io::Error::from)?;
    // Only the end of the input ends the agent, so that it always cleans up.
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let home = files::new_folder(&files::usable_tmpdir())?;
    let mut sessions = Sessions::new(home.path());
    let mut code = BTreeSet::new();
    let lock = Arc::new(Mutex::new(None));
    for line in io::stdin().lock().lines().map_while(io::Result::ok) {
        let Ok(request) = serde_json::from_str(&line) else { break };
        let home = Utf8Path::from_path(home.path()).unwrap_or("/".into());
        if let Some(answer) = answer(request, home, &mut sessions, &mut code, &lock) {
            emit(&answer);
        }
    }
    sessions.end_all();
    Ok(())
}

fn read_start(path: &Utf8Path, limit: u64) -> Option<String> {
    let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

type HeldLock = Arc<Mutex<Option<std::fs::File>>>;

fn answer(
    request: Request,
    home: &Utf8Path,
    sessions: &mut Sessions,
    code: &mut BTreeSet<Utf8PathBuf>,
    lock: &HeldLock,
) -> Option<Event> {
    let done = |result: io::Result<()>| Event::Done(result.err().map(|error| error.to_string()));
    match request {
        Request::Look => return Some(Event::Inside(files::look(home).into())),
        Request::Probe => return Some(Event::Machine(Machine::probe().into())),
        Request::Tenants(gpu) => return Some(Event::Tenants(probe::tenants(&gpu))),
        Request::Arrange(changes) => return Some(done(changes.iter().try_for_each(files::apply))),
        Request::Spawn(role, spawn) => sessions.spawn(role, &spawn),
        Request::Copy(spawn) => return Some(done(sessions.copy_ahead(&spawn))),
        Request::Prepare(spawn) => sessions.prepare(spawn),
        Request::Send(line) => sessions.current.send(&line),
        Request::Interrupt(pid) => processes::interrupt(pid),
        Request::Maps(pid) => return Some(Event::Mapped(processes::driver_libraries(pid))),
        Request::MapsBelow(pid) => return Some(Event::Mapped(processes::libraries_below(pid))),
        Request::NoteCode => code.extend(processes::mapped_code(sessions.waiting())),
        Request::TakeCode => return Some(Event::Code(Vec::from_iter(std::mem::take(code)))),
        Request::Read(path, limit) => return Some(Event::Text(read_start(&path, limit))),
        Request::DeviceCode(paths) => return Some(Event::DeviceCode(files::device_code(&paths))),
        Request::Damage(path) => return Some(Event::Damage(DamagedFile::at(&path))),
        Request::PackCore { file, removes } => {
            let folder = sessions.current.debuggers_folder();
            let core = folder.and_then(|folder| cores::pack(folder, &file, removes));
            return Some(Event::PackedCore(core.map_err(|error| error.to_string())));
        }
        Request::UnpackCore(core, sources) => {
            let folder = sessions.current.debuggers_folder();
            let result = folder.and_then(|folder| cores::unpack(folder, &core, &sources));
            return Some(Event::UnpackedCore(result.map_err(|error| error.to_string())));
        }
        Request::Busy(program) => {
            return Some(Event::Busy(processes::debugging_time(
                &sessions.current.debuggers(),
                program,
            )));
        }
        Request::Starved => {
            return Some(Event::Starved(processes::time_starved(&sessions.current.debuggers())));
        }
        Request::Processes => {
            return Some(Event::Processes(processes::describe(sessions.waiting())));
        }
        Request::End => return Some(Event::Ended(sessions.end_current())),
        Request::Hash(path) => drop(thread::spawn(|| emit(&Event::Hashed(files::hash(path))))),
        Request::Unlock => *lock.lock().expect("no holder panics") = None,
        Request::Lock(folder) => {
            let slot = Arc::clone(lock);
            // The wait is in a thread, so that the agent still ends when its input  closes meanwhile.
            thread::spawn(move || {
                let held = files::lock(&folder);
                emit(&done(held.map(|file| *slot.lock().expect("no holder panics") = Some(file))));
            });
        }
    }
    None
}
