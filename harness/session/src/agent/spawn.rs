//! The processes of one session: starting them, passing their output on, and ending them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{chown, fchown};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::termios::{self, SetArg};
use nix::unistd::{self, Gid, Uid};
use tempfile::TempDir;

use super::copies::{Copies, Lent, Turn};
use super::emit::emit;
use super::{
    Channel, Event, PROJECT_VARIABLE, Role, Spawn, Status, TERMINAL, User, files, processes,
};

/// Longer lines are passed on in parts.
const RECORD_LIMIT: u64 = 4 << 20;
const OUTPUT_LIMIT: u64 = 4 << 10;
/// How a shell ends if the file that it was to run is there, and cannot be run.
const CANNOT_EXECUTE: Status = Status::Code(126);

/// The debugger, its server and the program of one session.
#[derive(Default)]
pub struct SessionProcesses {
    shared: Option<Shared>,
    debugger_input: Option<UnixStream>,
    debuggers_folder: Option<PathBuf>,
    children: Vec<(Role, u32)>,
    threads: Vec<JoinHandle<()>>,
    /// The tasks that will report the processes' output and exits. They start when the session
    /// becomes the current one, so that a prepared debugger stays silent until then.
    pending_watchers: Vec<Box<dyn FnOnce() + Send>>,
}

/// The session under way, and the next one's debugger, which has not touched the GPU yet.
pub struct Sessions {
    pub current: SessionProcesses,
    next: Option<(Spawn, SessionProcesses)>,
    copies: Copies,
}

impl Sessions {
    /// `home` is a folder that lasts as long as the agent.
    pub fn new(home: &Path) -> Self {
        Self { current: SessionProcesses::default(), next: None, copies: Copies::new(home) }
    }

    pub fn copy_ahead(&mut self, spawn: &Spawn) -> io::Result<()> {
        let is_lent = self.next.iter().any(|(next, _)| next.working_files == spawn.working_files);
        if is_lent { Ok(()) } else { self.copies.make_ready(spawn) }
    }

    pub fn prepare(&mut self, spawn: Spawn) {
        let mut session = SessionProcesses::default();
        // If the debugger cannot start, that is reported when its session asks for it.
        if self.next.is_none()
            && session.try_spawn(Role::Debugger, &spawn, &mut self.copies, Turn::Next).is_ok()
        {
            self.next = Some((spawn, session));
        }
    }

    pub fn spawn(&mut self, role: Role, spawn: &Spawn) {
        match self.next.take_if(|_| role == Role::Debugger) {
            Some((prepared, session)) if prepared == *spawn => self.current = session,
            unwanted => {
                if let Some((_, mut session)) = unwanted {
                    session.end(None, &mut self.copies);
                }
                if let Err(error) = self.current.try_spawn(role, spawn, &mut self.copies, Turn::Now)
                {
                    let program = spawn.argv.first().map_or("", String::as_str);
                    let why = format!("{program}: {error}");
                    // A debugger may come with no server, but one that is there has to start.
                    if role == Role::Server && is_present(program, spawn) {
                        emit(&Event::Line(Channel::Errors, why));
                        return emit(&Event::Exited(role, CANNOT_EXECUTE));
                    }
                    return emit(&Event::NotStarted(role, why));
                }
            }
        }
        let SessionProcesses { children, threads, pending_watchers, .. } = &mut self.current;
        children.last().into_iter().for_each(|(role, pid)| emit(&Event::Started(*role, *pid)));
        threads.extend(pending_watchers.drain(..).map(thread::spawn));
    }

    /// The process id of the debugger that is prepared for the next session.
    pub fn waiting(&self) -> Option<u32> {
        self.next.as_ref().and_then(|(_, session)| session.debuggers().pop())
    }

    pub fn end_current(&mut self) -> Vec<u32> {
        self.current.end(self.waiting(), &mut self.copies)
    }

    pub fn end_all(&mut self) {
        self.current.end(None, &mut self.copies);
        if let Some((_, mut session)) = self.next.take() {
            session.end(None, &mut self.copies);
        }
    }
}

/// The error of a failed start does not tell, since a missing loader gives that of a missing file.
fn is_present(program: &str, spawn: &Spawn) -> bool {
    let path = spawn.env.get("PATH").cloned().or_else(|| std::env::var("PATH").ok());
    let mut folders = std::env::split_paths(path.as_deref().unwrap_or_default());
    folders.any(|folder| folder.join(program).exists())
}

/// What the processes of a session share.
struct Shared {
    /// Absent when `TMPDIR` cannot be written, which is then the debugger's to report.
    folder: Option<TempDir>,
    copy: Option<Lent>,
    /// The program's side of a terminal, which makes its output arrive by lines, as it does for a user.
    terminal: File,
    terminal_path: PathBuf,
}

