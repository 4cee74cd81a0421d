//! The hidden command that loads the libraries, or serves as the agent that runs the programs.
//! It starts in `tmp`, in the
//! folder that holds them.

use std::io::{self, Write};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA};

/// The name of the folder that contains the libraries.
pub const LIBRARIES: &str = "lib";

pub const NO_SANDBOX: &str = "\nwarpcheck has no sandbox: ";
pub const LOADING: &str = "warpcheck loads: ";
pub const FAILED: &str = "warpcheck cannot load it: ";
/// Exit code 0 proves nothing, since a library can exit too.
pub const LOADED: &str = "warpcheck loaded all";

const OUTPUT_LIMIT: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Request {
    #[arg(long)]
    isolate: bool,
    /// Serve as an agent, and load nothing.
    #[arg(long)]
    agent: bool,
    /// The symbols that the back end must export.
    symbols: Vec<String>,
}

pub fn serve(request: &Request) -> ! {
    // These calls fail only if a lower limit is already set, which is just as good.
    setrlimit(Resource::RLIMIT_CORE, 0, 0).ok();
    setrlimit(Resource::RLIMIT_FSIZE, OUTPUT_LIMIT, OUTPUT_LIMIT).ok();
    match (enter(request), request.agent) {
        (Err(why), _) => print_line(&format!("{}{why}", NO_SANDBOX.trim_start())),
        // The harness notices an agent that fails, since its output closes.
        (Ok(()), true) => drop(warpcheck_session::agent::serve()),
        (Ok(()), false) => match load(&request.symbols) {
            Ok(()) => print_line(LOADED),
            Err(why) => print_line(&format!("{FAILED}{why}")),
        },
    }
    // SAFETY: ends the process, with none of the libraries' destructors run.
    unsafe { nix::libc::_exit(0) }
}

fn enter(request: &Request) -> io::Result<()> {
    std::env::set_current_dir("..")?;
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    if request.isolate {
        super::sandbox::enter(request.agent)?;
    }
    Ok(())
}

fn load(symbols: &[String]) -> Result<(), libloading::Error> {
    let open = |soname: &str| {
        print_line(&format!("{LOADING}{soname}"));
        // SAFETY: none is needed; this process exists to run the library's initialisers.
        let library =
            unsafe { Library::open(Some(format!("{LIBRARIES}/{soname}")), RTLD_NOW | RTLD_GLOBAL) };
        library.map(std::mem::ManuallyDrop::new)
    };
    open(LIBCUDA)?;
    let backend = open(BACKEND)?;
    for symbol in symbols {
        // SAFETY: the address is looked up and never used.
        unsafe { backend.get::<*const ()>(symbol.as_bytes()) }?;
    }
    Ok(())
}

/// Starts a new line first, in case a library has left its last line unfinished.
fn print_line(line: &str) {
    write!(io::stderr(), "\n{line}\n").ok();
}
