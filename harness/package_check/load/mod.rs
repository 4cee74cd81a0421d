//! Loads the back end in a child process, as libcuda would. This runs the packages' code.

pub mod child;
#[cfg(target_os = "linux")]
mod sandbox;

use std::collections::BTreeMap;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use self::child::{FAILED, LIBRARIES, LOADED, LOADING, NO_SANDBOX};
use super::report::Report;
use crate::binary::Elf;
use crate::binary::driver::{BACKEND, LIBCUDA};
use crate::catalogue::{Cause, Detail};
use crate::package::driver::Driver;
use crate::package::library::{Library, architecture};
use crate::package::names::{self, COMPANIONS};
use crate::probe::Loader;
use crate::support::{Result, interrupt, text};

/// How the child ended, and what it and the libraries wrote.
struct Attempt {
    /// `None` if the deadline ended it.
    status: Option<ExitStatus>,
    output: String,
}

/// Whether the back end was seen to load.
pub fn check(
    driver: &Driver,
    backend: &Library,
    deadline: Duration,
    report: &mut Report,
) -> Result<bool> {
    let room = tempfile::tempdir_in(driver.set.work.path())?;
    let libraries =
        match gather(driver, backend).and_then(|it| can_run_in(room.path()).map(|()| it)) {
            Ok(libraries) => libraries,
            Err(why) => {
                report.skip(format!("whether the back end loads: {why}"));
                return Ok(false);
            }
        };
    furnish(room.path(), &libraries, driver.set.work.path())?;
    let symbols: Vec<_> = driver.text.entry_points.iter().copied().collect();
    let mut attempt = Attempt::make(room.path(), &symbols, true, deadline)?;
    // Only the first line is sure to be the child's own, and not a library's.
    if let Some(why) = attempt.output.strip_prefix(NO_SANDBOX) {
        let why = why.trim();
        report.note(format!(
            "the back end was loaded with no sandbox, which is not to be had ({why})"
        ));
        attempt = Attempt::make(room.path(), &symbols, false, deadline)?;
    }
    Ok(attempt.judge(driver, backend, deadline, report))
}

/// The set's libraries, and what they need of this machine's, by soname. The error is why the
/// load cannot be done here.
fn gather(driver: &Driver, backend: &Library) -> Result<BTreeMap<String, PathBuf>, String> {
    let own = Elf::read("/proc/self/exe").unwrap_or_default();
    if !cfg!(all(target_os = "linux", target_env = "gnu")) {
        return Err("that takes Linux with the GNU C library".into());
    } else if !backend.elf.fits(&own) {
        return Err(format!("it is for {}, and this machine is not", architecture(&backend.elf)));
    }
    let loader = Loader::of_host();
    let mut libraries = BTreeMap::new();
    for (soname, library) in [(LIBCUDA, &driver.libcuda), (BACKEND, backend)] {
        let closure = driver.closure(library);
        libraries.insert(soname.to_owned(), library.content.clone());
        let shipped = closure.shipped.iter();
        libraries.extend(shipped.map(|(name, library)| (name.clone(), library.content.clone())));
        for name in closure.others.keys().chain(&closure.c_library) {
            let path =
                loader.find(name).filter(|_| !names::is_of_the_driver(name) && !name.contains('/'));
            let path =
                path.ok_or_else(|| format!("{name} is not in the set or on this machine"))?;
            let indirect = loader.closure(&path).unwrap_or_default().found;
            for (name, path) in indirect.into_iter().chain([(name.clone(), path)]) {
                libraries.entry(name).or_insert(path.into());
            }
        }
    }
    for soname in COMPANIONS {
        let library = driver.find(soname).and_then(|found| found.library.ok());
        libraries.extend(library.map(|library| (soname.to_owned(), library.content)));
    }
    // The child has these already.
    libraries.retain(|name, _| name != "libc.so.6" && !name.starts_with("ld-"));
    Ok(libraries)
}