impl SessionProcesses {
    fn try_spawn(
        &mut self,
        role: Role,
        spawn: &Spawn,
        copies: &mut Copies,
        turn: Turn,
    ) -> io::Result<()> {
        let shared = match self.shared.take() {
            Some(shared) => shared,
            None => {
                let mut shared = self.new_shared(spawn.user.as_ref())?;
                if !spawn.working_files.is_empty() {
                    shared.copy = Some(copies.lend(spawn, turn)?);
                }
                shared
            }
        };
        let mut command = shared.command(spawn)?;
        let terminal = self.shared.insert(shared).terminal.try_clone()?;
        if role == Role::Debugger {
            // These are sockets, because a program could open a pipe through /proc and write records to it.
            let (records, their_records) = UnixStream::pair()?;
            let (errors, their_errors) = UnixStream::pair()?;
            let (input, their_input) = UnixStream::pair()?;
            command.stdin(OwnedFd::from(their_input));
            command.stdout(OwnedFd::from(their_records)).stderr(OwnedFd::from(their_errors));
            self.debugger_input = Some(input);
            self.debuggers_folder = command.get_current_dir().map(Path::to_owned);
            self.forward(Channel::Records, records, RECORD_LIMIT);
            self.forward(Channel::Errors, errors, OUTPUT_LIMIT);
        } else {
            command.stdin(Stdio::null()).stdout(terminal.try_clone()?).stderr(terminal);
        }
        let mut child = command.spawn()?;
        self.children.push((role, child.id()));
        self.pending_watchers.push(Box::new(move || {
            if let Ok(status) = child.wait() {
                emit(&Event::Exited(role, status.into()));
            }
        }));
        Ok(())
    }

    fn new_shared(&mut self, user: Option<&User>) -> io::Result<Shared> {
        let pty = nix::pty::openpty(None, None)?;
        let mut mode = termios::tcgetattr(&pty.slave)?;
        termios::cfmakeraw(&mut mode);
        termios::tcsetattr(&pty.slave, SetArg::TCSANOW, &mode)?;
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        let folder = files::new_folder(&std::env::temp_dir()).ok();
        if let Some(user) = user {
            fchown(&pty.slave, Some(user.uid), None)?;
            folder.iter().try_for_each(|folder| chown(folder, Some(user.uid), Some(user.gid)))?;
        }
        let terminal_path = unistd::ttyname(&pty.slave)?;
        self.forward(Channel::Program, File::from(pty.master), OUTPUT_LIMIT);
        Ok(Shared { folder, copy: None, terminal: pty.slave.into(), terminal_path })
    }

    fn forward(&mut self, channel: Channel, source: impl Read + Send + 'static, limit: u64) {
        self.pending_watchers.push(Box::new(move || {
            let mut source = BufReader::new(source);
            loop {
                let mut line = Vec::new();
                // A terminal ends with an error, and what came before it is still in `line`.
                source.by_ref().take(limit).read_until(b'\n', &mut line).ok();
                if line.is_empty() {
                    return;
                }
                let text = String::from_utf8_lossy(&line);
                emit(&Event::Line(channel, text.trim_end_matches(['\r', '\n']).to_owned()));
            }
        }));
    }

    pub fn send(&mut self, line: &str) {
        // A debugger that no longer reads has exited, and that is reported by itself.
        if let Some(input) = &mut self.debugger_input {
            input.write_all(format!("{line}\n").as_bytes()).ok();
        }
    }

    pub fn debuggers_folder(&self) -> io::Result<&Path> {
        let folder = self.debuggers_folder.as_deref();
        folder.ok_or_else(|| io::Error::other("the temporary folder cannot be written"))
    }

    pub fn debuggers(&self) -> Vec<u32> {
        let debuggers = self.children.iter().filter(|(role, _)| *role != Role::Program);
        debuggers.map(|(_, pid)| *pid).collect()
    }

    /// Returns the processes that would not die. If there are none, all output has been sent.
    fn end(&mut self, spared: Option<u32>, copies: &mut Copies) -> Vec<u32> {
        let Self { shared, children, threads, .. } = &mut std::mem::take(self);
        let watched = children.iter().filter(|_| !threads.is_empty());
        let waited_for: Vec<_> = watched.map(|(_, pid)| *pid).collect();
        let stuck = processes::kill_all(&waited_for, spared);
        if let Some(copy) = shared.take().and_then(|shared| shared.copy) {
            let read = copies.take_back(copy);
            // A debugger that was prepared in vain has had no session.
            if !read.is_empty() && !threads.is_empty() {
                emit(&Event::ReadOmitted(read));
            }
        }
        if stuck.is_empty() {
            threads.drain(..).for_each(|thread| drop(thread.join()));
        }
        stuck
    }
}

impl Shared {
    fn command(&self, spawn: &Spawn) -> io::Result<Command> {
        let (mut argv, mut env) = (spawn.argv.clone(), spawn.env.clone());
        if let Some(copy) = &self.copy {
            argv.iter_mut().for_each(|word| *word = copy.expand_argument(word));
            env.values_mut().for_each(|value| *value = copy.expand(value));
        }
        let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let terminal = self.terminal_path.to_string_lossy();
        let mut command = Command::new(program);
        command.args(arguments.iter().map(|argument| argument.replace(TERMINAL, &terminal)));
        if let Some(folder) = &self.folder {
            command.env("TMPDIR", folder.path()).current_dir(folder);
        }
        if let Some(copy) = &self.copy {
            command.env(PROJECT_VARIABLE, copy.root()).current_dir(copy.root());
        }
        if let Some(folder) = &spawn.folder {
            let top = self.copy.as_ref().map(Lent::root);
            command.current_dir(top.map_or(folder.into(), |top| top.join(folder)));
        }
        command.envs(env).process_group(0);
        if let Some(User { uid, gid, groups }) = spawn.user.clone() {
            let groups: Vec<_> = groups.into_iter().map(Gid::from_raw).collect();
            let become_user = move || {
                unistd::setgroups(&groups)?;
                unistd::setgid(Gid::from_raw(gid))?;
                Ok(unistd::setuid(Uid::from_raw(uid))?)
            };
            // SAFETY: the closure makes three system calls, and neither allocates nor locks.
            unsafe { command.pre_exec(become_user) };
        }
        Ok(command)
    }
}
