//! The hidden command that loads the libraries, or runs a program. It starts in `tmp`, in the
//! folder that holds them.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA};

/// The name of the folder that contains the libraries.
pub const LIBRARIES: &str = "lib";

/// What a program needs, at paths that no package has.
pub const PROGRAM_LIBRARIES: &str = "warpcheck/lib";
pub const PYTHON_HOME: &str = "warpcheck/python";
/// The host program that is debugged.
pub const TARGET: &str = "warpcheck/true";
/// Where the debugger finds its server. A pipe would need a shell, and a port a network.
pub const SOCKET: &str = "tmp/server";

pub const ENDED: &str = "warpcheck saw the program end with ";
pub const SERVER_ENDED: &str = "warpcheck saw the server end with ";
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
    /// Run this program, and load nothing.
    #[arg(long)]
    program: Option<String>,
    /// The cuda-gdbserver that the program connects to.
    #[arg(long)]
    server: Option<String>,
    /// The program's arguments, or else the symbols that the back end must export.
    arguments: Vec<String>,
}

pub fn serve(request: &Request) -> ! {
    // These calls fail only if a lower limit is already set, which is just as good.
    setrlimit(Resource::RLIMIT_CORE, 0, 0).ok();
    setrlimit(Resource::RLIMIT_FSIZE, OUTPUT_LIMIT, OUTPUT_LIMIT).ok();
    match (enter(request), &request.program) {
        (Err(why), _) => print_line(&format!("{}{why}", NO_SANDBOX.trim_start())),
        (Ok(()), Some(program)) => print_line(&format!("{ENDED}{}", ending(run(program, request)))),
        (Ok(()), None) => match load(&request.arguments) {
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
        super::sandbox::enter(request.program.is_some())?;
    }
    Ok(())
}

fn run(program: &str, request: &Request) -> io::Result<ExitStatus> {
    let root = std::env::current_dir()?;
    let command = |program: &str| {
        let folders = [
            ("LD_LIBRARY_PATH", PROGRAM_LIBRARIES),
            ("PYTHONHOME", PYTHON_HOME),
            ("TMPDIR", "tmp"),
            ("HOME", "tmp"),
        ];
        let mut command = Command::new(program);
        command.envs(folders.map(|(name, folder)| (name, root.join(folder))));
        command
    };
    let Some(server) = &request.server else {
        return command(program).args(&request.arguments).status();
    };
    let (listener, mut server) = (UnixListener::bind(SOCKET)?, command(server));
    let (ended, end) = std::sync::mpsc::channel::<()>();
    std::thread::spawn(move || {
        let status = listener.accept().and_then(|(stream, _)| {
            server.stdin(OwnedFd::from(stream.try_clone()?)).stdout(OwnedFd::from(stream));
            server.args(["--no-startup-with-shell", "-", TARGET]).status()
        });
        print_line(&format!("{SERVER_ENDED}{}", ending(status)));
        // The debugger notices a server's death only once this end of the socket is closed too.
        drop((server, ended));
    });
    let status = command(program).args(&request.arguments).status();
    end.recv_timeout(Duration::from_secs(1)).ok();
    status
}

fn ending(status: io::Result<ExitStatus>) -> String {
    match status {
        Err(error) => format!("an error at its start ({error})"),
        Ok(status) => match status.signal().and_then(|number| Signal::try_from(number).ok()) {
            Some(signal) => signal.to_string(),
            None => format!("exit code {}", status.code().unwrap_or(-1)),
        },
    }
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