#[cfg(target_os = "linux")]
fn can_run_in(room: &Path) -> Result<(), String> {
    use nix::sys::statvfs::{FsFlags, statvfs};
    match statvfs(room).is_ok_and(|mount| mount.flags().contains(FsFlags::ST_NOEXEC)) {
        true => Err("TMPDIR is mounted noexec".into()),
        false => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
fn can_run_in(_room: &Path) -> Result<(), String> {
    Ok(())
}

/// What is not ours is copied, so that the code that is loaded cannot change the original.
fn furnish(room: &Path, libraries: &BTreeMap<String, PathBuf>, work: &Path) -> Result<()> {
    for folder in [LIBRARIES, "tmp"] {
        fs_err::create_dir(room.join(folder))?;
    }
    for (soname, content) in libraries {
        let place = room.join(LIBRARIES).join(soname);
        if !content.starts_with(work) || std::fs::hard_link(content, &place).is_err() {
            std::io::copy(&mut std::fs::File::open(content)?, &mut std::fs::File::create(place)?)?;
        }
    }
    Ok(())
}

impl Attempt {
    fn make(room: &Path, symbols: &[&str], isolate: bool, deadline: Duration) -> Result<Self> {
        let log = tempfile::NamedTempFile::new_in(room.parent().unwrap_or(room))?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("load-backend").args(isolate.then_some("--isolate")).args(symbols);
        // The path is relative and the child starts one level down, so that no library of the
        // packages is loaded before the sandbox stands.
        command.env_clear().env("LD_LIBRARY_PATH", LIBRARIES).current_dir(room.join("tmp"));
        command.stdin(Stdio::null()).stdout(log.as_file().try_clone()?);
        let mut child = command.stderr(log.as_file().try_clone()?).process_group(0).spawn()?;
        let start = Instant::now();
        let mut status = None;
        while status.is_none() && start.elapsed() < deadline && interrupt::check().is_ok() {
            std::thread::sleep(Duration::from_millis(1));
            status = child.try_wait()?;
        }
        // The group is empty unless the deadline came, or a library forked.
        killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL).ok();
        child.wait()?;
        interrupt::check()?;
        Ok(Self {
            status,
            output: String::from_utf8_lossy(&fs_err::read(log.path())?).into_owned(),
        })
    }

    fn said(&self, prefix: &str) -> Option<&str> {
        self.output.lines().rev().find_map(|line| line.strip_prefix(prefix))
    }

    fn judge(
        &self,
        driver: &Driver,
        backend: &Library,
        deadline: Duration,
        report: &mut Report,
    ) -> bool {
        if self.status.is_some_and(|status| status.success()) && self.said(LOADED).is_some() {
            return true;
        }
        let (path, crash) = match self.said(LOADING) {
            Some(LIBCUDA) => (&driver.libcuda.node.path, Cause::PackageBroken),
            Some(_) => (&backend.node.path, Cause::BackendCrash),
            None => {
                report.skip(format!(
                    "whether the back end loads: the child failed: {}",
                    self.output.trim()
                ));
                return false;
            }
        };
        let distro = driver.distro();
        match self.said(FAILED) {
            Some(why) if is_for_a_newer_system(why) => {
                report.skip(format!("whether the back end loads: this machine is too old ({why})"));
            }
            Some(why) if crash == Cause::BackendCrash && why.contains("undefined symbol") => {
                report.missing(
                    Detail::DependencyMissing,
                    distro,
                    format!("{path} does not load: {why}"),
                );
            }
            Some(why) => {
                report.fault(Cause::PackageBroken, distro, format!("{path} does not load: {why}"))
            }
            None => {
                report.fault(crash, distro, format!("loading {path} {}", self.ending(deadline)));
                // Rust's runtime adds a line of its own when a C++ exception reaches it.
                let ours = [LOADING, "fatal runtime error: Rust"];
                let is_the_librarys =
                    |line: &&str| !line.is_empty() && !ours.iter().any(|it| line.starts_with(it));
                for line in self.output.lines().filter(is_the_librarys).take(6) {
                    report.fault(crash, distro, text::clip(&text::line(line), 300));
                }
            }
        }
        false
    }

    fn ending(&self, deadline: Duration) -> String {
        let Some(status) = self.status else {
            return format!("did not end within {}", humantime::format_duration(deadline));
        };
        // The sandbox passes a signal on as a shell does.
        let number = status.signal().or(status.code().map(|code| code - 128));
        match number.and_then(|number| Signal::try_from(number).ok()) {
            Some(signal) => format!("ended the process with {signal}"),
            None => format!("ended the process ({status})"),
        }
    }
}

fn is_for_a_newer_system(error: &str) -> bool {
    let runtimes = ["`GLIBC_", "`GLIBCXX_", "`GCC_", "`CXXABI_"];
    error.contains("not found") && runtimes.iter().any(|version| error.contains(version))
}
