//! What the harness and the agent say to each other, as one line of JSON each.

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::process::ExitStatusExt;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;
use warpcheck_core::catalogue::DamagedFile;
use warpcheck_core::probe::{Gpu, Machine, Tenant};
use warpcheck_core::project::Omitted;

use crate::scenario::Source;
use crate::stops::PackedCore;

/// The hidden command that starts an agent.
pub const COMMAND: &str = "__agent";
/// In a [`Spawn`]'s arguments: the terminal whose output is the program's channel.
pub const TERMINAL: &str = "{warpcheck:terminal}";
/// In a [`Spawn`]'s arguments and variables: the copy of its working files.
pub const PROJECT: &str = "{warpcheck:project}";
/// The variable that names the copy of a [`Spawn`]'s working files.
pub const PROJECT_VARIABLE: &str = "WARPCHECK_PROJECT";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Answered by [`Event::Inside`].
    Look,
    /// Answered by [`Event::Machine`].
    Probe,
    /// Answered by [`Event::Tenants`].
    Tenants(Gpu),
    /// Answered by [`Event::Done`].
    Arrange(Vec<Change>),
    /// Waits for the lock on a folder, and holds it until `Unlock`. Answered by [`Event::Done`].
    Lock(Utf8PathBuf),
    Unlock,
    /// Answered by [`Event::Started`] or [`Event::NotStarted`].
    Spawn(Role, Spawn),
    /// Copies the working files ahead of their session. Answered by [`Event::Done`].
    Copy(Spawn),
    /// Starts the next session's debugger, which stays silent until an equal `Spawn` comes.
    Prepare(Spawn),
    /// A line for the debugger.
    Send(String),
    /// SIGINT, for a process that descends from the agent.
    Interrupt(u32),
    /// Answered by [`Event::Mapped`].
    Maps(u32),
    /// As `Maps`, for all that a process has started, such as the program of a sanitizer.
    MapsBelow(u32),
    /// Notes the programs and libraries that the session's processes have mapped by now.
    NoteCode,
    /// Answered by [`Event::Code`], with all that was noted since the last such request.
    TakeCode,
    /// Answered by [`Event::Text`], with at most this many bytes of a plain file.
    Read(Utf8PathBuf, u64),
    /// Answered by [`Event::Hashed`], from a thread of its own.
    Hash(Utf8PathBuf),
    /// Answered by [`Event::DeviceCode`].
    DeviceCode(Vec<Utf8PathBuf>),
    /// Answered by [`Event::Damage`].
    Damage(Utf8PathBuf),
    /// Takes a core from the debugger's working folder. Answered by [`Event::PackedCore`].
    PackCore {
        file: String,
        removes: bool,
    },
    /// Puts a core and its sources there. Answered by [`Event::UnpackedCore`].
    UnpackCore(PackedCore, Vec<Source>),
    /// Answered by [`Event::Busy`]. Holds the program's process, whose time does not count.
    Busy(Option<u32>),
    /// Answered by [`Event::Starved`].
    Starved,
    /// Answered by [`Event::Processes`].
    Processes,
    /// Ends every process and removes their folder. Answered by [`Event::Ended`].
    End,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Line(Channel, String),
    Started(Role, u32),
    NotStarted(Role, String),
    Exited(Role, Status),
    Inside(Box<Inside>),
    Machine(Box<Machine>),
    Tenants(Vec<Tenant>),
    /// Holds what went wrong, if anything did.
    Done(Option<String>),
    /// The driver libraries that a process has mapped.
    Mapped(Vec<Utf8PathBuf>),
    Code(Vec<Utf8PathBuf>),
    Text(Option<String>),
    Hashed(Library),
    DeviceCode(Result<DeviceCode, String>),
    Damage(Option<DamagedFile>),
    PackedCore(Result<PackedCore, String>),
    UnpackedCore(Result<(), String>),
    /// The processor time of the debugger and the back end so far, in hundredths of a second.
    Busy(u64),
    /// How long the debugger has so far waited for a processor, in milliseconds.
    Starved(u64),
    /// A description of each process and thread.
    Processes(Vec<String>),
    /// Comes before `Ended` if the session has read a placeholder of what its working files omit.
    ReadOmitted(Vec<Omitted>),
    /// Holds the processes that could not be ended.
    Ended(Vec<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Channel {
    /// The debugger's stdout.
    Records,
    /// The debugger's stderr.
    Errors,
    /// All that the program writes, and the driver from inside it.
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Debugger,
    /// cuda-gdbserver.
    Server,
    /// A program that no debugger started.
    Program,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Debugger => "cuda-gdb",
            Self::Server => "cuda-gdbserver",
            Self::Program => "program",
        })
    }
}

/// A process to start. Until `End`, all have one new folder as `TMPDIR`. They work in it too, unless
/// they have `working_files`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spawn {
    pub argv: Vec<String>,
    /// These are added to the agent's own variables.
    pub env: BTreeMap<String, String>,
    pub user: Option<User>,
    /// A working folder in place of the new one. With `working_files`, it is one of their folders.
    pub folder: Option<Utf8PathBuf>,
    /// Folders of whose files it gets a pristine copy. Of two files with one name, the first wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub working_files: Vec<Utf8PathBuf>,
    /// Where such copies are kept from run to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copies_folder: Option<Utf8PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Code(i32),
    Signal(i32),
}

impl From<std::process::ExitStatus> for Status {
    fn from(status: std::process::ExitStatus) -> Self {
        status.code().map_or(Self::Signal(status.signal().unwrap_or_default()), Self::Code)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(number) => match nix::sys::signal::Signal::try_from(number) {
                Ok(signal) => write!(f, "signal {signal}"),
                Err(_) => write!(f, "signal {number}"),
            },
        }
    }
}

/// A change to the sandbox's own files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    Write {
        path: Utf8PathBuf,
        text: String,
    },
    Link {
        path: Utf8PathBuf,
        target: Utf8PathBuf,
    },
    /// Closes a folder to every user but root.
    Close(Utf8PathBuf),
}

/// What the sandbox looks like from within.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inside {
    /// A folder that lasts as long as the agent, and that every user can read.
    pub home: Utf8PathBuf,
    pub is_root: bool,
    pub env: BTreeMap<String, String>,
    /// NVIDIA's device nodes, with the group of each.
    pub nodes: BTreeMap<Utf8PathBuf, u32>,
    pub os_release: String,
    /// Why `TMPDIR` is unusable for cuda-gdb, if it is.
    pub tmpdir_flaw: Option<String>,
    /// Yama's setting, where there is Yama.
    pub ptrace_scope: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Library {
    /// The path that was asked for.
    pub path: Utf8PathBuf,
    /// The same path with its links resolved.
    pub real: Utf8PathBuf,
    pub sha256: Option<String>,
}

/// The device code of a program and its libraries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceCode {
    pub machine_code: Vec<Arch>,
    pub ptx: Vec<Arch>,
    pub has_debug_info: bool,
}
